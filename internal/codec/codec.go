// Package codec turns Go values into state, which is deterministic CBOR, and
// back. It also works on state without a Go type: as JSON, by path, and as a
// list of differences.
//
// Each Go type is walked once, into a [Plan]. Checking, encoding, decoding,
// copying, comparing and undoing all follow that plan. What is rare, such as a
// type with its own marshaler, the plan hands to fxamacker/cbor. docs/formats.md
// describes the bytes.
package codec

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"reflect"
	"sync"

	"github.com/fxamacker/cbor/v2"
)

// MaxDepth is how deeply structs, maps and slices may nest in one state.
const MaxDepth = 1000

var errTooDeep = fmt.Errorf("the value nests more than %d deep, or has a slice that holds itself: use pointers, which may form chains and cycles", MaxDepth)

// The tags that state has beside the standard ones.
const (
	refPrefix     = "\xd9\xce\x41" // a path to where a shared value is stored
	pointerPrefix = "\xd9\xce\x42" // a pointer to what would be taken for nil, or for a path
	tablePrefix   = "\xd9\xce\x43" // a packed list
	legendPrefix  = "\xd9\xce\x44" // a column of one, whose items are few
	idsPrefix     = "\xd9\xce\x45" // a column of SaveIDs
)

func hasPrefix(data []byte, prefix string) bool {
	return len(data) >= len(prefix) && string(data[:len(prefix)]) == prefix
}

// Equal values give equal bytes on every CPU: keys are sorted, and a NaN loses
// its sign and payload, which processors do not agree on.
var encoding = must(cbor.EncOptions{
	Sort:          cbor.SortBytewiseLexical,
	ShortestFloat: cbor.ShortestFloat16,
	NaNConvert:    cbor.NaNConvert7e00,
	InfConvert:    cbor.InfConvertFloat16,
	Time:          cbor.TimeRFC3339Nano,
	IndefLength:   cbor.IndefLengthForbidden,
	NilContainers: cbor.NilContainerAsNull,
}.EncMode())

// The decoder takes all that the encoder writes. It checks every count against
// the bytes present before it allocates, so counts need no limit of their own.
var decoding = must(cbor.DecOptions{
	MaxNestedLevels:   MaxDepth,
	MaxArrayElements:  math.MaxInt32,
	MaxMapPairs:       math.MaxInt32,
	IndefLength:       cbor.IndefLengthForbidden,
	UTF8:              cbor.UTF8DecodeInvalid,
	FieldNameMatching: cbor.FieldNameMatchingCaseSensitive,
	ExtraReturnErrors: cbor.ExtraDecErrorUnknownField,
}.DecMode())

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var scratch = sync.Pool{New: func() any { return new([]byte) }}

// Encode returns the CBOR of the library's own data, which is simple: the value
// behind each pointer is written where the pointer stands, and no list is packed.
func Encode(v any) ([]byte, error) { return common.encode(encoder{simple: true}, v) }

// Encode returns the state of a game's value, or of what it points to.
func (c *Catalog) Encode(v any) ([]byte, error) { return c.encode(encoder{}, v) }

func (c *Catalog) encode(e encoder, v any) ([]byte, error) {
	buf := scratch.Get().(*[]byte)
	defer scratch.Put(buf)
	p, at := c.unbox(v)
	data, err := e.appendChecked((*buf)[:0], p, at)
	if *buf = data; err != nil {
		return nil, err
	}
	return bytes.Clone(data), nil
}

// EncodeFormat1 returns the state of a value as logs of format 1 have it, so that a replay can be compared with one.
func (c *Catalog) EncodeFormat1(v any) ([]byte, error) {
	if p, _ := c.unbox(v); p.is(boxed | wrapped) { // no such log can have it
		return c.Encode(v)
	}
	if _, err := c.encode(encoder{simple: true}, v); err != nil { // the library would not survive a cycle
		return nil, err
	}
	return encoding.Marshal(v)
}

// Decode is [Catalog.Decode] with no cases.
func Decode(data []byte, target any) error { return common.Decode(data, target) }

// Decode reads data into what target points to, which should be a zero value.
// Stored data that the type has no room for, such as a field that it no longer
// has, is an error that names the field. The result shares no memory with data.
func (c *Catalog) Decode(data []byte, target any) error {
	v := reflect.ValueOf(target)
	if v.Kind() != reflect.Pointer || v.IsNil() {
		return fmt.Errorf("cannot decode into %T: want a pointer that is not nil", target)
	}
	return c.For(v.Type().Elem()).Decode(data, target, nil)
}

// unbox returns the plan and the place of what an interface holds or points to.
func (c *Catalog) unbox(value any) (*Plan, place) {
	if value == nil {
		value = (*bool)(nil) // any nil pointer is stored as null
	}
	v := reflect.ValueOf(value)
	if v.Kind() != reflect.Pointer || v.IsNil() {
		v = reflect.New(v.Type())
		v.Elem().Set(reflect.ValueOf(value))
	}
	return c.For(v.Type().Elem()), place{v.UnsafePointer()}
}

// Valid returns an error unless data is exactly one CBOR value within [MaxDepth].
func Valid(data []byte) error {
	err := decoding.Wellformed(data)
	if err == nil {
		err = checkLengths(data)
	}
	if err == nil {
		return nil
	}
	if _, deep := errors.AsType[*cbor.MaxNestedLevelError](err); deep {
		return errTooDeep
	}
	return fmt.Errorf("the state is not valid CBOR: %w", err)
}
