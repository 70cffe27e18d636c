package codec

import (
	"bytes"
	"reflect"
)

// copyable reports whether patch may be called. It may not if encoding calls the
// game's own methods, which could read anything, or if values can share memory.
func (p *Plan) copyable() bool { return !p.is(opaque|unbounded) && !p.mayShare() }

// patch reports whether a kept copy may differ from a value. With write, it also
// makes the copy equal, in memory of its own. To copy a value is to patch a zero one.
func (p *Plan) patch(kept, value place, write bool) (differs bool) {
	switch {
	case !p.is(indirect):
		return p.patchItems(kept, value, 1, write)
	case p.form == formStruct:
		for i := 0; i < len(p.fields) && (write || !differs); i++ {
			f := &p.fields[i]
			differs = f.plan.patch(kept.plus(f.offset), value.plus(f.offset), write) || differs
		}
		return differs
	case p.form == formArray:
		return p.elem.patchItems(kept, value, uintptr(p.typ.Len()), write)
	}
	if differs = p.isNil(kept) != p.isNil(value) || p.length(kept) != p.length(value); differs && !write {
		return true
	}
	switch {
	case p.isNil(value):
		if differs {
			p.value(kept).SetZero()
		}
		return differs
	case p.form == formPointer:
		return p.elem.patch(p.elem.follow(kept), *as[place](value), write) || differs
	case p.form == formSlice:
		to, from := as[slice](kept), as[slice](value)
		if to.first.isNil() || to.cap < from.len || to.cap > 2*from.len+8 {
			*to = p.elem.make(from.len)
		}
		to.len = from.len
		return p.elem.patchItems(to.first, from.first, uintptr(from.len), write) || differs
	}
	if differs = differs || !p.samePairs(kept, value); differs && write {
		p.copyPairs(p.value(kept), p.value(value))
	}
	return differs
}

// length returns that of a slice or map, and 0 for a pointer.
func (p *Plan) length(at place) int {
	switch p.form {
	case formSlice:
		return as[slice](at).len
	case formMap:
		return p.value(at).Len()
	}
	return 0
}

// patchRange is how many bytes of a long list are compared at a time, and copied if they differ.
const patchRange = 2048

func (p *Plan) patchItems(kept, value place, n uintptr, write bool) (differs bool) {
	if !p.is(indirect) {
		for n > 0 && (write || !differs) {
			count := n
			if n*p.size > patchRange {
				count = max(1, patchRange/p.size)
			}
			if !sameMemory(kept, value, count*p.size) {
				if differs = true; write {
					p.assign(slice{kept, int(count), int(count)}, slice{value, int(count), int(count)})
				}
			}
			if n -= count; n > 0 {
				kept, value = kept.plus(count*p.size), value.plus(count*p.size)
			}
		}
		return differs
	}
	for i := uintptr(0); i < n && (write || !differs); i++ {
		differs = p.patch(kept.plus(i*p.size), value.plus(i*p.size), write) || differs
	}
	return differs
}

// samePairs takes two maps of one length.
func (p *Plan) samePairs(kept, value place) bool {
	for key, item := range p.pairs(p.value(value)) {
		if found := mapValue(p.runtimeType(), *as[place](kept), key); found.isNil() || p.elem.patch(found, item, false) {
			return false
		}
	}
	return true
}

func (p *Plan) copyPairs(kept, m reflect.Value) {
	if kept.IsNil() {
		kept.Set(reflect.MakeMapWithSize(p.typ, m.Len()))
	}
	kept.Clear()
	for key, value := range p.pairs(m) {
		if p.elem.is(indirect) {
			original := value
			value = p.elem.make(1).first
			p.elem.patch(value, original, true)
		}
		kept.SetMapIndex(p.key.value(key), p.elem.value(value))
	}
}

func (p *Plan) sameBytes(a, b place) bool {
	var first, second encoder
	one, errFirst := first.appendChecked(nil, p, a)
	other, errSecond := second.appendChecked(nil, p, b)
	return errFirst == nil && errSecond == nil && bytes.Equal(one, other)
}
