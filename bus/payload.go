package bus

import (
	"encoding/json"

	goccy "github.com/goccy/go-json"
	"github.com/goccy/go-json/jsontext"
	jsonv2 "github.com/goccy/go-json/v2"
)

// None is the payload of a message that says nothing but its topic.
type None struct{}

// Map keys are sorted, so that a payload replays byte for byte. A member that
// the type lacks is refused, since it is usually a misspelling.
var payloadOptions = jsonv2.JoinOptions(
	jsonv2.Deterministic(true),
	jsonv2.RejectUnknownMembers(true),
	goccy.FormatDurationAsNano(true),
)

// These options are slower, so they are for a second try.
var (
	invalidText = jsonv2.JoinOptions(payloadOptions, jsontext.AllowInvalidUTF8(true))
	anyCase     = jsonv2.JoinOptions(payloadOptions, jsonv2.MatchCaseInsensitiveNames(true))
)

// Encode returns the JSON of a payload.
func Encode[P any](payload P) ([]byte, error) {
	data, err := jsonv2.MarshalOf(payload, payloadOptions)
	if err != nil {
		data, err = jsonv2.MarshalOf(payload, invalidText)
	}
	if err != nil {
		return nil, ErrBadPayload.Withf("%v", err)
	}
	if len(data) > MaxPayload {
		return nil, tooLarge(data)
	}
	return data, nil
}

// Decode reads a payload into target, matching names in any letter case. Empty data means {}.
func Decode[P any](data []byte, target *P) error {
	switch {
	case len(data) == 0:
		data = []byte("{}")
	case len(data) > MaxPayload:
		return tooLarge(data)
	}
	before := *target
	if jsonv2.UnmarshalOf(data, target, payloadOptions) == nil {
		return nil
	}
	*target = before
	if err := jsonv2.UnmarshalOf(data, target, anyCase); err != nil {
		return ErrBadPayload.Withf("%v", err)
	}
	return nil
}

func tooLarge(data []byte) error {
	return ErrTooLarge.Withf("the payload has %d bytes, and the limit is %d", len(data), MaxPayload)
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
