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
// channels, interfaces without cases, two saved under one name, and an embedded
// type whose marshaler would hide its neighbours.
//
// A field may stay out of saves if it is tagged reprise:"transient" and is
// unexported or also tagged cbor:"-". A type with a marshaler answers for itself.
//
// Check also refuses a pointer to any of components, which a load would turn
// into a pointer to a copy.
func (c *Catalog) Check(t reflect.Type, components ...reflect.Type) error {
	if t == nil {
		return errors.New("nil has no type to save")
	}
	root := c.For(t).pointee()
	if !root.is(faulty) && (len(components) == 0 || !root.is(linked)) {
		return nil
	}
	ch := checker{components: components, seen: map[*Plan]bool{}}
	ch.visit(root, root.typ.String(), root.typ.PkgPath())
	return errors.Join(ch.errs...)
}

// fault is a reason to refuse a type, or one of its fields.
type fault struct{ field, why string }

func (p *Plan) refuse(field, why string) {
	p.traits |= faulty
	p.faults = append(p.faults, fault{field, why})
}

// adviceFor says what to do about a standard type that cannot be saved, if t is one that games often try.
func adviceFor(t reflect.Type) string {
	switch from := t.PkgPath(); {
	case from == "sync" || from == "sync/atomic":
		return "is a " + t.String() + `, which cannot be saved. The game's code runs on one goroutine, so remove it, or make it an unexported field tagged reprise:"transient"`
	case from == "math/big" && t.Name() == "Float":
		return "is a big.Float, whose text loses its precision: use a big.Rat, or keep it in a type whose MarshalBinary calls GobEncode"
	case (from == "math/rand" || from == "math/rand/v2") && (t.Name() == "Rand" || t.Name() == "Source"):
		return "is a " + t.String() + ", whose state cannot be saved: use ctx.Rand(), or keep a rand.PCG from math/rand/v2 and draw with rand.New(&thatField)"
	}
	return ""
}

type checker struct {
	components []reflect.Type
	seen       map[*Plan]bool
	errs       []error
}

func (c *checker) refuse(path, why string) { c.errs = append(c.errs, errors.New(path+" "+why)) }

// visit checks a type that is met in a struct of the package holder.
func (c *checker) visit(p *Plan, path, holder string) {
	named := p.typ.Name() != ""
	if advice := adviceFor(p.typ); advice != "" && p.is(faulty) {
		c.refuse(path, advice)
		return
	}
	if p.failsAsWrapper() {
		c.refuse(path, "needs both MarshalState() (T, error) and UnmarshalState(T) error, with the same T")
		return
	}
	// A struct's faults are reported once, and recursion ends at a struct or a named type.
	if named && p.form == formStruct || p.is(unbounded) && (p.form == formStruct || named && len(p.faults) == 0) {
		if c.seen[p] {
			return
		}
		c.seen[p] = true
	}
	var private []string
	if named && holder != "" && p.typ.PkgPath() != holder {
		private = p.private()
	}
	if private != nil {
		c.refuse(path, fmt.Sprintf("is a %v, whose unexported fields (%s) would not be saved. If the type is yours, export them, or tag them "+
			`reprise:"transient". If not, keep it in a type with MarshalState and UnmarshalState`, p.typ, strings.Join(private, ", ")))
	}
	for _, f := range p.faults {
		if !slices.Contains(private, f.field) {
			c.refuse(strings.TrimSuffix(path+"."+f.field, "."), f.why)
		}
	}
	if named && p.form == formStruct {
		holder = p.typ.PkgPath()
	}
	c.visitParts(p, path, holder)
}

func (c *checker) visitParts(p *Plan, path, holder string) {
	switch p.form {
	case formStruct:
		for _, f := range p.fields {
			c.visit(f.plan, path+"."+f.goName, holder)
		}
	case formInterface:
		for _, v := range p.cases {
			c.visit(v.plan, fmt.Sprintf("%s.(%v)", path, v.plan.typ), v.plan.pointee().typ.PkgPath())
		}
	case formWrapper:
		c.visit(p.plain, path+".MarshalState()", p.typ.PkgPath())
	case formMap:
		c.visit(p.key, path+"[key]", holder)
		fallthrough
	case formSlice, formArray:
		c.visit(p.elem, path+"[]", holder)
	case formPointer:
		if slices.Contains(c.components, p.elem.typ) || slices.Contains(c.components, p.typ) {
			c.refuse(path, fmt.Sprintf("points to the component %v, and a load would make it a copy: use a lifecycle.Ref", p.elem.typ))
		} else {
			c.visit(p.elem, path, holder)
		}
	}
}

// private lists the unexported fields for which a struct is refused.
func (p *Plan) private() (names []string) {
	for _, m := range p.members {
		if !m.IsExported() && slices.ContainsFunc(p.faults, func(f fault) bool { return f.field == m.Name }) {
			names = append(names, m.Name)
		}
	}
	return names
}
