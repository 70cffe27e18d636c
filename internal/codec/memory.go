package codec

import (
	"bytes"
	"encoding/binary"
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

// mapAt returns the map that a variable of the plan's type holds as its one word.
func (p *Plan) mapAt(m place) reflect.Value {
	var boxed any
	*(*[2]place)(unsafe.Pointer(&boxed)) = [2]place{p.runtimeType(), m}
	return reflect.ValueOf(boxed)
}

// as returns the place as a pointer. A pointer or a map is read as a place.
func as[T any](at place) *T { return (*T)(at.address) }

func (at place) isNil() bool               { return at.address == nil }
func (at place) plus(offset uintptr) place { return place{unsafe.Add(at.address, offset)} }
func (at place) bytes(size uintptr) []byte { return unsafe.Slice(as[byte](at), size) }

func sameMemory(a, b place, size uintptr) bool { return bytes.Equal(a.bytes(size), b.bytes(size)) }

// The runtime's own make, copy and map lookup, which package reflect wraps in checks that
// cost more than the work. Go keeps them for this use: see go.dev/issue/67401.
//
//go:linkname newArray reflect.unsafe_NewArray
func newArray(t place, n int) place

//go:linkname copyArray reflect.typedslicecopy
func copyArray(t place, to, from slice) int

// mapValue returns where a map keeps the value for a key, or nil.
//
//go:linkname mapValue reflect.mapaccess
func mapValue(t, m, key place) place

// runtimeType returns what those three know the plan's type by.
func (p *Plan) runtimeType() place { return (*[2]place)(unsafe.Pointer(&p.typ))[1] }

// make returns n new zero values.
func (p *Plan) make(n int) slice { return slice{newArray(p.runtimeType(), n), n, n} }

// shallowCopy returns shallow copies of some values, in new memory.
func (p *Plan) shallowCopy(values slice) slice {
	clones := p.make(values.len)
	p.assign(clones, values)
	return clones
}

// assign is the built-in copy.
func (p *Plan) assign(to, from slice) { copyArray(p.runtimeType(), to, from) }

// follow returns what the pointer at a place points to, which is a new value of
// the plan's type if the pointer was nil.
func (p *Plan) follow(pointer place) place {
	if as[place](pointer).isNil() {
		*as[place](pointer) = p.make(1).first
	}
	return *as[place](pointer)
}

// in returns the place of the value in an interface that holds this case. It
// may be shared with other interfaces, so it must not be written to.
func (c *variant) in(at place) place {
	word := at.plus(unsafe.Sizeof(at))
	if c.direct {
		return word
	}
	return *as[place](word)
}

// tabOf returns the first word of an interface that holds a value of a type. It is the same for all such values, and for no other.
func tabOf(iface, held reflect.Type) place {
	v := reflect.New(iface)
	v.Elem().Set(reflect.Zero(held))
	return *(*place)(v.UnsafePointer())
}

// isDirect reports whether values of a type lie in an interface itself.
func isDirect(t reflect.Type) bool {
	zero := reflect.Zero(t).Interface()
	return (*[2]place)(unsafe.Pointer(&zero))[1].isNil()
}

// placeOf returns where some bytes start, for reading numbers that were copied there.
func placeOf(memory []byte) place { return place{unsafe.Pointer(unsafe.SliceData(memory))} }

func (at place) number() uintptr { return uintptr(at.address) }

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

// signed reads an integer of any size, and extends its sign.
func (at place) signed(size uintptr) int64 { return extendSign(at.load(size), size) }

func extendSign(n uint64, size uintptr) int64 { return int64(n<<(64-8*size)) >> (64 - 8*size) }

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

// gather fills to with bytes that lie stride apart.
func gather(to []byte, first place, stride uintptr) {
	at := func(i uintptr) uint32 { return uint32(*as[byte](first.plus(i * stride))) }
	for ; len(to) > 4; to, first = to[4:], first.plus(4*stride) {
		binary.LittleEndian.PutUint32(to, at(0)|at(1)<<8|at(2)<<16|at(3)<<24)
	}
	for i := range to {
		to[i] = byte(at(uintptr(i)))
	}
}

// scatter is the reverse of gather.
func scatter(first place, stride uintptr, from []byte) {
	for ; len(from) > 4; from, first = from[4:], first.plus(4*stride) {
		*as[byte](first), *as[byte](first.plus(stride)) = from[0], from[1]
		*as[byte](first.plus(2 * stride)), *as[byte](first.plus(3 * stride)) = from[2], from[3]
	}
	for i, b := range from {
		*as[byte](first.plus(uintptr(i) * stride)) = b
	}
}
