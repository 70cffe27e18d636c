package codec

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
)

var checked sync.Map // reflect.Type to the error, or nil, of Check without components

// Check refuses a type whose values would not come back whole from a save. The
// error names every field at fault: unexported ones, those tagged "-", funcs,
// channels and interfaces, two saved under one name, and an embedded type whose
// marshaler would hide its neighbours.
//
// A field may stay out of saves if it is tagged reprise:"transient" and is
// unexported or also tagged cbor:"-". A type with MarshalCBOR or MarshalBinary,
// and the matching Unmarshal method, answers for itself.
//
// Check also refuses a pointer to any of components, which a load would turn
// into a pointer to a copy.
func Check(t reflect.Type, components ...reflect.Type) error {
	if t == nil {
		return errors.New("nil has no type to save")
	}
	if result, known := checked.Load(t); known && len(components) == 0 {
		err, _ := result.(error)
		return err
	}
	c := checker{components: components, seen: map[*shape]bool{}}
	root := shapeOf(t).pointee()
	c.visit(root, root.typ.String())
	err := errors.Join(c.errs...)
	if len(components) == 0 {
		checked.Store(t, err)
	}
	return err
}

type checker struct {
	components []reflect.Type
	seen       map[*shape]bool
	errs       []error
}

func (c *checker) refuse(path, why string) { c.errs = append(c.errs, errors.New(path+" "+why)) }

func (c *checker) visit(s *shape, path string) {
	if s.typ.Name() != "" && len(s.fields) > 0 || s.unbounded && (s.elem != nil || len(s.fields) > 0) {
		if c.seen[s] {
			return
		}
		c.seen[s] = true
	}
	for _, f := range s.faults {
		if f.field == "" {
			c.refuse(path, f.why)
		} else {
			c.refuse(path+"."+f.field, f.why)
		}
	}
	for _, f := range s.fields {
		c.visit(f.shape, path+"."+f.goName)
	}
	if s.key != nil {
		if s.key.holdsPointer() {
			c.refuse(path, "has pointers in its keys, which no load can make equal again: use values or SaveIDs")
		}
		c.visit(s.key, path+"[key]")
	}
	switch {
	case s.elem == nil:
	case s.typ.Kind() != reflect.Pointer:
		c.visit(s.elem, path+"[]")
	case slices.Contains(c.components, s.elem.typ) || slices.Contains(c.components, s.typ):
		c.refuse(path, fmt.Sprintf("points to the component %v, and a load would make it a copy: use a lifecycle.Ref", s.elem.typ))
	default:
		c.visit(s.elem, path)
	}
}

// holdsPointer reports whether a map key of this shape compares by address.
func (s *shape) holdsPointer() bool {
	return s.typ.Kind() == reflect.Pointer ||
		s.elem != nil && s.typ.Kind() == reflect.Array && s.elem.holdsPointer() ||
		slices.ContainsFunc(s.fields, func(f field) bool { return f.shape.holdsPointer() })
}
