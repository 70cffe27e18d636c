// Package codec turns Go values into state, which is deterministic CBOR, and
// back. It also works on state without a Go type: as JSON, by path, and as a
// list of differences.
package codec

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"reflect"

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
}.UserBufferEncMode())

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

// Encode returns the deterministic CBOR of v. Package state lists what does not
// come back from [Decode] exactly as it was.
func Encode(v any) ([]byte, error) {
	unbounded, err := checkDepth(v)
	if err != nil {
		return nil, err
	}
	data, err := encoding.Marshal(v)
	if err == nil && unbounded {
		err = Valid(data)
	}
	if err != nil {
		return nil, err
	}
	return data, nil
}

// EncodeTo appends what [Encode] returns to buf. On an error it appends nothing.
func EncodeTo(buf *bytes.Buffer, v any) error {
	unbounded, err := checkDepth(v)
	if err != nil {
		return err
	}
	start := buf.Len()
	if err = encoding.MarshalToBuffer(v, buf); err == nil && unbounded {
		err = Valid(buf.Bytes()[start:])
	}
	if err != nil {
		buf.Truncate(start)
	}
	return err
}

// checkDepth refuses a value that would overflow the encoder's stack. It
// reports whether v's type lets it nest without bound; few types do.
func checkDepth(v any) (unbounded bool, err error) {
	if v == nil {
		return false, nil
	}
	s := shapeOf(reflect.TypeOf(v))
	// A level of CBOR takes up to three steps: interface, pointer, struct.
	if s.unbounded && !s.within(reflect.ValueOf(v), 3*(MaxDepth+1)) {
		return true, errTooDeep
	}
	return s.unbounded, nil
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

// Decode reads data into what target points to, which should be a zero value.
// Stored data that the type has no room for, such as a field that it no longer
// has, is an error that names the field. The result shares no memory with data.
func Decode(data []byte, target any) error {
	err := decoding.Unmarshal(data, target)
	t := reflect.TypeOf(target)
	if t == nil || t.Kind() != reflect.Pointer {
		return err
	}
	s := shapeOf(t)
	if err == nil && !s.hasArray {
		return nil
	}
	if err != nil {
		if invalid := Valid(data); invalid != nil {
			return invalid
		}
	}
	if _, misfit := s.fit(data, err != nil); misfit != nil {
		return misfit
	}
	return err
}

// DecodeWithDefaults is [Decode] for a struct whose absent top-level fields
// take their values from defaults, a struct of the same type or a pointer to
// one. A stored field is never merged with its default, and the result shares
// no memory with defaults. See also [CheckDefaults].
func DecodeWithDefaults(data []byte, target, defaults any) error {
	if err := Decode(data, target); err != nil || defaults == nil || majorOf(data) != majorMap {
		return err
	}
	s := shapeOf(reflect.TypeOf(target)).pointee()
	stored, _ := readHead(data)
	if s.opaque || stored.arg == uint64(len(s.fields)) {
		return nil
	}
	encoded, err := Encode(defaults)
	if err != nil {
		return fmt.Errorf("the defaults: %w", err)
	}
	if majorOf(encoded) != majorMap {
		return nil
	}
	var absent []entry
	for _, e := range entriesOf(encoded) {
		if f := s.field(e.key); f != nil && !f.omitted && lookup(data, e.key) == nil {
			absent = append(absent, e)
		}
	}
	return Decode(appendMap(nil, absent), target)
}

// CheckDefaults refuses a default for a field tagged omitempty or omitzero.
// Such a field is absent whenever it is zero, so it never takes a default.
func CheckDefaults(defaults any) error {
	encoded, err := Encode(defaults)
	if err != nil || majorOf(encoded) != majorMap {
		return err
	}
	s := shapeOf(reflect.TypeOf(defaults)).pointee()
	for _, f := range s.fields {
		if f.omitted && lookup(encoded, f.key) != nil {
			return fmt.Errorf("%v.%s has a default, but its tag leaves a zero out of saves: remove omitempty or omitzero", s.typ, f.goName)
		}
	}
	return nil
}
