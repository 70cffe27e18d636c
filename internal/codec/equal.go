package codec

import (
	"bytes"
	"math"
	"reflect"
)

// Equal reports whether two values encode to the same bytes. The plan must be
// [Plan.Copyable].
func (p *Plan) Equal(a, b any) bool { return p.equal(p.target(a), p.target(b)) }

func (p *Plan) equal(a, b place) bool {
	switch {
	case sameMemory(a, b, p.size):
		return true
	case p.isNil(a) || p.isNil(b): // a pointer to nil is stored as null too
		return p.form == formPointer && p.sameBytes(a, b)
	}
	switch p.form {
	case formFloat:
		return math.IsNaN(a.float(p.size)) && math.IsNaN(b.float(p.size))
	case formString:
		return *as[string](a) == *as[string](b)
	case formPointer:
		return p.elem.equal(*as[place](a), *as[place](b))
	case formSlice, formArray:
		return p.equalItems(a, b)
	case formStruct:
		return p.equalFields(a, b)
	case formMap:
		if p.key.is(inexact) {
			return p.sameBytes(a, b)
		}
		return p.equalPairs(p.value(a), p.value(b))
	case formForeign:
		return p.sameBytes(a, b)
	}
	return false // a bool, an integer or an id is nothing but its memory
}

func (p *Plan) sameBytes(a, b place) bool {
	first, errFirst := p.appendChecked(nil, a)
	second, errSecond := p.appendChecked(nil, b)
	return errFirst == nil && errSecond == nil && bytes.Equal(first, second)
}

func (p *Plan) equalItems(a, b place) bool {
	a, n := p.items(a)
	b, other := p.items(b)
	if n != other || sameMemory(a, b, n*p.elem.size) {
		return n == other
	}
	for i := range n {
		if !p.elem.equal(a.plus(i*p.elem.size), b.plus(i*p.elem.size)) {
			return false
		}
	}
	return true
}

func (p *Plan) equalFields(a, b place) bool {
	for i := range p.fields {
		f := &p.fields[i]
		a, b := f.in(a), f.in(b)
		omitted := f.optional() && f.omitted(a)
		if f.optional() && omitted != f.omitted(b) || !omitted && !f.plan.equal(a, b) {
			return false
		}
	}
	return true
}

func (p *Plan) equalPairs(a, b reflect.Value) bool {
	if a.Len() != b.Len() {
		return false
	}
	other := p.elem.make(1).first
	for key, value := range p.pairs(a) {
		found := b.MapIndex(p.key.value(key))
		if !found.IsValid() {
			return false
		}
		if p.elem.value(other).Set(found); !p.elem.equal(value, other) {
			return false
		}
	}
	return true
}
