package codec

import (
	"bytes"
	"fmt"
	"reflect"
	"unsafe"
)

// place is the address of a value, whose type the holder knows from a plan.
// This is the only file that uses package unsafe.
type place struct{ address unsafe.Pointer }

// slice is the layout of every Go slice.
type slice struct {
	first    place
	len, cap int
}

// target returns what pointer points to. Every place derives from one that was
// checked here, so a plan never reads memory as the wrong type.
func (p *Plan) target(pointer any) place {
	v := reflect.ValueOf(pointer)
	if v.Kind() != reflect.Pointer || v.IsNil() || v.Type().Elem() != p.typ {
		panic(fmt.Sprintf("codec: want a pointer to a %v, found %T or nil", p.typ, pointer))
	}
	return place{v.UnsafePointer()}
}

// pointer is the reverse of target. It sets the second word of an interface,
// since reflect.NewAt looks the pointer type up on every call.
func (p *Plan) pointer(at place) any {
	pointer := p.nilPointer
	(*[2]place)(unsafe.Pointer(&pointer))[1] = at
	return pointer
}

func (p *Plan) value(at place) reflect.Value { return reflect.ValueOf(p.pointer(at)).Elem() }

// placeOf returns the place of an addressable value.
func placeOf(v reflect.Value) place { return place{unsafe.Pointer(v.UnsafeAddr())} }

// as returns the place as a pointer. A pointer or a map is read as a place.
func as[T any](at place) *T { return (*T)(at.address) }

func (at place) isNil() bool               { return at.address == nil }
func (at place) plus(offset uintptr) place { return place{unsafe.Add(at.address, offset)} }
func (at place) bytes(size uintptr) []byte { return unsafe.Slice(as[byte](at), size) }

func sameMemory(a, b place, size uintptr) bool { return bytes.Equal(a.bytes(size), b.bytes(size)) }

// follow returns what the pointer at a place points to, which is a new t if the
// pointer was nil.
func (at place) follow(t reflect.Type) place {
	pointer := as[place](at)
	if pointer.isNil() {
		pointer.address = reflect.New(t).UnsafePointer()
	}
	return *pointer
}

// makeSlice puts a new slice of n zero items at a place, with no spare capacity.
func (p *Plan) makeSlice(at place, n int) {
	s := as[slice](at)
	*s = slice{first: place{unsafe.Pointer(new(struct{}))}} // empty, but not nil
	p.value(at).Grow(n)
	s.len, s.cap = n, n
}

// load reads an integer of any size, without extending its sign.
func (at place) load(size uintptr) uint64 {
	switch size {
	case 1:
		return uint64(*as[uint8](at))
	case 2:
		return uint64(*as[uint16](at))
	case 4:
		return uint64(*as[uint32](at))
	}
	return *as[uint64](at)
}

// store writes the low bytes of n as an integer of any size.
func (at place) store(size uintptr, n uint64) {
	switch size {
	case 1:
		*as[uint8](at) = uint8(n)
	case 2:
		*as[uint16](at) = uint16(n)
	case 4:
		*as[uint32](at) = uint32(n)
	default:
		*as[uint64](at) = n
	}
}

// float reads a float of either size.
func (at place) float(size uintptr) float64 {
	if size == 4 {
		return float64(*as[float32](at))
	}
	return *as[float64](at)
}
