// Package codec turns Go values into state, which is deterministic CBOR, and
// back. It also works on state without a Go type: as JSON, by path, and as a
// list of differences.
//
// Each Go type is walked once, into a [Plan]. Checking, encoding, decoding,
// copying and comparing all follow that plan. What is rare, such as a time.Time
// or a type with its own marshaler, the plan hands to fxamacker/cbor, and the
// bytes are always those that this library would write with the options below.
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

var errTooDeep = fmt.Errorf("the value nests more than %d deep, or refers to itself: use a slice, or an index in place of a pointer", MaxDepth)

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

// Encode returns the deterministic CBOR of v. Package state lists what does not
// come back from [Decode] exactly as it was.
func Encode(v any) ([]byte, error) {
	buf := scratch.Get().(*[]byte)
	defer scratch.Put(buf)
	p, at := unbox(v)
	data, err := p.appendChecked((*buf)[:0], at)
	if *buf = data; err != nil {
		return nil, err
	}
	return bytes.Clone(data), nil
}

// Decode reads data into what target points to, which should be a zero value.
// Stored data that the type has no room for, such as a field that it no longer
// has, is an error that names the field. The result shares no memory with data.
func Decode(data []byte, target any) error {
	v := reflect.ValueOf(target)
	if v.Kind() != reflect.Pointer || v.IsNil() {
		return fmt.Errorf("cannot decode into %T: want a pointer that is not nil", target)
	}
	return For(v.Type().Elem()).Decode(data, target)
}

// Valid returns an error unless data is exactly one CBOR value within [MaxDepth].
func Valid(data []byte) error {
	err := decoding.Wellformed(data)
	if err == nil {
		return nil
	}
	if _, deep := errors.AsType[*cbor.MaxNestedLevelError](err); deep {
		return errTooDeep
	}
	return fmt.Errorf("the state is not valid CBOR: %w", err)
}
