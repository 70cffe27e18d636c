package state

import (
	"bytes"

	"github.com/fxamacker/cbor/v2"
)

var encoding, _ = cbor.EncOptions{Sort: cbor.SortBytewiseLexical, ShortestFloat: cbor.ShortestFloat16, Time: cbor.TimeRFC3339Nano}.UserBufferEncMode()
var decoding, _ = cbor.DecOptions{ExtraReturnErrors: cbor.ExtraDecErrorUnknownField}.DecMode()

// Encode returns the deterministic CBOR of v.
func Encode(v any) ([]byte, error) { return encoding.Marshal(v) }

// EncodeTo appends the CBOR of v to buf.
func EncodeTo(buf *bytes.Buffer, v any) error { return encoding.MarshalToBuffer(v, buf) }

// Decode reads data into what target points to.
func Decode(data []byte, target any) error { return decoding.Unmarshal(data, target) }
