package codec

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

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
	root := For(t).pointee()
	if !root.is(faulty) && len(components) == 0 {
		return nil
	}
	c := checker{components: components, seen: map[*Plan]bool{}}
	c.visit(root, root.typ.String())
	return errors.Join(c.errs...)
}

// fault is a reason to refuse a type, or one of its fields.
type fault struct{ field, why string }

func (p *Plan) refuse(field, why string) { p.faults = append(p.faults, fault{field, why}) }

type checker struct {
	components []reflect.Type
	seen       map[*Plan]bool
	errs       []error
}

func (c *checker) refuse(path, why string) { c.errs = append(c.errs, errors.New(path+" "+why)) }

func (c *checker) visit(p *Plan, path string) {
	// A struct's faults are reported once, and recursion ends at a struct or a named type.
	if named := p.typ.Name() != ""; len(p.fields) > 0 && (named || p.is(unbounded)) || named && p.elem != nil && p.is(unbounded) {
		if c.seen[p] {
			return
		}
		c.seen[p] = true
	}
	for _, f := range p.faults {
		c.refuse(strings.TrimSuffix(path+"."+f.field, "."), f.why)
	}
	for _, f := range p.fields {
		c.visit(f.plan, path+"."+f.goName)
	}
	if p.key != nil {
		c.visit(p.key, path+"[key]")
	}
	switch {
	case p.elem == nil:
	case p.typ.Kind() != reflect.Pointer:
		c.visit(p.elem, path+"[]")
	case slices.Contains(c.components, p.elem.typ) || slices.Contains(c.components, p.typ):
		c.refuse(path, fmt.Sprintf("points to the component %v, and a load would make it a copy: use a lifecycle.Ref", p.elem.typ))
	default:
		c.visit(p.elem, path)
	}
}
