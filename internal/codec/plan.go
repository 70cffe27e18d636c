package codec

import (
	"iter"
	"reflect"
	"sync"
	"sync/atomic"
)

// Plan is how the values of one Go type are encoded, decoded, copied, compared
// and put back. Its methods take pointers to that type, and panic on anything else.
type Plan struct {
	typ        reflect.Type
	size       uintptr
	nilPointer any // a nil pointer to typ
	form       form
	traits     traits
	key, elem  *Plan   // of a map, slice, array or pointer
	fields     []field // of a struct in stored order, with those of embedded structs among them
	toArray    bool    // the struct is stored as a list, without names
	ofBytes    bool    // the slice or array is stored as a byte string
	foreign    bool    // it has a way of its own to be decoded, which the CBOR library knows
	faults     []fault // why values of this very type would not be saved whole

	layout atomic.Pointer[rootLayout] // made at its first use
}

// form says how a type is stored.
type form uint8

const (
	formForeign form = iota // the CBOR library encodes it, or refuses to
	formBool
	formInt
	formUint
	formFloat
	formString
	formID
	formPointer
	formSlice
	formArray
	formMap
	formStruct
	formInterface
)

// traits are facts about a type that also hold for every type that contains it.
type traits uint8

const (
	unbounded   traits = 1 << iota // its values can nest to any depth
	opaque                         // only encoding a value shows what it holds
	indirect                       // it leads to memory that can change, so an assignment is no copy
	inexact                        // == can disagree with a comparison of the encoded bytes
	boxed                          // it holds an interface
	partlySaved                    // it has a transient field
	faulty                         // Check refuses it
)

func (p *Plan) is(t traits) bool { return p.traits&t != 0 }

var plans sync.Map // reflect.Type to *Plan

// For returns the plan for a type. It is cached, and safe for concurrent use.
func For(t reflect.Type) *Plan {
	p, known := plans.Load(t)
	if !known {
		b := planner{seen: map[reflect.Type]*Plan{}, open: map[*Plan]bool{}}
		p, _ = plans.LoadOrStore(t, b.plan(t))
	}
	return p.(*Plan)
}

// planner is the one walk of a Go type.
type planner struct {
	seen map[reflect.Type]*Plan
	open map[*Plan]bool // being planned: to meet one again is recursion
}

func (b *planner) plan(t reflect.Type) *Plan {
	if p := b.seen[t]; p != nil {
		if b.open[p] {
			p.traits |= unbounded
		}
		return p
	}
	p := &Plan{typ: t, size: t.Size(), nilPointer: reflect.Zero(reflect.PointerTo(t)).Interface()}
	b.seen[t], b.open[p] = p, true
	if !p.planLeaf() {
		b.planByKind(p)
	}
	if delete(b.open, p); len(p.faults) > 0 {
		p.traits |= faulty
	}
	return p
}

func (b *planner) planByKind(p *Plan) {
	switch t := p.typ; t.Kind() {
	case reflect.Bool:
		p.form = formBool
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		p.form = formInt
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64:
		p.form = formUint
	case reflect.Float32, reflect.Float64:
		p.form, p.traits = formFloat, inexact
	case reflect.String:
		p.form = formString
	case reflect.Pointer:
		p.form, p.traits = formPointer, indirect|inexact
		p.elem = b.part(p, t.Elem())
	case reflect.Slice:
		p.form, p.traits, p.ofBytes = formSlice, indirect, t.Elem().Kind() == reflect.Uint8
		p.elem = b.part(p, t.Elem())
	case reflect.Array:
		p.form, p.ofBytes = formArray, t.Elem().Kind() == reflect.Uint8
		p.elem = b.part(p, t.Elem())
	case reflect.Map:
		p.form, p.traits = formMap, indirect
		p.key, p.elem = b.part(p, t.Key()), b.part(p, t.Elem())
		p.foreign = p.foreign || p.key.is(boxed) // not every stored value can be a key
		if p.key.is(indirect) {
			p.traits |= opaque
			p.refuse("", "has pointers in its keys, which no load can make equal again: use values or SaveIDs")
		}
	case reflect.Struct:
		b.planStruct(p)
	case reflect.Interface:
		p.form, p.traits = formInterface, unbounded|boxed
		p.refuse("", "is an interface, whose concrete type a save cannot restore: use a struct with a field for each case")
	default:
		p.traits = opaque
		p.refuse("", "is a "+t.Kind().String()+`, which cannot be saved: keep it in an unexported field tagged reprise:"transient"`)
	}
}

// part plans something that whole holds.
func (b *planner) part(whole *Plan, t reflect.Type) *Plan {
	p := b.plan(t)
	whole.traits |= p.traits
	return p
}

// pointee returns the plan behind any pointers.
func (p *Plan) pointee() *Plan {
	for steps := 0; p.form == formPointer && steps < MaxDepth; steps++ {
		p = p.elem
	}
	return p
}

// isNil reports whether the value is a nil pointer, slice or map.
func (p *Plan) isNil(at place) bool {
	return (p.form == formPointer || p.form == formSlice || p.form == formMap) && as[place](at).isNil()
}

// items returns where the items of a slice or array start, and their number.
func (p *Plan) items(at place) (first place, n uintptr) {
	if p.form == formArray {
		return at, uintptr(p.typ.Len())
	}
	s := as[slice](at)
	return s.first, uintptr(s.len)
}

// pairs yields copies of the keys and values of a map. Each pair overwrites the
// one before.
func (p *Plan) pairs(m reflect.Value) iter.Seq2[place, place] {
	return func(yield func(key, value place) bool) {
		if m.Len() == 0 {
			return
		}
		keyAt, valueAt := p.key.make(1).first, p.elem.make(1).first
		key, value := p.key.value(keyAt), p.elem.value(valueAt)
		for next := m.MapRange(); next.Next(); {
			key.SetIterKey(next)
			value.SetIterValue(next)
			if !yield(keyAt, valueAt) {
				return
			}
		}
	}
}
