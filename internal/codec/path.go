package codec

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/goccy/go-json/jsontext"
)

// At returns the value at a path, which is empty if there is none.
//
// A path is a run of steps: .Name for a field, a key or the case of an interface,
// [3] for an index, and any key as JSON in brackets, as in .Tiles[{"X":1,"Y":2}].Kind.
// The first dot is optional, and "." or "" is the whole state. A path goes on
// through a shared pointer, so v must be a whole state.
func (v Value) At(path string) (Value, error) {
	keys, err := parsePath(path)
	if err != nil || len(v) == 0 {
		return nil, err
	}
	_, found := follow(v, keys)
	return found, nil
}

// Field returns the JSON of the value at a path (see [Value.At]), and whether there is one.
func Field(data []byte, path string) (json.RawMessage, bool, error) {
	v, err := Open(data)
	if err == nil {
		v, err = v.At(path)
	}
	return v.JSON(), len(v) > 0, err
}

// Prefix returns a path in the form to which further steps are added: with its first dot, and empty for the whole state.
func Prefix(path string) string {
	if path == "." || path == "" {
		return ""
	} else if path[0] != '.' && path[0] != '[' {
		return "." + path
	}
	return path
}

// follow returns the value under some keys, or nil, and the keys that lead to
// the same place through no shared pointer.
func follow(root []byte, keys [][]byte) (direct [][]byte, item []byte) {
	item = root
	for _, key := range keys {
		item = pointee(item)
		if _, shared := refPath(item); shared {
			direct = itemsOf(item[len(refPrefix):])
			item = lookupAll(root, direct)
		}
		direct, item = append(direct, key), memberOf(item, key)
	}
	return direct, item
}

func lookupAll(item []byte, keys [][]byte) []byte {
	for _, key := range keys {
		item = memberOf(item, key)
	}
	return item
}

// memberOf is [lookup] for any value, or none. It sees through the mark of a pointer, and into a byte string.
func memberOf(item, key []byte) []byte {
	if item = pointee(item); len(item) == 0 {
		return nil
	}
	if index, _ := readHead(key); majorOf(item) == majorBytes && index.major == majorUint {
		l, _ := openList(item)
		return l.item(nil, int(min(index.arg, uint64(l.count))))
	}
	return lookup(item, key)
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

// appendIndex appends the step of a path that leads to a list's item.
func appendIndex(path []byte, i int) []byte {
	return append(strconv.AppendInt(append(path, '['), int64(i), 10), ']')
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
