package codec

import (
	"bytes"
	"reflect"
	"sync"
)

// Plan is how the values of one Go type are encoded, decoded, copied and
// compared. Its methods take pointers to that type.
type Plan struct {
	typ      reflect.Type
	copyable bool
	detach   detacher
}

var plans sync.Map // reflect.Type to *Plan

// For returns the plan for a type. It is cached, and safe for concurrent use.
func For(t reflect.Type) *Plan {
	if p, known := plans.Load(t); known {
		return p.(*Plan)
	}
	s := shapeOf(t)
	p := &Plan{typ: t, copyable: !s.unbounded && s.copyable()}
	if p.copyable {
		p.detach = s.detacher()
	}
	plans.Store(t, p)
	return p
}

// Append appends the state of value to buf. On an error it returns buf as it was.
func (p *Plan) Append(buf []byte, value any) ([]byte, error) {
	out := bytes.NewBuffer(buf)
	if err := EncodeTo(out, value); err != nil {
		return buf, err
	}
	return out.Bytes(), nil
}

// Decode is [Decode] for a target of the plan's type.
func (p *Plan) Decode(data []byte, target any) error { return Decode(data, target) }

// Copyable reports whether Copy and Equal may be called.
func (p *Plan) Copyable() bool { return p.copyable }

// Copy returns a value that shares no saved memory with value.
func (p *Plan) Copy(value any) any {
	clone, original := reflect.New(p.typ), reflect.ValueOf(value).Elem()
	if clone.Elem().Set(original); p.detach != nil {
		p.detach(clone.Elem(), original)
	}
	return clone.Interface()
}

// Equal reports whether two values encode to the same bytes.
func (p *Plan) Equal(a, b any) bool {
	first, _ := Encode(a)
	second, _ := Encode(b)
	return bytes.Equal(first, second)
}
