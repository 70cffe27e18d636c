package codec

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode"

	"github.com/goccy/go-json/jsontext"
)

// Field returns the JSON of the value at a path, and whether there is one.
//
// A path is a run of steps: .Name for a field or key, [3] for an index, and
// any key as JSON in brackets, as in .Tiles[{"X":1,"Y":2}].Kind. The first dot
// is optional, and "." or "" is the whole state. Empty data has no fields.
func Field(data []byte, path string) (json.RawMessage, bool, error) {
	keys, err := parsePath(path)
	if err != nil || len(data) == 0 {
		return nil, false, err
	}
	if err := Valid(data); err != nil {
		return nil, false, err
	}
	for _, key := range keys {
		if data = lookup(data, key); data == nil {
			return nil, false, nil
		}
	}
	return appendJSON(nil, data, false), true, nil
}

// Members yields the members of a map or list in stored order: the step of a
// path that leads to each, and its CBOR. Other data, valid or not, has none.
func Members(data []byte) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		if Valid(data) != nil {
			return
		}
		data := data
		if t, ok := openTable(data); ok {
			data = t.appendList(nil)
		}
		if majorOf(data) != majorArray && majorOf(data) != majorMap {
			return
		}
		h, rest := readHead(data)
		for i := range h.arg {
			var key, value []byte
			if h.major == majorMap {
				key, rest = split(rest)
			} else {
				key = appendHead(nil, majorUint, i)
			}
			if value, rest = split(rest); !yield(string(appendStep(nil, key)), value) {
				return
			}
		}
	}
}

// SetField returns a copy of data in which the value at a path (see [Field])
// is the given JSON (see [FromJSON]). The last step may add a key to a map, or
// an item just past the end of a list. A whole number that replaces a float
// becomes a float.
func SetField(data []byte, path string, text []byte) ([]byte, error) {
	keys, err := parsePath(path)
	if err != nil {
		return nil, err
	}
	value, err := FromJSON(text)
	if err != nil {
		return nil, err
	}
	if err := Valid(data); err != nil {
		return nil, err
	}
	data = unpackAll(data)
	item := data
	var walked []byte
	for i, key := range keys {
		walked = appendStep(walked, key)
		inner := lookup(item, key)
		if inner == nil {
			if value = extend(item, key, value); value == nil || i < len(keys)-1 {
				return nil, fmt.Errorf("the state has no %s", walked)
			}
			break
		}
		item = inner
	}
	var f float64
	if isFloat(item) && majorOf(value) <= majorNegative && Decode(value, &f) == nil {
		value = appendFloat(nil, f)
	}
	start := cap(data) - cap(item) // item is a part of data
	changed := slices.Concat(data[:start], value, data[start+len(item):])
	if err := Valid(changed); err != nil {
		return nil, err
	}
	return changed, nil
}

// extend returns a map or array with one more member, or nil if key cannot be one.
func extend(item, key, value []byte) []byte {
	switch h, body := readHead(item); {
	case h.major == majorMap:
		return appendMap(nil, append(entriesOf(item), entry{key, value}))
	case h.major == majorArray && bytes.Equal(key, appendHead(nil, majorUint, h.arg)):
		return slices.Concat(appendHead(nil, majorArray, h.arg+1), body, value)
	}
	return nil
}

// parsePath returns the encoded key or index of each step.
func parsePath(path string) (keys [][]byte, err error) {
	if path == "." {
		return nil, nil
	}
	for rest := path; rest != ""; {
		var key []byte
		if inside, bracket := strings.CutPrefix(rest, "["); bracket {
			key, rest = cutBracket(inside)
		} else if name, dot := strings.CutPrefix(rest, "."); dot || keys == nil {
			end := strings.IndexAny(name+".", ".[")
			if rest = name[end:]; end > 0 {
				key = appendName(nil, []byte(name[:end]), false)
			}
		}
		if key == nil {
			return nil, fmt.Errorf(`%.80q is not a field path: want one such as .At.X, .Items[3] or .Bag["gold key"]`, path)
		}
		keys = append(keys, key)
	}
	return keys, nil
}

// cutBracket reads a JSON value and the bracket after it, or returns no key.
func cutBracket(text string) (key []byte, rest string) {
	in := jsontext.NewDecoder(strings.NewReader(text))
	raw, err := in.ReadValue()
	if err != nil {
		return nil, ""
	}
	rest, closed := strings.CutPrefix(text[in.InputOffset():], "]")
	if key, err = FromJSON(raw); err != nil || !closed {
		return nil, ""
	}
	return key, rest
}

// appendStep appends the step of a path that leads to an encoded key or index.
func appendStep(path, key []byte) []byte {
	h, name := readHead(key)
	odd := func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	if h.major == majorText && len(name) > 0 && shortestHead(key) && (!bytes.ContainsFunc(name, odd) || string(name) == farName) {
		return append(append(path, '.'), name...)
	}
	return append(appendJSON(append(path, '['), key, false), ']')
}
