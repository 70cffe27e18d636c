package codec

import (
	"cmp"
	"fmt"
	"reflect"
)

// Decode is [Decode] for a target of the plan's type.
func (p *Plan) Decode(data []byte, target any) error {
	// After this, no count in data promises more items than its bytes hold.
	if err := Valid(data); err != nil {
		return err
	}
	if _, m := p.decode(data, p.target(target)); m != nil {
		return m
	}
	return nil
}

// misfit is stored data that a type has no room for.
type misfit struct{ path, why string }

func (m *misfit) Error() string { return "the stored field " + cmp.Or(m.path, ".") + " " + m.why }

// under puts the step to the key at the start of data in front of the path.
func (m *misfit) under(data []byte) *misfit {
	key, _ := split(data)
	m.path = string(appendStep(nil, key)) + m.path
	return m
}

func (m *misfit) underIndex(i int) *misfit { return m.under(appendInt(nil, int64(i))) }

// selfDescribed is a tag that means nothing, and so may stand before a null.
const selfDescribed = 55799

// decode reads the first item of data, and returns what follows it. An item
// that is not of the kind that the type writes is left to convert.
func (p *Plan) decode(data []byte, at place) (rest []byte, m *misfit) {
	if p.foreign {
		return p.convert(data, at)
	}
	h, rest := readHead(data)
	switch p.form {
	case formBool:
		if data[0] == cborFalse || data[0] == cborTrue {
			*as[bool](at) = data[0] == cborTrue
			return rest, nil
		}
	case formInt:
		if h.major <= majorNegative && h.arg>>(8*p.size-1) == 0 {
			if h.major == majorNegative {
				h.arg = ^h.arg
			}
			at.store(p.size, h.arg)
			return rest, nil
		}
	case formUint:
		if h.major == majorUint && h.arg>>(8*p.size) == 0 {
			at.store(p.size, h.arg)
			return rest, nil
		}
	case formFloat:
		if isFloat(data) && p.size == 8 {
			*as[float64](at) = readFloat(data)
			return rest, nil
		} else if isFloat(data) && data[0] != cborFloat64 {
			*as[float32](at) = float32(readFloat(data))
			return rest, nil
		}
	case formString:
		if h.major == majorText {
			*as[string](at) = string(rest[:h.arg])
			return rest[h.arg:], nil
		}
	case formID:
		if isID(data) {
			return data[len(IDPrefix)+copy(as[[16]byte](at)[:], data[len(IDPrefix):]):], nil
		}
	case formPointer:
		if data[0] != cborNull && data[0] != cborUndefined && h != (head{majorTag, selfDescribed}) {
			return p.elem.decode(data, p.elem.follow(at))
		}
	case formSlice, formArray:
		if h.major == majorArray || h.major == majorBytes && p.ofBytes {
			return p.decodeItems(h, rest, at)
		}
	case formMap:
		if h.major == majorMap {
			return p.decodeMap(int(h.arg), rest, at)
		}
	case formStruct:
		if h.major == majorMap && !p.toArray {
			return p.decodeStruct(int(h.arg), rest, at)
		} else if h.major == majorArray && p.toArray && h.arg == uint64(len(p.fields)) {
			return p.decodeTuple(rest, at)
		}
	}
	if data[0] == cborNull && p.isNil(at) {
		return rest, nil
	}
	return p.convert(data, at)
}

// convert has the CBOR library read one item. Besides the types that it encodes,
// the library takes much that an older build's type may have written: null for
// anything, an integer for a float, a value inside a tag.
func (p *Plan) convert(data []byte, at place) (rest []byte, m *misfit) {
	item, rest := split(data)
	err := decoding.Unmarshal(item, p.pointer(at))
	if err == nil {
		return rest, nil
	}
	p = p.pointee()
	why := fmt.Sprintf("holds %.60s, which is no %v", appendJSON(nil, item, false), p.typ)
	if p.foreign || p.form == formForeign || p.form == formID {
		why += ": " + err.Error()
	}
	return nil, &misfit{why: why}
}

func (p *Plan) decodeItems(h head, data []byte, at place) (rest []byte, m *misfit) {
	n := int(h.arg)
	switch {
	case p.form == formArray && n > p.typ.Len():
		return nil, &misfit{why: fmt.Sprintf("has %d items, and %v has no room for them: add a migration", n, p.typ)}
	case p.form == formSlice:
		*as[slice](at) = p.elem.make(n)
	case n < p.typ.Len():
		p.value(at).SetZero()
	}
	first, _ := p.items(at)
	if h.major == majorBytes {
		return data[copy(first.bytes(uintptr(n)), data):], nil
	}
	for i := range n {
		if data, m = p.elem.decode(data, first.plus(uintptr(i)*p.elem.size)); m != nil {
			return nil, m.underIndex(i)
		}
	}
	return data, nil
}

func (p *Plan) decodeMap(count int, data []byte, at place) (rest []byte, m *misfit) {
	target := p.value(at)
	if target.IsNil() {
		target.Set(reflect.MakeMapWithSize(p.typ, count))
	}
	keyAt, valueAt := p.key.make(1).first, p.elem.make(1).first
	key, value := p.key.value(keyAt), p.elem.value(valueAt)
	for range count {
		key.SetZero()
		value.SetZero()
		if rest, m = p.key.decode(data, keyAt); m == nil {
			rest, m = p.elem.decode(rest, valueAt)
		}
		if m != nil {
			return nil, m.under(data)
		}
		target.SetMapIndex(key, value)
		data = rest
	}
	return data, nil
}

func (p *Plan) decodeStruct(count int, data []byte, at place) (rest []byte, m *misfit) {
	seen, i := make([]bool, len(p.fields)), -1
	for range count {
		switch i, rest = p.find(data, i+1); {
		case i < 0:
			m = &misfit{why: fmt.Sprintf("is not a field of %v: put it back, or add a migration", p.typ)}
		case seen[i]: // of two equal keys, the first counts
			_, rest = split(rest)
		default:
			seen[i] = true
			rest, m = p.fields[i].plan.decode(rest, p.fields[i].makeIn(at))
		}
		if m != nil {
			return nil, m.under(data)
		}
		data = rest
	}
	return data, nil
}

// decodeTuple reads a struct that is stored as a list.
func (p *Plan) decodeTuple(data []byte, at place) (rest []byte, m *misfit) {
	for i := range p.fields {
		if data, m = p.fields[i].plan.decode(data, p.fields[i].makeIn(at)); m != nil {
			return nil, m.underIndex(i)
		}
	}
	return data, nil
}
