package codec

import (
	"reflect"
	"slices"
)

// layout is the part of a plan that an [Undo] follows: where the values of a
// type lead to more memory that they own. It covers unexported fields too.
//
// A value owns all that its saved fields lead to. In a transient field, and
// inside a type with its own marshaler, it owns only slices and maps. A pointer,
// interface, func, channel or lock there is a handle: what lies behind it may be
// an engine's or another goroutine's, and is not even safe to read.
type layout struct {
	*Plan
	exits    []exit
	repeated bool // following exits may lead to the same memory again
}

// exit is a pointer, slice, map or interface in a value, or an array whose items have exits.
type exit struct {
	offset uintptr
	plan   *Plan
	elem   *layout
	cases  map[*variant]*layout
	shared bool // other exits may lead to the same map
}

// Reach says what an [Undo] cannot see of a type's values.
type Reach struct {
	// SavedHandles says that a marshaler may keep saved state behind a handle.
	SavedHandles bool
	// TransientHandles says that a transient field has a handle.
	TransientHandles bool
}

// Reach returns what an [Undo] leaves to its caller, for values of the plan's type.
func (p *Plan) Reach() Reach { return p.laidOut().Reach }

// rootLayout is the layout of a whole value.
type rootLayout struct {
	*layout
	Reach
}

func (p *Plan) laidOut() *rootLayout {
	if root := p.layout.Load(); root != nil {
		return root
	}
	s := layouter{seen: map[zoned]*layout{}, open: map[*layout]bool{}, shares: p.mayShare()}
	l := s.layout(p, inSaved)
	p.layout.CompareAndSwap(nil, &rootLayout{l, s.reach})
	return p.layout.Load()
}

// zone says in what kind of field a type is met.
type zone uint8

const (
	inSaved zone = iota
	inMarshaler
	inTransient
)

type zoned struct {
	plan *Plan
	zone zone
}

// layouter works out the layouts of one plan and its parts.
type layouter struct {
	seen   map[zoned]*layout
	open   map[*layout]bool
	shares bool
	reach  Reach
}

// smallCopy is the size in bytes up to which copying a value again is quicker than looking it up.
const smallCopy = 256

func (s *layouter) layout(p *Plan, in zone) *layout {
	if l := s.seen[zoned{p, in}]; l != nil {
		for outer := range s.open {
			outer.repeated = outer.repeated || s.open[l]
		}
		return l
	}
	l := &layout{Plan: p}
	s.seen[zoned{p, in}], s.open[l] = l, true
	s.addExits(l, p, 0, in)
	delete(s.open, l)
	l.repeated = l.repeated || s.shares && (len(l.exits) > 0 || p.size > smallCopy)
	return l
}

// addExits adds those of a part of l, which has the plan p.
func (s *layouter) addExits(l *layout, p *Plan, offset uintptr, in zone) {
	if in == inSaved && (p.form == formForeign || p.form == formSpelled || p.form == formWrapper) {
		in = inMarshaler
	}
	switch kind := p.typ.Kind(); {
	case p.form == formTime: // its Location never changes
	case in != inSaved && p.isHandle():
		s.reach.SavedHandles = s.reach.SavedHandles || in == inMarshaler
		s.reach.TransientHandles = s.reach.TransientHandles || in == inTransient
	case kind == reflect.Struct:
		for _, m := range p.members {
			if m.transient() {
				s.addExits(l, m.plan, offset+m.Offset, inTransient)
			} else {
				s.addExits(l, m.plan, offset+m.Offset, in)
			}
		}
	case kind == reflect.Interface:
		cases := map[*variant]*layout{}
		for _, c := range p.cases {
			cases[c] = s.layout(c.plan, in)
		}
		l.exits = append(l.exits, exit{offset: offset, plan: p, cases: cases})
	case p.elem != nil:
		if kind == reflect.Map {
			s.layout(p.key, in) // for its handles
		}
		if elem := s.layout(p.elem, in); kind != reflect.Array || len(elem.exits) > 0 || s.open[elem] {
			l.exits = append(l.exits, exit{offset: offset, plan: p, elem: elem, shared: s.shares})
		}
	}
}

func (p *Plan) isHandle() bool {
	switch p.typ.Kind() {
	case reflect.Pointer, reflect.Interface, reflect.Func, reflect.Chan, reflect.UnsafePointer:
		return true
	}
	return slices.ContainsFunc(p.members, func(m member) bool { return m.Type.PkgPath() == "sync" && !m.transient() }) // it guards its neighbours
}
