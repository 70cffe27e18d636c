package codec

import (
	"bytes"
	"cmp"
	"reflect"
	"slices"
)

// Align makes two states comparable, of which the first may have been recorded by
// an earlier release. It returns pointers to their values, in which a field that
// the recorded state lacks is zero, unless its tag could have left it out.
//
// older says that the recorded state has another shape than this release writes. If it
// is false, the bytes themselves should be compared: decoding could hide a difference.
// origin is nil unless the recorded state is the result of a migration.
func (p *Plan) Align(recorded, replayed []byte, origin *Origin) (was, is any, older bool, err error) {
	was, is = reflect.New(p.typ).Interface(), reflect.New(p.typ).Interface()
	if err := cmp.Or(p.Decode(recorded, was, nil), p.Decode(replayed, is, nil)); err != nil {
		return nil, nil, false, err
	}
	var a aligner
	if origin != nil {
		a.lacks = origin.unfed(p, recorded)
	}
	a.whole(p, recorded, p.target(is))
	return was, is, a.older, a.err
}

// aligner follows a recorded state through a value, and clears the fields that the state lacks.
type aligner struct {
	// lacks, if set, may say that a stored field is as good as absent.
	lacks func(f *field, stored []byte) bool
	// everyItem is set if the first item of a packed list cannot speak for the others.
	everyItem bool

	older bool
	err   error

	far     [][]byte // those of the state's far values that nothing has led to yet
	waiting []func()
	cleared []visit // in the first item of a packed list
}

// whole takes a state of its own: that of a component, or of a wrapper.
func (a *aligner) whole(p *Plan, item []byte, at place) {
	far, waiting := a.far, a.waiting
	a.far, a.waiting = nil, nil
	if list := lookup(pointee(item), []byte(farKey)); list != nil && majorOf(list) == majorArray {
		a.far = itemsOf(list)
	}
	a.value(p, item, at)
	for i := 0; i < len(a.waiting); i++ {
		a.waiting[i]()
	}
	a.far, a.waiting = far, waiting
}

// value takes an item that decodes as a p. Where the value has no such part, a blank one stands in.
func (a *aligner) value(p *Plan, item []byte, at place) {
	if at.isNil() {
		at = p.make(1).first
	}
	if path, ok := refPath(item); ok && p.form != formWrapper {
		a.ref(p, path, at)
		return
	}
	switch item = pointee(item); {
	case item[0] == cborNull:
	case p.form == formPointer:
		a.value(p.elem, item, *as[place](at))
	case p.form == formStruct && majorOf(item) == majorMap:
		a.fields(p, entriesOf(item), at)
	case p.form == formStruct && majorOf(item) == majorArray:
		if items := itemsOf(item); p.toArray && len(items) == len(p.fields) {
			for i, f := range p.fields {
				a.value(f.plan, items[i], at.plus(f.offset))
			}
		}
	case p.form == formSlice || p.form == formArray:
		a.items(p, item, at)
	case p.form == formMap && majorOf(item) == majorMap:
		a.pairs(p, entriesOf(item), p.value(at))
	case p.form == formInterface && majorOf(item) == majorMap:
		a.variant(p, entriesOf(item)[0], at)
	case p.form == formWrapper:
		a.wrapper(p, item, at)
	case p.form == formSpelled && majorOf(item) != majorText && !a.older:
		var e encoder
		own := p.make(1).first
		a.older = p.Decode(item, p.pointer(own), nil) == nil && majorOf(e.spelled(nil, p, own)) == majorText
	}
}

// ref follows a path to a far value. Any other leads to what is visited at its home.
func (a *aligner) ref(p *Plan, path []byte, at place) {
	index, far := bytes.CutPrefix(path, []byte(farKey))
	if !far || len(index) == 0 {
		return
	}
	if h, rest := readHead(index); len(rest) == 0 && h.arg < uint64(len(a.far)) && a.far[h.arg] != nil {
		item := a.far[h.arg]
		a.far[h.arg], a.waiting = nil, append(a.waiting, func() { a.value(p, item, at) })
	}
}

func (a *aligner) fields(p *Plan, entries []entry, at place) {
	stored := make([][]byte, len(p.fields))
	for _, e := range entries {
		i, _ := p.find(e.key, 0)
		if i < 0 {
			i = p.findFormer(e.key)
			a.older = a.older || i >= 0 || slices.Contains(p.removed, string(e.key))
		}
		if i >= 0 {
			stored[i] = e.value
		}
	}
	for i := range p.fields {
		switch f := &p.fields[i]; {
		case stored[i] != nil && (a.lacks == nil || !a.lacks(f, stored[i])):
			a.value(f.plan, stored[i], at.plus(f.offset))
		case !f.optional() && f.inlined == nil:
			f.plan.value(at.plus(f.offset)).SetZero()
			a.older, a.cleared = true, append(a.cleared, visit{f.plan, at.plus(f.offset)})
		}
	}
}

func (a *aligner) items(p *Plan, item []byte, at place) {
	l, ok := openList(item)
	if form := p.elem.form; !ok || l.count == 0 || formBool <= form && form <= formTime {
		return
	}
	first, n := p.items(at)
	nth := func(i int) (none place) {
		if uintptr(i) < n {
			return first.plus(uintptr(i) * p.elem.size)
		}
		return none
	}
	if l.table == nil || a.everyItem || n == 0 || p.elem.is(indirect) {
		for i := range l.count {
			a.value(p.elem, l.item(nil, i), nth(i))
		}
		return
	}
	before := len(a.cleared)
	a.value(p.elem, l.item(nil, 0), first) // they all have its shape
	for _, c := range a.cleared[before:] {
		for i := range min(n, uintptr(l.count)) {
			c.plan.value(c.at.plus(i * p.elem.size)).SetZero()
		}
	}
}

func (a *aligner) pairs(p *Plan, entries []entry, m reflect.Value) {
	for _, e := range entries {
		key, value := p.key.make(1).first, p.elem.make(1).first
		var held reflect.Value
		if p.key.Decode(e.key, p.key.pointer(key), nil) == nil {
			held = m.MapIndex(p.key.value(key))
		}
		if held.IsValid() {
			p.elem.value(value).Set(held)
		}
		a.value(p.key, e.key, place{})
		if a.value(p.elem, e.value, value); held.IsValid() {
			m.SetMapIndex(p.key.value(key), p.elem.value(value))
		}
	}
}

func (a *aligner) variant(p *Plan, e entry, at place) {
	_, name := readHead(e.key)
	c := p.caseNamed(string(name))
	a.older = a.older || c.name != string(name)
	cell := c.plan.make(1).first
	held, inside := p.held(at)
	if held == c {
		c.plan.value(cell).Set(c.plan.value(inside))
	}
	if a.value(c.plan, e.value, cell); held == c {
		p.value(at).Set(c.plan.value(cell))
	}
}

func (a *aligner) wrapper(p *Plan, item []byte, at place) {
	data := p.plain.make(1).first
	results := p.value(at).Addr().MethodByName(marshalState).Call(nil)
	p.plain.value(data).Set(results[0])
	if a.whole(p.plain, item, data); a.older && results[1].IsNil() {
		p.value(at).SetZero()
		err, _ := p.value(at).Addr().MethodByName(unmarshalState).Call([]reflect.Value{p.plain.value(data)})[0].Interface().(error)
		a.err = cmp.Or(a.err, err)
	}
}
