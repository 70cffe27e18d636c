package codec

import (
	"iter"
	"reflect"
	"slices"
	"sync/atomic"
)

// Plan is how the values of one Go type are encoded, decoded, copied, compared
// and put back. Its methods take pointers to that type, and panic on anything else.
type Plan struct {
	// The shape of the Go type, however it is stored.
	typ        reflect.Type
	size       uintptr
	index      int      // among all the Go types that this process has planned
	nilPointer any      // a nil pointer to typ
	key, elem  *Plan    // of a map, slice, array or pointer
	members    []member // of a struct, saved or not, as they are declared
	cases      []*variant
	renamed    map[string]string // of its cases, by the former name
	caseOf     map[reflect.Type]*variant
	byTab      map[place]*variant // the same by tabOf, which is quicker

	// How it is stored.
	form    form
	traits  traits
	fields  []field  // of a struct in stored order, with those of embedded structs among them
	embeds  []field  // those embedded structs, outermost first. Each has only an offset and a plan
	removed []string // the keys of fields that the struct once had
	toArray bool     // the struct is stored as a list, without names
	ofBytes bool     // the slice or array is stored as a byte string
	row     *row     // the slice or array is packed, if it is long enough
	plain   *Plan    // what a wrapper gives out, or how a spelled type is stored when it has no spelling
	foreign bool     // it has a way of its own to be decoded, which the CBOR library knows
	faults  []fault  // why values of this very type would not be saved whole

	neighbours []neighbours // its fields again, as they lie in memory

	// Made at their first use.
	layout  atomic.Pointer[rootLayout]
	sharing atomic.Pointer[sharing]
}

// member is any field of a Go struct.
type member struct {
	reflect.StructField
	plan *Plan
}

func (m *member) transient() bool { return m.tagged("transient") }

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
	formTime
	formSpelled // it has MarshalText
	formWrapper // it has MarshalState
	formPointer
	formSlice
	formArray
	formMap
	formStruct
	formInterface
)

func (f form) isScalar() bool {
	return f == formBool || f == formInt || f == formUint || f == formFloat || f == formString || f == formID
}

// traits are facts about a type that also hold for every type that stores it.
type traits uint16

const (
	unbounded   traits = 1 << iota // its values can nest to any depth
	opaque                         // only encoding a value shows what it holds
	indirect                       // it leads to memory that can change, so an assignment is no copy
	linked                         // it holds a pointer or a map, which another may share
	boxed                          // it holds an interface
	wrapped                        // it holds a wrapper
	partlySaved                    // it has a transient field
	floats                         // it holds a float. As keys, 0 and -0 find the same entry
	faulty                         // Check refuses it
)

func (p *Plan) is(t traits) bool { return p.traits&t != 0 }

// parts yields the plans of what a value's state is made of.
func (p *Plan) parts(yield func(*Plan) bool) {
	switch p.form {
	case formMap:
		_ = yield(p.key) && yield(p.elem)
	case formPointer, formSlice, formArray:
		yield(p.elem)
	case formWrapper:
		yield(p.plain)
	case formStruct:
		_ = slices.ContainsFunc(p.fields, func(f field) bool { return !yield(f.plan) })
	case formInterface:
		_ = slices.ContainsFunc(p.cases, func(c *variant) bool { return !yield(c.plan) })
	}
}

// pointee returns the plan behind any pointers.
func (p *Plan) pointee() *Plan {
	for steps := 0; p.form == formPointer && steps < MaxDepth; steps++ {
		p = p.elem
	}
	return p
}

// isNil reports whether the value is a nil pointer, slice, map or interface.
func (p *Plan) isNil(at place) bool {
	return (p.form == formPointer || p.form == formSlice || p.form == formMap || p.form == formInterface) && as[place](at).isNil()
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
