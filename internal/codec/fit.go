package codec

import (
	"cmp"
	"fmt"
	"reflect"
)

// misfit is stored data that a type has no room for.
type misfit struct{ path, why string }

func (m *misfit) Error() string { return "the stored field " + cmp.Or(m.path, ".") + " " + m.why }

func (m *misfit) under(key []byte) *misfit {
	m.path = string(appendStep(nil, key)) + m.path
	return m
}

// fit finds what the decoder either passes over or reports without a place. It
// returns what follows the first item of data. Unless thorough, it looks only
// for arrays that have become too short.
func (s *shape) fit(data []byte, thorough bool) (rest []byte, m *misfit) {
	s = s.pointee()
	h, rest := readHead(data)
	kind := s.typ.Kind()
	switch {
	case s.opaque || !thorough && !s.hasArray:
	case kind == reflect.Array && (h.major == majorArray || h.major == majorBytes) && h.arg > uint64(s.typ.Len()):
		return nil, &misfit{why: fmt.Sprintf("has %d items, and %v has no room for them: add a migration", h.arg, s.typ)}
	case h.major == majorArray && (kind == reflect.Array || kind == reflect.Slice || s.toArray && h.arg == uint64(len(s.fields))):
		for i := range h.arg {
			item := s.elem
			if s.toArray {
				item = s.fields[i].shape
			}
			if rest, m = item.fit(rest, thorough); m != nil {
				return nil, m.under(appendHead(nil, majorUint, i))
			}
		}
		return rest, nil
	case h.major == majorMap && (kind == reflect.Map || kind == reflect.Struct && !s.toArray):
		return s.fitPairs(h.arg, rest, thorough)
	}
	item, rest := split(data)
	if thorough && decoding.Unmarshal(item, reflect.New(s.typ).Interface()) != nil {
		why := fmt.Sprintf("holds %.60s, which is no %v", appendJSON(nil, item, false), s.typ)
		if s.opaque {
			why += ": " + decoding.Unmarshal(item, reflect.New(s.typ).Interface()).Error()
		}
		return nil, &misfit{why: why}
	}
	return rest, nil
}

func (s *shape) fitPairs(count uint64, data []byte, thorough bool) (rest []byte, m *misfit) {
	for range count {
		key, value := split(data)
		item := s.elem
		if s.key != nil {
			_, m = s.key.fit(key, thorough)
		} else if f := s.field(key); f != nil {
			item = f.shape
		} else {
			m = &misfit{why: fmt.Sprintf("is not a field of %v: put it back, or add a migration", s.typ)}
		}
		if m == nil {
			data, m = item.fit(value, thorough)
		}
		if m != nil {
			return nil, m.under(key)
		}
	}
	return data, nil
}
