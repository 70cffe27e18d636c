package codec

import (
	"maps"
	"reflect"
	"slices"
	"sync/atomic"
)

// planner is the one walk of Go types. It first gives each new type its shape
// and form. Once all are known, recursive ones too, it works out the rest.
type planner struct {
	catalog *Catalog
	seen    map[reflect.Type]*Plan
	fresh   []*Plan // made by this walk, parts before wholes
}

var typesPlanned atomic.Int32

func (w *planner) shape(t reflect.Type) *Plan {
	if p := w.seen[t]; p != nil {
		return p
	}
	if p, known := w.catalog.plans.Load(t); known {
		return p.(*Plan)
	}
	p := &Plan{typ: t, size: t.Size(), nilPointer: reflect.Zero(reflect.PointerTo(t)).Interface()}
	if w.catalog == &common {
		p.index = int(typesPlanned.Add(1))
	} else if shared := common.For(t); shared.is(boxed) {
		p.index = shared.index
	} else {
		w.seen[t] = shared
		return shared
	}
	w.seen[t] = p
	w.shapeParts(p)
	if !w.planLeaf(p) {
		p.planByKind()
	}
	w.planSpelling(p)
	w.fresh = append(w.fresh, p)
	return p
}

func (w *planner) shapeParts(p *Plan) {
	switch t := p.typ; t.Kind() {
	case reflect.Map:
		p.key, p.elem = w.shape(t.Key()), w.shape(t.Elem())
	case reflect.Pointer, reflect.Slice, reflect.Array:
		p.elem = w.shape(t.Elem())
	case reflect.Struct:
		for f := range t.Fields() {
			p.members = append(p.members, member{f, w.shape(f.Type)})
		}
	case reflect.Interface:
		listed := w.catalog.cases[t]
		p.caseOf, p.byTab, p.renamed = map[reflect.Type]*variant{}, map[place]*variant{}, w.catalog.renamed[t]
		for _, name := range slices.Sorted(maps.Keys(listed)) {
			c := &variant{name, string(appendString(nil, majorText, name)), w.shape(listed[name]), isDirect(listed[name])}
			p.cases, p.caseOf[listed[name]], p.byTab[tabOf(t, listed[name])] = append(p.cases, c), c, c
		}
	}
}

func (p *Plan) planByKind() {
	switch kind := p.typ.Kind(); kind {
	case reflect.Bool:
		p.form = formBool
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		p.form = formInt
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64:
		p.form = formUint
	case reflect.Float32, reflect.Float64:
		p.form, p.traits = formFloat, floats
	case reflect.String:
		p.form = formString
	case reflect.Pointer:
		p.form, p.traits = formPointer, indirect|linked
	case reflect.Slice:
		p.form, p.traits = formSlice, indirect
	case reflect.Array:
		p.form = formArray
	case reflect.Map:
		p.form, p.traits = formMap, indirect|linked
	case reflect.Struct:
		p.form = formStruct
	case reflect.Interface:
		if p.form, p.traits = formInterface, boxed; len(p.cases) == 0 {
			p.traits |= opaque | unbounded
			p.refuse("", "is an interface with no cases: list the types that it holds in the game's Cases, with state.CasesOf")
		}
	default:
		p.traits = opaque
		p.refuse("", "is a "+kind.String()+`, which cannot be saved: keep it in an unexported field tagged reprise:"transient"`)
	}
}

func (w *planner) finish() {
	for _, p := range w.fresh {
		if p.form == formStruct {
			p.planFields()
		}
	}
	for _, p := range w.fresh {
		if why := p.fillsACopy("UnmarshalText", "UnmarshalBinary", "UnmarshalCBOR", unmarshalState); why != "" && p.form != formString {
			p.refuse("", why)
		}
	}
	w.markRecursion()
	w.spreadTraits()
	for _, p := range w.fresh {
		switch p.form {
		case formSlice, formArray:
			p.ofBytes = p.holdsBytes() && p.elem.form != formSpelled
		case formStruct:
			if slices.ContainsFunc(p.fields, func(f field) bool { return f.zero != nil && f.plan.is(partlySaved) }) {
				p.traits |= opaque // whether it is zero depends on transient fields too, which a copy lacks
			}
		case formMap:
			if p.key.is(indirect | boxed) {
				p.traits |= opaque
			}
			if p.key.is(indirect) {
				p.refuse("", "has pointers in its keys, which no load can make equal again: use values or SaveIDs")
			}
		}
	}
	w.spreadTraits()
	for _, p := range w.fresh {
		if (p.form == formSlice || p.form == formArray) && !p.ofBytes {
			p.row = planRow(p.elem)
		}
		p.neighbours = neighboursIn(p.fields)
	}
}

func (p *Plan) holdsBytes() bool { return p.elem.typ.Kind() == reflect.Uint8 }

// markRecursion finds the types that contain themselves.
func (w *planner) markRecursion() {
	const waiting, open = 1, 2
	state := map[*Plan]int{}
	for _, p := range w.fresh {
		state[p] = waiting
	}
	var visit func(p *Plan)
	visit = func(p *Plan) {
		switch state[p] {
		case open:
			p.traits |= unbounded
		case waiting:
			state[p] = open
			for part := range p.parts {
				visit(part)
			}
			delete(state, p)
		}
	}
	for _, p := range w.fresh {
		visit(p)
	}
}

// spreadTraits gives each type the traits of its parts.
func (w *planner) spreadTraits() {
	for again := true; again; {
		again = false
		for _, p := range w.fresh {
			before := p.traits
			for part := range p.parts {
				p.traits |= part.traits
			}
			again = again || p.traits != before
		}
	}
}
