package codec

import (
	"reflect"
	"slices"
)

type zeroer interface{ IsZero() bool }

// planOmission gives a field of p the tests that its tag's options ask for.
func (p *Plan) planOmission(f *field, options []string) {
	if p.toArray {
		return
	}
	stored := f.plan
	if stored.form == formSpelled {
		stored = stored.plain
	}
	if slices.Contains(options, "omitempty") {
		f.empty = stored.omitTest("omitempty", stored.empty)
	}
	if slices.Contains(options, "omitzero") {
		f.zero = stored.omitTest("omitzero", stored.zero)
		if held := f.plan.pointee(); held.implements(reflect.TypeFor[zeroer]()) && held.form != formID && held.form != formTime {
			p.traits |= opaque // the game's IsZero could read anything
		}
	}
}

// omitTest returns test, unless the CBOR library encodes the type. Then the
// library decides, by encoding the value as the only field of a struct.
func (p *Plan) omitTest(option string, test func(place) bool) func(place) bool {
	if p.form != formForeign {
		return test
	}
	holder := reflect.StructOf([]reflect.StructField{{Name: "V", Type: p.typ, Tag: reflect.StructTag(`cbor:",` + option + `"`)}})
	return func(at place) bool {
		v := reflect.New(holder)
		v.Elem().Field(0).Set(p.value(at))
		data, _ := encoding.Marshal(v.Interface()) // an error comes again when the field is encoded
		return len(data) == 1
	}
}

func (f *field) optional() bool { return f.empty != nil || f.zero != nil }

// omitted reports whether the field's tag leaves out the value at a place.
func (f *field) omitted(at place) bool {
	return f.empty != nil && f.empty(at) || f.zero != nil && f.zero(at)
}

func (p *Plan) empty(at place) bool {
	switch p.form {
	case formID, formTime, formWrapper:
		return false
	case formString, formSlice, formArray, formMap:
		return p.value(at).Len() == 0
	case formStruct:
		return !p.is(faulty) && !slices.ContainsFunc(p.fields, func(f field) bool { return f.empty == nil || !f.empty(at.plus(f.offset)) })
	}
	return p.value(at).IsZero()
}

func (p *Plan) zero(at place) bool {
	if p.toArray {
		return len(p.fields) == 0
	}
	v := p.value(at)
	receiver := v
	if p.form != formPointer && p.form != formInterface {
		receiver = v.Addr()
	}
	if !receiver.IsNil() && receiver.Type().Implements(reflect.TypeFor[zeroer]()) {
		return receiver.Interface().(zeroer).IsZero()
	}
	return v.IsZero()
}
