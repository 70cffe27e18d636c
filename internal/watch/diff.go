package watch

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/goccy/go-json/jsontext"
)

const (
	// maxDiffDepth is how deep a patch reaches. Each level reads its part of the answers again.
	maxDiffDepth = 16
	// lookAhead is the longest run of added or removed items that is found in the middle of a list.
	lookAhead = 16
	// minTelling is the size in bytes from which two equal items are unlikely to be so by chance.
	minTelling = 8
)

// Diff returns a JSON Patch (RFC 6902) from one JSON value to another, or nil if
// that would be no shorter than the other. Numbers keep their digits.
func Diff(was, now []byte) []byte {
	d := differ{out: []byte{'['}}
	if !d.inside(was, now, 0) || len(d.out) >= len(now) {
		return nil
	}
	return append(bytes.TrimSuffix(d.out, []byte{','}), ']')
}

type differ struct {
	out  []byte
	path []byte // a JSON Pointer
	in   jsontext.Decoder
}

func (d *differ) op(name string, value []byte) {
	d.out = append(append(append(d.out, `{"op":"`...), name...), `","path":`...)
	d.out, _ = jsontext.AppendQuote(d.out, d.path) // its names have been read from JSON
	if value != nil {
		d.out = append(append(d.out, `,"value":`...), value...)
	}
	d.out = append(d.out, "},"...)
}

// member adds the operations for one member of an object or list. was is nil for a new one, and now for one that is gone.
func (d *differ) member(name string, was, now []byte, depth int) {
	if bytes.Equal(was, now) {
		return
	}
	outer, start := len(d.path), len(d.out)
	d.path = append(append(d.path, '/'), pointerEscapes.Replace(name)...)
	switch whole := len(`{"op":"replace","path":"","value":},`) + len(d.path) + len(now); {
	case was == nil:
		d.op("add", now)
	case now == nil:
		d.op("remove", nil)
	case !d.inside(was, now, depth+1) || len(d.out)-start > whole:
		d.out = d.out[:start]
		d.op("replace", now)
	}
	d.path = d.path[:outer]
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// inside adds the operations for the members of two objects or two lists, and reports whether they are that.
func (d *differ) inside(was, now []byte, depth int) bool {
	if len(was) == 0 || len(now) == 0 || was[0] != now[0] || was[0] != '{' && was[0] != '[' || depth > maxDiffDepth {
		return false
	}
	oldNames, oldValues, ok := d.split(was)
	names, values, alsoOK := d.split(now)
	switch {
	case !ok || !alsoOK:
		return false
	case was[0] == '[':
		d.lists(oldValues, values, depth)
		return true
	}
	old := make(map[string][]byte, len(oldNames))
	for i, name := range oldNames {
		old[name] = oldValues[i]
	}
	for i, name := range names {
		d.member(name, old[name], values[i], depth)
		delete(old, name)
	}
	for _, name := range oldNames {
		d.member(name, old[name], nil, depth)
	}
	return true
}

// split returns the members of an object or list. It refuses an empty name, which libraries for JSON Patch disagree on.
func (d *differ) split(container []byte) (names []string, values [][]byte, ok bool) {
	d.in.Reset(bytes.NewBuffer(container))
	if _, err := d.in.ReadToken(); err != nil {
		return nil, nil, false
	}
	for d.in.PeekKind() != '}' && d.in.PeekKind() != ']' {
		if container[0] == '{' {
			name, err := d.in.ReadToken()
			if err != nil || name.String() == "" {
				return nil, nil, false
			}
			names = append(names, name.String())
		}
		value, err := d.in.ReadValue()
		if err != nil {
			return nil, nil, false
		}
		end := int(d.in.InputOffset())
		values = append(values, container[end-len(value):end])
	}
	return names, values, true
}

// lists pairs items off in order, and gets back in step after some have come or gone.
func (d *differ) lists(was, now [][]byte, depth int) {
	for at := 0; len(was)+len(now) > 0; {
		gone, added := shift(was, now), shift(now, was)
		if gone > 0 && (added == 0 || gone <= added) {
			for _, item := range was[:gone] {
				d.member(strconv.Itoa(at), item, nil, depth)
			}
			was = was[gone:]
			continue
		}
		for _, item := range now[:added] {
			d.member(strconv.Itoa(at), nil, item, depth)
			at++
		}
		if now = now[added:]; added == 0 {
			if !bytes.Equal(was[0], now[0]) {
				d.member(strconv.Itoa(at), was[0], now[0], depth)
			}
			was, now, at = was[1:], now[1:], at+1
		}
	}
}

// shift returns how many items at the start of a list the other seems to lack.
func shift(list, other [][]byte) int {
	if len(list) == 0 || len(other) == 0 {
		return len(list)
	}
	inStep := bytes.Equal(list[0], other[0]) || len(list) > 1 && len(other) > 1 && bytes.Equal(list[1], other[1])
	for n := 1; !inStep && n <= lookAhead && n < len(list); n++ {
		// The other's first item may itself have changed, so its second is tried too.
		for i := 0; i < 2 && i < len(other) && n+i < len(list); i++ {
			if bytes.Equal(list[n+i], other[i]) && (len(other[i]) >= minTelling || len(list) >= len(other)+n) {
				return n
			}
		}
	}
	return 0
}
