package codec

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
)

// Defaults holds a value for each of some struct types. A field that a stored
// struct lacks takes its default, and a stored field is never mixed with one.
//
// The value for a type also speaks for the structs within it: through fields,
// pointers, arrays and interfaces, but not slices or maps. Where several values
// speak for a field, the outermost that is not zero counts.
type Defaults struct {
	byType map[int]place // by the plan's index
}

// NewDefaults takes pointers to the values. Of two for one type, the last counts.
func (c *Catalog) NewDefaults(values ...any) (*Defaults, error) {
	if len(values) == 0 {
		return nil, nil
	}
	d := &Defaults{byType: map[int]place{}}
	var errs []error
	for _, value := range values {
		p, at := c.unbox(value)
		for p.form == formPointer && !p.isNil(at) {
			p, at = p.elem, *as[place](at)
		}
		d.byType[p.index] = at
		if _, err := c.encode(encoder{simple: true}, p.pointer(at)); err != nil {
			if errors.Is(err, errTooDeep) {
				err = errors.New("a default cannot lead back to itself")
			}
			errs = append(errs, fmt.Errorf("its default %v: %w", p.typ, err))
			continue
		}
		errs = append(errs, p.checkDefault(p.typ.String(), at))
	}
	return d, errors.Join(errs...)
}

// checkDefault refuses a default for a field tagged omitempty or omitzero.
// Such a field is absent whenever it is zero, so it never takes a default.
func (p *Plan) checkDefault(path string, at place) error {
	var errs []error
	switch {
	case p.isNil(at):
	case p.form == formPointer:
		return p.elem.checkDefault(path, *as[place](at))
	case p.form == formInterface:
		if c, inside := p.held(at); c != nil {
			return c.plan.checkDefault(path, inside)
		}
	case p.form == formArray:
		for i := range uintptr(p.typ.Len()) {
			if err := p.elem.checkDefault(path+"[]", at.plus(i*p.elem.size)); err != nil {
				return err
			}
		}
	case p.form == formStruct:
		for _, f := range p.fields {
			if f.optional() && !f.omitted(at.plus(f.offset)) {
				errs = append(errs, fmt.Errorf("%s.%s has a default, but its tag leaves a zero out of saves: remove omitempty or omitzero", path, f.goName))
			} else {
				errs = append(errs, f.plan.checkDefault(path+"."+f.goName, at.plus(f.offset)))
			}
		}
	}
	return errors.Join(errs...)
}

// Stores reports whether a value of the plan's type can have one of type t, or what that points to, in its state.
func (p *Plan) Stores(t reflect.Type) bool {
	t = For(t).pointee().typ
	seen := map[*Plan]bool{p: true}
	for queue := []*Plan{p}; len(queue) > 0; queue = queue[1:] {
		if queue[0].typ == t || slices.ContainsFunc(queue[0].embeds, func(e field) bool { return e.plan.typ == t }) {
			return true
		}
		for part := range queue[0].parts {
			if !seen[part] {
				seen[part], queue = true, append(queue, part)
			}
		}
	}
	return false
}

// inheritField moves on to a field of a struct, and returns the defaults as they were.
// The struct's own default, and that of any embedded one, count after the inherited.
func (d *decoder) inheritField(p *Plan, f *field) (outer []place) {
	if d.defaults == nil {
		return nil
	}
	outer = d.inherit(func(def place) place { return def.plus(f.offset) })
	if own, ok := d.defaults.byType[p.index]; ok {
		d.inherited = append(d.inherited, own.plus(f.offset))
	}
	for _, e := range p.embeds {
		if own, ok := d.defaults.byType[e.plan.index]; ok && e.holds(f.offset) {
			d.inherited = append(d.inherited, own.plus(f.offset-e.offset))
		}
	}
	return outer
}

// inheritItem moves on to the item of an array at an offset. Those of a slice inherit nothing.
func (d *decoder) inheritItem(p *Plan, offset uintptr) (outer []place) {
	return d.inherit(func(def place) (none place) {
		if p.form == formArray {
			return def.plus(offset)
		}
		return none
	})
}

// inherit moves on to a part of each inherited default, and returns what they were.
func (d *decoder) inherit(part func(place) place) (outer []place) {
	if outer = d.inherited; outer != nil {
		d.inherited = partsOf(outer, part)
	}
	return outer
}

func partsOf(wholes []place, part func(place) place) (parts []place) {
	for _, whole := range wholes {
		if at := part(whole); !at.isNil() {
			parts = append(parts, at)
		}
	}
	return parts
}

// absentField gives its default to a field that a stored struct lacks.
func (d *decoder) absentField(p *Plan, f *field, in place) *misfit {
	if f.optional() || f.plan.size == 0 {
		return nil
	}
	outer := d.inheritField(p, f)
	m := d.absent(f.plan, in.plus(f.offset))
	if d.inherited = outer; m != nil {
		return m.under([]byte(f.key))
	}
	return nil
}

func (d *decoder) absent(p *Plan, at place) (m *misfit) {
	switch {
	case p.form == formStruct:
		for i := 0; i < len(p.fields) && m == nil; i++ {
			m = d.absentField(p, &p.fields[i], at)
		}
		return m
	case p.form == formArray && (p.elem.form == formStruct || p.elem.form == formArray):
		for offset := uintptr(0); offset < p.size && m == nil; offset += p.elem.size {
			outer := d.inheritItem(p, offset)
			m = d.absent(p.elem, at.plus(offset))
			d.inherited = outer
		}
		return m
	}
	for _, def := range d.inherited {
		if p.value(def).IsZero() {
			continue
		}
		var e encoder // by way of its state, so that the two share no memory
		data, err := e.appendChecked(nil, p, def)
		if err != nil {
			return misfitf("cannot take its default: %w", err)
		}
		return d.whole(p, data, at)
	}
	return nil
}
