package codec

import (
	"bytes"
	"reflect"
	"slices"
)

// Append appends the state of value to buf. On an error it returns buf as it was.
func (p *Plan) Append(buf []byte, value any) ([]byte, error) {
	return p.appendChecked(buf, p.target(value))
}

func (p *Plan) appendChecked(buf []byte, at place) ([]byte, error) {
	e := encoder{buf: buf}
	if e.value(p, at); e.err == nil && p.is(unbounded) {
		e.err = Valid(e.buf[len(buf):])
	}
	if e.err != nil {
		return buf, e.err
	}
	return e.buf, nil
}

// unbox returns the plan and the place of what an interface holds or points to.
func unbox(value any) (*Plan, place) {
	if value == nil {
		value = (*bool)(nil) // any nil pointer is stored as null
	}
	v := reflect.ValueOf(value)
	if v.Kind() != reflect.Pointer || v.IsNil() {
		v = reflect.New(v.Type())
		v.Elem().Set(reflect.ValueOf(value))
	}
	return For(v.Type().Elem()), place{v.UnsafePointer()}
}

// encoder appends values to buf, whose content means nothing once err is set.
type encoder struct {
	buf  []byte
	err  error
	open []visit // the values of unbounded types that it is inside, outermost first
}

type visit struct {
	plan *Plan
	at   place
}

func (e *encoder) value(p *Plan, at place) {
	switch p.form {
	case formBool:
		e.buf = append(e.buf, cborFalse+*as[byte](at))
	case formInt:
		unused := 64 - 8*p.size
		e.buf = appendInt(e.buf, int64(at.load(p.size)<<unused)>>unused)
	case formUint:
		e.buf = appendHead(e.buf, majorUint, at.load(p.size))
	case formFloat:
		e.buf = appendFloat(e.buf, at.float(p.size))
	case formString:
		e.buf = appendString(e.buf, majorText, *as[string](at))
	case formID:
		e.buf = append(append(e.buf, IDPrefix...), as[[16]byte](at)[:]...)
	case formForeign:
		data, err := encoding.Marshal(p.pointer(at))
		if e.buf = append(e.buf, data...); e.err == nil {
			e.err = err
		}
	default:
		e.container(p, at)
	}
}

// container encodes a value that holds others, unless it is endless. One that
// refers to itself soon repeats the visit halfway up, long before the output
// fills memory. The limit, at three visits to a level of CBOR, protects the stack.
func (e *encoder) container(p *Plan, at place) {
	depth := len(e.open)
	if p.is(unbounded) {
		e.open = append(e.open, visit{p, at})
		if depth > 0 && e.open[depth] == e.open[(depth-1)/2] || depth >= 3*(MaxDepth+1) {
			e.err = errTooDeep
		}
	}
	switch {
	case e.err != nil:
	case p.form == formStruct:
		e.fields(p, at)
	case p.form == formInterface:
		e.value(unbox(p.value(at).Interface()))
	case p.isNil(at):
		e.buf = append(e.buf, cborNull)
	case p.form == formPointer:
		e.value(p.elem, *as[place](at))
	case p.form == formMap:
		e.pairs(p, at)
	default:
		e.items(p, at)
	}
	e.open = e.open[:depth]
}

func (e *encoder) items(p *Plan, at place) {
	first, n := p.items(at)
	if p.ofBytes {
		e.buf = appendString(e.buf, majorBytes, first.bytes(n))
		return
	}
	e.buf = appendHead(e.buf, majorArray, uint64(n))
	for i := range n {
		e.value(p.elem, first.plus(i*p.elem.size))
	}
}

func (e *encoder) fields(p *Plan, at place) {
	major, start, count := majorMap, len(e.buf), len(p.fields)
	if p.toArray {
		major = majorArray
	}
	e.buf = appendHead(e.buf, major, uint64(count))
	body := len(e.buf)
	for i := range p.fields {
		f := &p.fields[i]
		switch at := f.in(at); {
		case p.toArray && at.isNil():
			e.buf = append(e.buf, cborNull)
		case p.toArray:
			e.value(f.plan, at)
		case at.isNil() || f.optional() && f.omitted(at):
			count--
		default:
			e.buf = append(e.buf, f.key...)
			e.value(f.plan, at)
		}
	}
	if count < len(p.fields) {
		e.buf = slices.Replace(e.buf, start, body, appendHead(make([]byte, 0, 9), major, uint64(count))...)
	}
}

// pairs writes the pairs of a map as they come, and then puts them in order. No
// key is the start of another, so sorting whole pairs sorts by key.
func (e *encoder) pairs(p *Plan, at place) {
	type span struct{ from, to int }
	m := p.value(at)
	e.buf = appendHead(e.buf, majorMap, uint64(m.Len()))
	start, spans := len(e.buf), slices.Grow(make([]span, 0, 16), m.Len())
	for key, value := range p.pairs(m) {
		from := len(e.buf)
		e.value(p.key, key)
		e.value(p.elem, value)
		spans = append(spans, span{from, len(e.buf)})
	}
	unsorted := e.buf
	slices.SortFunc(spans, func(a, b span) int { return bytes.Compare(unsorted[a.from:a.to], unsorted[b.from:b.to]) })
	for _, s := range spans {
		e.buf = append(e.buf, unsorted[s.from:s.to]...)
	}
	e.buf = append(e.buf[:start], e.buf[len(unsorted):]...)
}
