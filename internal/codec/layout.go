package codec

import (
	"reflect"
	"sync/atomic"
	"time"
)

// layout is the part of a plan that an [Undo] follows: where the values of a
// type lead to more memory that they own. Unlike the rest of a plan, it covers
// unexported fields.
//
// A value owns all that its saved fields lead to. In a transient field, and
// inside a type with its own marshaler, it owns only slices and maps. A pointer,
// interface, func, channel or lock there is a handle: what lies behind it may be
// an engine's or another goroutine's, and is not even safe to read.
type layout struct {
	*Plan
	index  int // among all the layouts of this process
	links  []link
	cyclic bool // following links may lead back to the same memory
}

// link is a pointer, slice or map in a value, or an array whose items have links.
type link struct {
	offset    uintptr
	plan      *Plan
	key, elem *layout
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
	s := surveyor{seen: map[surveyed]*layout{}, open: map[*layout]bool{}}
	l := s.layout(p.typ, inSaved)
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

type surveyed struct {
	typ  reflect.Type
	zone zone
}

// surveyor works out the layouts of one type and its parts.
type surveyor struct {
	seen  map[surveyed]*layout
	open  map[*layout]bool
	reach Reach
}

var layouts atomic.Int32

func (s *surveyor) layout(t reflect.Type, in zone) *layout {
	if l := s.seen[surveyed{t, in}]; l != nil {
		for outer := range s.open {
			outer.cyclic = outer.cyclic || s.open[l]
		}
		return l
	}
	l := &layout{Plan: For(t), index: int(layouts.Add(1))}
	s.seen[surveyed{t, in}], s.open[l] = l, true
	s.addLinks(l, t, 0, in)
	delete(s.open, l)
	return l
}

// addLinks adds those of a part of l, which has the type t.
func (s *surveyor) addLinks(l *layout, t reflect.Type, offset uintptr, in zone) {
	p := For(t)
	if in == inSaved && p.form == formForeign {
		in = inMarshaler
	}
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[time.Time](): // its Location never changes
	case in != inSaved && isHandle(t):
		s.reach.SavedHandles = s.reach.SavedHandles || in == inMarshaler
		s.reach.TransientHandles = s.reach.TransientHandles || in == inTransient
	case kind == reflect.Struct:
		for f := range t.Fields() {
			if transient(f) {
				s.addLinks(l, f.Type, offset+f.Offset, inTransient)
			} else {
				s.addLinks(l, f.Type, offset+f.Offset, in)
			}
		}
	case kind == reflect.Map:
		l.links = append(l.links, link{offset, p, s.layout(t.Key(), in), s.layout(t.Elem(), in)})
	case kind == reflect.Pointer, kind == reflect.Slice, kind == reflect.Array:
		if elem := s.layout(t.Elem(), in); kind != reflect.Array || len(elem.links) > 0 || s.open[elem] {
			l.links = append(l.links, link{offset: offset, plan: p, elem: elem})
		}
	}
}

func isHandle(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Pointer, reflect.Interface, reflect.Func, reflect.Chan, reflect.UnsafePointer:
		return true
	case reflect.Struct:
		for f := range t.Fields() {
			if f.Type.PkgPath() == "sync" && !transient(f) { // it guards its neighbours
				return true
			}
		}
	}
	return false
}
