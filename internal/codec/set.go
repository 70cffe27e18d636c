package codec

import (
	"bytes"
	"fmt"
	"math"
	"slices"
)

// SetField returns a copy of data in which the value at a path (see [Value.At])
// is the given JSON (see [FromJSON]). The last step may add a key to a map, or
// an item just past the end of a list. A whole number that replaces a float
// becomes a float. A packed list stays packed, unless the new item has no place in its columns.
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
	keys, _ = follow(data, keys)
	changed, err := replace(data, keys, 0, value)
	if err != nil {
		return nil, err
	}
	if err := Valid(changed); err != nil {
		return nil, err
	}
	return changed, checkRefs(changed, keys)
}

// replace returns item, to which the first depth keys lead, with a new value under the others.
func replace(item []byte, keys [][]byte, depth int, value []byte) (_ []byte, err error) {
	if depth == len(keys) {
		var f float64
		if len(item) > 0 && isFloat(item) && majorOf(value) <= majorNegative && Decode(value, &f) == nil {
			value = appendFloat(nil, f)
		}
		return value, nil
	}
	holder, key := pointee(item), keys[depth]
	old := memberOf(holder, key)
	if old == nil && (depth < len(keys)-1 || !canExtend(holder, key)) {
		return nil, fmt.Errorf("the state has no %s", showPath(slices.Concat(keys[:depth+1]...)))
	}
	if value, err = replace(old, keys, depth+1, value); err != nil {
		return nil, err
	}
	changed, ok := withMember(holder, key, old, value)
	if !ok {
		return nil, fmt.Errorf("%s is a byte: give a whole number from 0 to 255", showPath(slices.Concat(keys[:depth+1]...)))
	}
	return slices.Concat(item[:len(item)-len(holder)], changed), nil
}

func canExtend(item, key []byte) bool {
	l, isList := openList(item)
	return majorOf(item) == majorMap || isList && bytes.Equal(key, appendHead(nil, majorUint, uint64(l.count)))
}

// withMember returns a map or list in which value takes the place of old, or is
// added if that is nil. It fails only for a byte string and what is no byte.
func withMember(item, key, old, value []byte) (_ []byte, ok bool) {
	index, _ := readHead(key)
	switch h, body := readHead(item); {
	case h.major == majorBytes:
		n, _ := readHead(value)
		changed := slices.Concat(body[:index.arg], []byte{byte(n.arg)}, body[min(index.arg+1, h.arg):])
		return appendString(nil, majorBytes, changed), n.major == majorUint && n.arg <= math.MaxUint8
	case h.major == majorTag:
		t, _ := openTable(item)
		if packed, ok := t.with(int(index.arg), value); ok {
			return packed, true
		}
		item = t.appendList(nil)
		return withMember(item, key, memberOf(item, key), value)
	case old != nil:
		start := cap(item) - cap(old) // old is a part of item
		return slices.Concat(item[:start], value, item[start+len(old):]), true
	case h.major == majorMap:
		return appendMap(nil, append(entriesOf(item), entry{key, value})), true
	default:
		return slices.Concat(appendHead(nil, majorArray, h.arg+1), body, value), true
	}
}

// with returns the packed list with another i'th item, or with one more, if the item fits its columns.
func (t *table) with(i int, item []byte) (packed []byte, ok bool) {
	count := max(t.count, i+1)
	packed = appendHead([]byte(tablePrefix+"\x82"), majorUint, uint64(count))
	for j, c := range t.columns {
		if item, ok = bytes.CutPrefix(item, t.glue[j]); !ok {
			return nil, false
		}
		var cell []byte
		cell, item = split(item)
		if packed, ok = c.appendWith(append(packed, t.glue[j]...), count, i, cell); !ok {
			return nil, false
		}
	}
	packed = append(packed, item...)
	_, sound := openTable(packed)
	return packed, sound && bytes.Equal(item, t.glue[len(t.columns)])
}

// appendWith appends the column with a new i'th cell. Its numbers get wider if they must.
func (c column) appendWith(buf []byte, count, i int, item []byte) (_ []byte, ok bool) {
	if c.form == formID || c.form == formArray {
		if c.form == formID {
			buf = append(buf, idsPrefix...)
		}
		w := int(c.width)
		changed := column{form: c.form, width: c.width, data: make([]byte, count*w)}
		copy(changed.data, c.data)
		copy(changed.cell(i), item[max(len(item)-w, 0):])
		return appendString(buf, majorBytes, changed.data), bytes.Equal(changed.appendItem(nil, i), item)
	}
	h, _ := readHead(item)
	n, width := h.arg, max(c.width, widthOf(h.arg))
	switch {
	case c.legend != nil:
		if !slices.ContainsFunc(c.legend, func(known []byte) bool { return bytes.Equal(known, item) }) {
			c.legend = append(slices.Clip(c.legend), item)
		}
		n = uint64(slices.IndexFunc(c.legend, func(known []byte) bool { return bytes.Equal(known, item) }))
		width = max(c.width, widthOf(n))
		buf = append(appendHead(append(buf, legendPrefix+"\x82"...), majorArray, uint64(len(c.legend))), slices.Concat(c.legend...)...)
	case c.form == formFloat && !isFloat(item):
		return nil, false
	case c.form == formFloat && c.width == 4: // the type is float32, so a load would round it too
		n, width = uint64(math.Float32bits(float32(readFloat(item)))), 4
		if !math.IsInf(readFloat(item), 0) && math.Abs(readFloat(item)) > math.MaxFloat32 {
			return nil, false
		}
		item = appendFloat(nil, float64(math.Float32frombits(uint32(n))))
	case c.form == formFloat:
		n, width = math.Float64bits(readFloat(item)), 8
	case c.form == formInt:
		if width = max(c.width, widthOf(h.arg<<1)); h.major == majorNegative {
			n = ^n
		}
	}
	buf, changed := newColumn(buf, c.form, width, count)
	for j := range len(c.data) / int(c.width) {
		old := c.number(j)
		if c.form == formInt {
			old = uint64(extendSign(old, c.width))
		}
		changed.set(j, old)
	}
	changed.set(i, n)
	changed.form, changed.legend = c.form, c.legend
	return buf, bytes.Equal(changed.appendItem(nil, i), item)
}

// checkRefs refuses a state in which an edit has left a shared pointer that leads nowhere.
// It looks only at those that lie in the edited value, or lead into it.
func checkRefs(data []byte, edited [][]byte) error {
	prefix := slices.Concat(edited...)
	value := lookupAll(data, edited)
	for _, c := range []struct{ in, into []byte }{{value, nil}, {data, prefix}} {
		for rest := c.in; len(rest) > 0; {
			h, next := readHead(rest)
			if h.major == majorBytes || h.major == majorText {
				next = next[h.arg:]
			} else if hasPrefix(rest, refPrefix) {
				var ref []byte
				ref, next = split(rest)
				if path, ok := refPath(ref); ok && bytes.HasPrefix(path, c.into) && !isHome(lookupAll(data, itemsOf(ref[len(refPrefix):]))) {
					return fmt.Errorf("a shared pointer leads to %.200s, and nothing would be stored there: set that value's fields, or first change the pointers to it", showPath(path))
				}
			}
			rest = next
		}
	}
	return nil
}

// isHome reports whether a shared pointer can lead to an item.
func isHome(item []byte) bool { return len(item) > 0 && !hasPrefix(item, refPrefix) }
