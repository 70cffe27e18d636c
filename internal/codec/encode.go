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
	var e encoder
	out := e.value(buf, p, at)
	if e.err == nil && p.is(unbounded) {
		e.err = Valid(out[len(buf):])
	}
	if e.err != nil {
		return buf, e.err
	}
	return out, nil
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

// encoder appends values to a buffer, whose content means nothing once err is set.
// The buffer is passed along, since each store to a field would involve the garbage collector.
type encoder struct {
	err  error
	open []visit // the values of unbounded types that it is inside, outermost first
}

type visit struct {
	plan *Plan
	at   place
}

func (e *encoder) value(buf []byte, p *Plan, at place) []byte {
	switch p.form {
	case formBool:
		buf = append(buf, cborFalse+*as[byte](at))
	case formInt:
		unused := 64 - 8*p.size
		buf = appendInt(buf, int64(at.load(p.size)<<unused)>>unused)
	case formUint:
		buf = appendHead(buf, majorUint, at.load(p.size))
	case formFloat:
		buf = appendFloat(buf, at.float(p.size))
	case formString:
		buf = appendString(buf, majorText, *as[string](at))
	case formID:
		buf = append(append(buf, IDPrefix...), as[[16]byte](at)[:]...)
	case formForeign:
		data, err := encoding.Marshal(p.pointer(at))
		if buf = append(buf, data...); e.err == nil {
			e.err = err
		}
	default:
		buf = e.container(buf, p, at)
	}
	return buf
}

// container encodes a value that holds others, unless it is endless. One that
// refers to itself soon repeats the visit halfway up, long before the output
// fills memory. The limit, at three visits to a level of CBOR, protects the stack.
func (e *encoder) container(buf []byte, p *Plan, at place) []byte {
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
		buf = e.fields(buf, p, at)
	case p.form == formInterface:
		plan, inside := unbox(p.value(at).Interface())
		buf = e.value(buf, plan, inside)
	case p.isNil(at):
		buf = append(buf, cborNull)
	case p.form == formPointer:
		buf = e.value(buf, p.elem, *as[place](at))
	case p.form == formMap:
		buf = e.pairs(buf, p, at)
	default:
		buf = e.items(buf, p, at)
	}
	e.open = e.open[:depth]
	return buf
}

func (e *encoder) items(buf []byte, p *Plan, at place) []byte {
	first, n := p.items(at)
	if p.ofBytes {
		return appendString(buf, majorBytes, first.bytes(n))
	}
	buf = appendHead(buf, majorArray, uint64(n))
	for i := range n {
		buf = e.value(buf, p.elem, first.plus(i*p.elem.size))
	}
	return buf
}

func (e *encoder) fields(buf []byte, p *Plan, at place) []byte {
	major, start, count := majorMap, len(buf), len(p.fields)
	if p.toArray {
		major = majorArray
	}
	buf = appendHead(buf, major, uint64(count))
	body := len(buf)
	for i := range p.fields {
		f := &p.fields[i]
		switch at := f.in(at); {
		case p.toArray && at.isNil():
			buf = append(buf, cborNull)
		case p.toArray:
			buf = e.value(buf, f.plan, at)
		case at.isNil() || f.optional() && f.omitted(at):
			count--
		default:
			buf = e.value(append(buf, f.key...), f.plan, at)
		}
	}
	if count < len(p.fields) {
		buf = slices.Replace(buf, start, body, appendHead(make([]byte, 0, 9), major, uint64(count))...)
	}
	return buf
}

// pairs writes the pairs of a map as they come, and then puts them in order. No
// key is the start of another, so sorting whole pairs sorts by key.
func (e *encoder) pairs(buf []byte, p *Plan, at place) []byte {
	type span struct{ from, to int }
	m := p.value(at)
	buf = appendHead(buf, majorMap, uint64(m.Len()))
	start, spans := len(buf), slices.Grow(make([]span, 0, 16), m.Len())
	for key, value := range p.pairs(m) {
		from := len(buf)
		buf = e.value(buf, p.key, key)
		buf = e.value(buf, p.elem, value)
		spans = append(spans, span{from, len(buf)})
	}
	unsorted := buf
	slices.SortFunc(spans, func(a, b span) int { return bytes.Compare(unsorted[a.from:a.to], unsorted[b.from:b.to]) })
	for _, s := range spans {
		buf = append(buf, unsorted[s.from:s.to]...)
	}
	return append(buf[:start], buf[len(unsorted):]...)
}
