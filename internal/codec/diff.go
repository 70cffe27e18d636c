package codec

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
)

// Change is one value that differs between two states.
type Change struct {
	// Field is the path to the value, as [Field] reads it: ".At.X",
	// ".Items[3]", or "." for the whole state.
	Field string `json:"field"`
	// From and To are as [ToJSON] writes them, and nil where there is no value.
	From json.RawMessage `json:"from,omitempty"`
	To   json.RawMessage `json:"to,omitempty"`
}

// Diff lists the smallest values that differ between two states, in stored
// order. Lists are compared index by index. Either state may be empty, for a
// component that is not there.
func Diff(from, to []byte) ([]Change, error) {
	if bytes.Equal(from, to) {
		return nil, nil
	}
	for _, data := range [][]byte{from, to} {
		if len(data) > 0 {
			if err := Valid(data); err != nil {
				return nil, err
			}
		}
	}
	var d differ
	if from, to = unpackAll(from), unpackAll(to); !bytes.Equal(from, to) {
		d.compare(nil, from, to)
	}
	return d.changes, nil
}

type differ struct{ changes []Change }

func (d *differ) compare(path, from, to []byte) {
	before := len(d.changes)
	if len(from) > 0 && len(to) > 0 && majorOf(from) == majorOf(to) {
		switch majorOf(from) {
		case majorArray:
			d.arrays(path, from, to)
		case majorMap:
			d.maps(path, entriesOf(from), entriesOf(to))
		}
	}
	if len(d.changes) == before {
		d.changes = append(d.changes, Change{cmp.Or(string(path), "."), shown(from), shown(to)})
	}
}

func (d *differ) arrays(path, from, to []byte) {
	_, from = readHead(from)
	_, to = readHead(to)
	for i := uint64(0); len(from) > 0 || len(to) > 0; i++ {
		var a, b []byte
		if len(from) > 0 {
			a, from = split(from)
		}
		if len(to) > 0 {
			b, to = split(to)
		}
		if !bytes.Equal(a, b) {
			d.compare(appendStep(path, appendHead(nil, majorUint, i)), a, b)
		}
	}
}

func (d *differ) maps(path []byte, from, to []entry) {
	Join(from, to, compareKeys, func(a, b entry) {
		key := a.key
		if key == nil {
			key = b.key
		}
		if !bytes.Equal(a.value, b.value) {
			d.compare(appendStep(path, key), a.value, b.value)
		}
	})
}

func shown(item []byte) json.RawMessage {
	if len(item) == 0 {
		return nil
	}
	return appendJSON(nil, item, false)
}

// Join sorts two lists and visits them side by side. A member that one side
// lacks meets a zero value.
func Join[T any](from, to []T, compare func(a, b T) int, visit func(a, b T)) {
	slices.SortFunc(from, compare)
	slices.SortFunc(to, compare)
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
