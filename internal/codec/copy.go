package codec

import "reflect"

// Copyable reports whether [Plan.Copy] and [Plan.Equal] may be called. They may
// not if encoding calls the game's own methods, which could read anything, or if
// the type can refer to itself, holds a big.Int or embeds a pointer.
func (p *Plan) Copyable() bool { return !p.is(opaque | unbounded) }

// Copy returns a pointer to a value that shares no saved memory with value, so
// that another goroutine can encode it while value changes. Transient fields are
// assigned. Encoding the copy can fail in one way only: on a time.Time that
// RFC 3339 cannot spell, such as one in the year 10000.
func (p *Plan) Copy(value any) any {
	return p.pointer(p.clone(p.target(value)))
}

func (p *Plan) clone(original place) place {
	clone := reflect.New(p.typ).Elem()
	clone.Set(p.value(original))
	p.detach(placeOf(clone), original)
	return placeOf(clone)
}

// detach gives clone, which is a shallow copy of original, memory of its own.
func (p *Plan) detach(clone, original place) {
	if !p.is(indirect) || p.isNil(original) {
		return
	}
	switch p.form {
	case formStruct:
		for i := range p.fields {
			if f := &p.fields[i]; f.plan.is(indirect) {
				f.plan.detach(f.in(clone), f.in(original))
			}
		}
	case formPointer:
		*as[place](clone) = p.elem.clone(*as[place](original))
	case formMap:
		p.detachMap(p.value(clone), p.value(original))
	case formSlice, formArray:
		from, n := p.items(original)
		if p.form == formSlice {
			p.makeSlice(clone, int(n))
			reflect.Copy(p.value(clone), p.value(original))
		}
		to, _ := p.items(clone)
		for i := uintptr(0); i < n && p.elem.is(indirect); i++ {
			p.elem.detach(to.plus(i*p.elem.size), from.plus(i*p.elem.size))
		}
	}
}

func (p *Plan) detachMap(clone, original reflect.Value) {
	clone.Set(reflect.MakeMapWithSize(p.typ, original.Len()))
	for key, value := range pairs(original) {
		if p.elem.is(indirect) {
			value = p.elem.value(p.elem.clone(placeOf(value)))
		}
		clone.SetMapIndex(key, value)
	}
}
