package codec

import "reflect"

// Copyable reports whether [Plan.Copy] and [Plan.Equal] may be called. They may
// not if encoding calls the game's own methods, which could read anything, or if
// the type can refer to itself, holds a big.Int or a time.Time, or embeds a pointer.
func (p *Plan) Copyable() bool { return !p.is(opaque | unbounded) }

// Copy returns a pointer to a value that shares no saved memory with value, so
// that another goroutine can encode it while value changes. Transient fields are
// assigned. Encoding the copy cannot fail.
func (p *Plan) Copy(value any) any {
	if !p.Copyable() {
		panic("codec: cannot copy a " + p.typ.String())
	}
	return p.pointer(p.clone(p.target(value)))
}

func (p *Plan) clone(original place) place {
	clone := p.shallowCopy(slice{original, 1, 1}).first
	p.detach(clone)
	return clone
}

// detach gives a shallow copy memory of its own.
func (p *Plan) detach(at place) {
	if !p.is(indirect) || p.isNil(at) {
		return
	}
	switch p.form {
	case formStruct:
		for i := range p.fields {
			if f := &p.fields[i]; f.plan.is(indirect) {
				f.plan.detach(f.in(at))
			}
		}
	case formPointer:
		*as[place](at) = p.elem.clone(*as[place](at))
	case formMap:
		original := p.value(at)
		clone := reflect.MakeMapWithSize(p.typ, original.Len())
		for key, value := range p.pairs(original) {
			p.elem.detach(value)
			clone.SetMapIndex(p.key.value(key), p.elem.value(value))
		}
		original.Set(clone)
	case formSlice:
		*as[slice](at) = p.elem.shallowCopy(*as[slice](at))
		fallthrough
	case formArray:
		first, n := p.items(at)
		for i := uintptr(0); i < n && p.elem.is(indirect); i++ {
			p.elem.detach(first.plus(i * p.elem.size))
		}
	}
}
