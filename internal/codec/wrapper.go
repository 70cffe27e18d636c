package codec

import (
	"fmt"
	"reflect"
)

// A wrapper holds state that belongs to another library. It gives plain data
// out and takes it back, with these methods, for any one type T:
//
//	MarshalState() (T, error)
//	UnmarshalState(T) error
//
// The data is stored as a state of its own: no pointer leads into it or out of it.
const (
	marshalState   = "MarshalState"
	unmarshalState = "UnmarshalState"
)

func (w *planner) planWrapper(p *Plan) bool {
	pointer, failure := reflect.TypeOf(p.nilPointer), reflect.TypeFor[error]()
	out, gives := pointer.MethodByName(marshalState)
	in, takes := pointer.MethodByName(unmarshalState)
	if !gives || !takes || out.Type.NumOut() != 2 ||
		out.Type != reflect.FuncOf([]reflect.Type{pointer}, []reflect.Type{out.Type.Out(0), failure}, false) ||
		in.Type != reflect.FuncOf([]reflect.Type{pointer, out.Type.Out(0)}, []reflect.Type{failure}, false) {
		return false
	}
	if data := out.Type.Out(0); data == p.typ || data == pointer {
		p.refuse("", "has a MarshalState that gives its own type, which would never end: give plain data")
	}
	if _, onCopy := p.typ.MethodByName(unmarshalState); onCopy && !p.isFlat() && p.typ.Kind() != reflect.Map && p.donor(unmarshalState) == "" {
		p.refuse("", "has an UnmarshalState that would fill a copy: give it a pointer receiver")
	}
	p.form, p.traits, p.plain = formWrapper, p.traits|opaque|wrapped, w.shape(out.Type.Out(0))
	p.checkPromotion(marshalState)
	return true
}

// failsAsWrapper reports whether a type that cannot be saved by its fields seems meant to be a wrapper.
func (p *Plan) failsAsWrapper() bool {
	_, gives := reflect.TypeOf(p.nilPointer).MethodByName(marshalState)
	_, takes := reflect.TypeOf(p.nilPointer).MethodByName(unmarshalState)
	return (gives || takes) && p.form != formWrapper && p.is(faulty)
}

func (e *encoder) wrapper(buf []byte, p *Plan, at place) []byte {
	results := p.value(at).Addr().MethodByName(marshalState).Call(nil)
	if err, _ := results[1].Interface().(error); err != nil {
		e.fail(fmt.Errorf("is a %v, whose MarshalState failed: %w", p.typ, err))
		return buf
	}
	data := p.plain.make(1).first
	p.plain.value(data).Set(results[0])
	return e.whole(buf, p.plain, data)
}

func (d *decoder) wrapper(p *Plan, data []byte, at place) (rest []byte, m *misfit) {
	item, rest := split(data)
	plain := p.plain.make(1).first
	if m := d.whole(p.plain, item, plain); m != nil {
		return nil, m
	}
	results := p.value(at).Addr().MethodByName(unmarshalState).Call([]reflect.Value{p.plain.value(plain)})
	if err, _ := results[0].Interface().(error); err != nil {
		return nil, misfitf("is refused by the UnmarshalState of %v: %w", p.typ, err)
	}
	return rest, nil
}
