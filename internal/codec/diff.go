package codec

import (
	"bytes"
	"cmp"
	"encoding/json"
	"iter"

	"github.com/reprise/reprise/internal/order"
)

// Difference is one value that differs between two states.
type Difference struct {
	// Field is the path to the value, as [Value.At] reads it: ".At.X",
	// ".Items[3]", or "." for the whole state.
	Field    string
	From, To Value
}

// Differences yields the smallest values that differ, in stored order, and holds
// none of them. Lists are compared index by index, however each is stored. An
// interface that has another case differs as a whole.
func Differences(from, to Value) iter.Seq[Difference] {
	return func(yield func(Difference) bool) { (&differ{yield: yield}).compare(nil, from, to) }
}

// Change is a [Difference] whose values are JSON, or nil where there is none.
type Change struct {
	Field string          `json:"field"`
	From  json.RawMessage `json:"from,omitempty"`
	To    json.RawMessage `json:"to,omitempty"`
}

// Change returns the difference as JSON.
func (d Difference) Change() Change { return Change{d.Field, d.From.JSON(), d.To.JSON()} }

// Diff lists all the [Differences] of two states that are small. Either may be
// empty, for a component that is not there.
func Diff(from, to []byte) (changes []Change, err error) {
	if bytes.Equal(from, to) {
		return nil, nil
	}
	one, errOne := Open(from)
	other, errOther := Open(to)
	if err := cmp.Or(errOne, errOther); err != nil {
		return nil, err
	}
	for d := range Differences(one, other) {
		changes = append(changes, d.Change())
	}
	return changes, nil
}

type differ struct {
	yield   func(Difference) bool
	stopped bool
	// explained counts the differences found, and the lists whose bytes may differ by their packing alone.
	explained int
}

func (d *differ) compare(path, from, to []byte) {
	if d.stopped || bytes.Equal(from, to) {
		return
	}
	before := d.explained
	if one, other := pointee(from), pointee(to); len(one) > 0 && len(other) > 0 && len(from)-len(one) == len(to)-len(other) {
		d.members(path, one, other)
	}
	if d.explained == before {
		d.explained++
		d.stopped = !d.yield(Difference{cmp.Or(string(path), "."), from, to})
	}
}

func (d *differ) members(path, from, to []byte) {
	if majorOf(from) == majorMap && majorOf(to) == majorMap {
		d.maps(path, entriesOf(from), entriesOf(to))
		return
	}
	a, isList := openLongList(from)
	b, isListToo := openLongList(to)
	if !isList || !isListToo || (majorOf(from) == majorBytes) != (majorOf(to) == majorBytes) {
		return
	}
	if majorOf(from) == majorTag || majorOf(to) == majorTag {
		d.explained++
	}
	m := mismatchesOf(&a, &b)
	var one, other []byte
	for i := m.from(0); i < max(a.count, b.count) && !d.stopped; i = m.from(i + 1) {
		if one, other = a.item(one[:0], i), b.item(other[:0], i); !bytes.Equal(one, other) {
			d.compare(appendIndex(path, i), one, other)
			one, other = nil, nil // the caller may have kept a part
		}
	}
}

func (d *differ) maps(path []byte, from, to []entry) {
	if len(path) > 0 && len(from) == 1 && len(to) == 1 && compareKeys(from[0], to[0]) != 0 &&
		(majorOf(from[0].value) == majorMap || majorOf(to[0].value) == majorMap) {
		return // that is how an interface looks when its case has changed
	}
	Join(from, to, compareKeys, func(a, b entry) {
		key := a.key
		if key == nil {
			key = b.key
		}
		if !d.stopped && !bytes.Equal(a.value, b.value) {
			d.compare(appendStep(path, key), a.value, b.value)
		}
	})
}

func shown(item []byte) json.RawMessage { return Value(item).JSON() }

// Join sorts two lists and visits them side by side. A member that one side
// lacks meets a zero value.
func Join[T any](from, to []T, compare func(a, b T) int, visit func(a, b T)) {
	order.Stable(from, compare)
	order.Stable(to, compare)
	var none T
	for len(from) > 0 || len(to) > 0 {
		switch {
		case len(to) == 0 || len(from) > 0 && compare(from[0], to[0]) < 0:
			visit(from[0], none)
			from = from[1:]
		case len(from) == 0 || compare(from[0], to[0]) > 0:
			visit(none, to[0])
			to = to[1:]
		default:
			visit(from[0], to[0])
			from, to = from[1:], to[1:]
		}
	}
}

// The ways in which a record can differ between two lists.
const (
	Added   = "added"
	Removed = "removed"
	Changed = "changed"
)
