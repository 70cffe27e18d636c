package bus

import (
	"encoding/json"
	"reflect"

	"github.com/reprise/reprise/internal/codec"
)

// None is the payload of a message that says nothing but its topic.
type None struct{}

// Encode returns the JSON of a payload, which may take up to [MaxPayload] bytes.
func Encode[P any](payload P) ([]byte, error) {
	var cases *codec.Catalog // none are known
	return sendable(codec.EncodeTyped(cases.Payload(reflect.TypeFor[P]()), &payload))
}

func sendable(data []byte, err error) ([]byte, error) {
	if err != nil {
		return nil, ErrBadPayload.Withf("%v", err)
	}
	if len(data) > MaxPayload {
		return nil, ErrTooLarge.Withf("the payload has %d bytes, and the limit is %d", len(data), MaxPayload)
	}
	return data, nil
}

// Decode reads a payload or an answer into target, matching names in any letter case. Empty data means {}.
func Decode[P any](data []byte, target *P) error { return decodeInto(nil, data, target) }

func decodeInto[P any](cases *codec.Catalog, data []byte, target *P) error {
	return asBadPayload(codec.DecodePayload(cases.Payload(reflect.TypeFor[P]()), data, target, false))
}

func asBadPayload(err error) error {
	if err != nil {
		return ErrBadPayload.Withf("%v", err)
	}
	return nil
}

// Params is an open bag of values, for a payload whose fields are not known
// in one place. Read and write it through a [Key].
type Params map[string]json.RawMessage

// Key names a value of type T in [Params].
type Key[T any] string

// Get returns the value under k. It is an error if there is none, or if it is not a T.
func (k Key[T]) Get(params Params) (T, error) {
	var value T
	data, ok := params[string(k)]
	if !ok {
		return value, ErrBadPayload.Withf("param %q is missing", string(k))
	}
	if err := Decode(data, &value); err != nil {
		return value, ErrBadPayload.Withf("param %q: %v", string(k), err)
	}
	return value, nil
}

// Set stores value under k.
func (k Key[T]) Set(params Params, value T) error {
	data, err := Encode(value)
	if err == nil {
		params[string(k)] = data
	}
	return err
}
