package codec

import (
	goccy "github.com/goccy/go-json"
	"github.com/goccy/go-json/jsontext"
	jsonv2 "github.com/goccy/go-json/v2"
)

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

// EncodePayload returns the JSON of a payload.
func EncodePayload[P any](payload P) ([]byte, error) {
	data, err := jsonv2.MarshalOf(payload, payloadOptions)
	if err != nil {
		data, err = jsonv2.MarshalOf(payload, invalidText)
	}
	return data, err
}

// DecodePayload reads a payload into target, matching names in any letter case. Empty data means {}.
func DecodePayload[P any](data []byte, target *P) error {
	if len(data) == 0 {
		data = []byte("{}")
	}
	before := *target
	if jsonv2.UnmarshalOf(data, target, payloadOptions) == nil {
		return nil
	}
	*target = before
	return jsonv2.UnmarshalOf(data, target, anyCase)
}
