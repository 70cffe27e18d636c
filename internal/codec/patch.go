package codec

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/reprise/reprise/internal/order"
)

// copyable reports whether a value may be patched. It may not if encoding calls the
// game's own methods, which could read anything, or if it shares memory.
func (p *Plan) copyable(at place) bool { return !p.is(opaque|unbounded) && p.isTree(at) }

// patcher compares a value with a kept copy of it.
type patcher struct {
	write    bool // it also makes the copy equal, in memory of its own. To copy a value is to patch a zero one
	unlisted bool // it has met an interface that holds none of its cases, so the copy is of no use
	pieces   int  // see [Still.Pieces]
}

// patch reports whether the two may differ.
func (w *patcher) patch(p *Plan, kept, value place) (differs bool) {
	write := w.write
	switch {
	case !p.is(indirect | boxed):
		return w.items(p, kept, value, 1)
	case p.form == formInterface:
		return w.variant(p, kept, value)
	case p.form == formStruct:
		return w.fields(p, kept, value)
	case p.form == formArray:
		return w.items(p.elem, kept, value, uintptr(p.typ.Len()))
	}
	w.pieces++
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
		return w.patch(p.elem, p.elem.follow(kept), *as[place](value)) || differs
	case p.form == formSlice:
		to, from := as[slice](kept), as[slice](value)
		if to.first.isNil() || to.cap < from.len || to.cap > 2*from.len+8 {
			*to = p.elem.make(from.len)
		}
		to.len = from.len
		return w.items(p.elem, to.first, from.first, uintptr(from.len)) || differs
	}
	w.pieces += p.length(value)
	if differs = differs || p.key.is(floats) && p.length(value) > 0 || !p.samePairs(kept, value); differs && write {
		w.copyPairs(p, p.value(kept), p.value(value))
	}
	return differs
}

func (w *patcher) fields(p *Plan, kept, value place) (differs bool) {
	for i := 0; i < len(p.neighbours) && (w.write || !differs); i++ {
		s := &p.neighbours[i]
		if start := s.fields[0].offset; s.size > 0 && sameMemory(kept.plus(start), value.plus(start), s.size) {
			continue
		}
		for j := range s.fields {
			f := &s.fields[j]
			differs = w.patch(f.plan, kept.plus(f.offset), value.plus(f.offset)) || differs
		}
	}
	return differs
}

// neighbours is some fields of a struct. If it has a size, one comparison covers them.
type neighbours struct {
	fields []field
	size   uintptr
}

// neighboursIn joins the fields that lead to no memory which can change.
func neighboursIn(fields []field) (all []neighbours) {
	fields = order.Stable(slices.Clone(fields), func(a, b field) int { return cmp.Compare(a.offset, b.offset) })
	for start, end := 0, 1; start < len(fields); start, end = end, end+1 {
		joins := func(f field, size uintptr) bool {
			return !f.plan.is(indirect|boxed) && f.plan.size <= patchRange && f.offset-fields[start].offset < size+uintptr(f.plan.typ.Align())
		}
		size := uintptr(0)
		if joins(fields[start], 0) {
			for size = fields[start].plan.size; end < len(fields) && joins(fields[end], size); end++ {
				size = max(size, fields[end].offset+fields[end].plan.size-fields[start].offset)
			}
		}
		all = append(all, neighbours{fields[start:end], size})
	}
	return all
}

func (p *Plan) differs(kept, value place) bool { return new(patcher).patch(p, kept, value) }

func (w *patcher) variant(p *Plan, kept, value place) (differs bool) {
	w.pieces++
	was, before := p.held(kept)
	c, inside := p.held(value)
	switch {
	case c == nil && !p.isNil(value):
		w.unlisted = true
		return true
	case c == was && c != nil && c.plan.form == formPointer:
		return w.patch(c.plan, before, inside)
	case c == was && (c == nil || !c.plan.differs(before, inside)):
		return false
	case w.write && c == nil:
		p.value(kept).SetZero()
	case w.write:
		cell := c.plan.make(1).first
		w.patch(c.plan, cell, inside)
		p.value(kept).Set(c.plan.value(cell))
	}
	return true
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

func (w *patcher) items(p *Plan, kept, value place, n uintptr) (differs bool) {
	write := w.write
	if !p.is(indirect | boxed) {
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
		differs = w.patch(p, kept.plus(i*p.size), value.plus(i*p.size)) || differs
	}
	return differs
}

// samePairs takes two maps of one length.
func (p *Plan) samePairs(kept, value place) bool {
	for key, item := range p.pairs(p.value(value)) {
		if found := mapValue(p.runtimeType(), *as[place](kept), key); found.isNil() || p.elem.differs(found, item) {
			return false
		}
	}
	return true
}

func (w *patcher) copyPairs(p *Plan, kept, m reflect.Value) {
	if kept.IsNil() {
		kept.Set(reflect.MakeMapWithSize(p.typ, m.Len()))
	}
	kept.Clear()
	for key, value := range p.pairs(m) {
		if p.elem.is(indirect | boxed) {
			original := value
			value = p.elem.make(1).first
			w.patch(p.elem, value, original)
		}
		kept.SetMapIndex(p.key.value(key), p.elem.value(value))
	}
}
