package state

import "github.com/reprise/reprise/internal/codec"

// Encode returns the deterministic CBOR of v. If a component could hold v,
// [Decode] gives the value back, except that:
//   - every NaN is the same NaN;
//   - a time.Time keeps its offset in minutes, but not its zone's name;
//   - pointers to one value come back as pointers to copies;
//   - a pointer to nil or to the zero time comes back nil;
//   - a field tagged omitempty comes back zero if it was empty.
func Encode(v any) ([]byte, error) { return codec.Encode(v) }

// Decode reads data into what target points to, which should be a zero value.
// Stored data that the type has no room for, such as a field that it no longer
// has, is an error that names the field. The result shares no memory with data.
func Decode(data []byte, target any) error { return codec.Decode(data, target) }

// ToJSON shows state as JSON, from which the tools can make the same bytes again.
// A SaveID is a GUID, and a float always has a point or an exponent. What JSON
// has no word for is an object of one key:
//
//	{"$float": "NaN"}           also "Inf" and "-Inf"
//	{"$bytes": "AQID"}          a []byte, in base64
//	{"$text": "/w=="}           a string that is not UTF-8, in base64
//	{"$string": "6f1c2a9e-..."} a string that would be taken for a SaveID
//	{"$map": [[KEY, VALUE]]}    a map whose keys are not all names or SaveIDs
//	{"$number": "1.50"}         a client's number, digit for digit
//	{"$cbor": "c24101"}         anything else, in hex
func ToJSON(data []byte) ([]byte, error) { return codec.ToJSON(data) }
