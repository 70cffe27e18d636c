package codec

import (
	"iter"
)

// Value is a valid state or a part of one, for code that has no Go type. It is
// empty where there is no value. What a method costs follows what it is asked
// for, so a tool can look into a list of millions.
type Value []byte

// Open returns a state as a Value. It may be empty, for a component that is not there.
func Open(data []byte) (Value, error) {
	if len(data) == 0 {
		return nil, nil
	}
	if err := Valid(data); err != nil {
		return nil, err
	}
	return data, nil
}

// pointee returns what a value that is marked as a pointer leads to, and otherwise the value.
func pointee(item []byte) []byte {
	for hasPrefix(item, pointerPrefix) {
		item = item[len(pointerPrefix):]
	}
	return item
}

// Len returns how many members a map or list has. Other values have none.
func (v Value) Len() int {
	if v = pointee(v); len(v) == 0 {
		return 0
	}
	if h, _ := readHead(v); h.major == majorMap {
		return int(h.arg)
	} else if l, ok := openLongList(v); ok {
		return l.count
	}
	return 0
}

// IsList reports whether the value's members are numbered.
func (v Value) IsList() bool { return v.Len() > 0 && majorOf(pointee(v)) != majorMap }

// Members yields the members of a map or list in stored order, but for the
// first skip: the step of a path that leads to each, and its value.
func (v Value) Members(skip int) iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		count, item := v.Len(), pointee(v)
		if count == 0 {
			return
		}
		if l, ok := openList(item); ok {
			for i := skip; i < count && yield(string(appendIndex(nil, i)), l.item(nil, i)); {
				i++
			}
			return
		}
		_, rest := readHead(item)
		for i := range count {
			var key, value []byte
			key, rest = split(rest)
			if value, rest = split(rest); i >= skip && !yield(string(appendStep(nil, key)), value) {
				return
			}
		}
	}
}
