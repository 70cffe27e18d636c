package state

import "github.com/reprise/reprise/internal/codec"

// Cases lists the types that an interface may hold. Make one with [CasesOf].
type Cases = codec.Cases

// CasesOf names the types that the interface I may hold, by a value of each:
//
//	state.CasesOf(map[string]Item{"sword": &Sword{}, "bread": Bread{}})
//
// Saves and payloads know a case by its name, as {"sword": {...}}, so keep the
// name when you rename the type. Sword and *Sword are different types: list the
// one that your code puts into the interface. Give the result to the game, or to
// a module, in its Cases.
func CasesOf[I any](examples map[string]I) Cases { return codec.CasesOf(examples) }

// Encode returns the deterministic CBOR of v. If a component could hold v,
// [Decode] gives the value back, except that:
//   - every NaN is the same NaN;
//   - a time.Time has no monotonic reading;
//   - slices that shared an array each have their own;
//   - a field tagged omitempty comes back zero if it was empty.
func Encode(v any, cases ...Cases) ([]byte, error) {
	types, err := codec.NewCatalog(cases...)
	if err != nil {
		return nil, err
	}
	return types.Encode(v)
}

// Decode reads data into what target points to, which should be a zero value.
// Stored data that the type has no room for, such as a field that it no longer
// has, is an error that names the field. The result shares no memory with data.
func Decode(data []byte, target any, cases ...Cases) error {
	types, err := codec.NewCatalog(cases...)
	if err != nil {
		return err
	}
	return types.Decode(data, target)
}

// ToJSON shows state as JSON, from which the tools can make the same state again.
// A SaveID is a GUID, and a float always has a point or an exponent. What JSON
// has no word for is an object of one key:
//
//	{"$float": "NaN"}           also "Inf" and "-Inf"
//	{"$bytes": "AQID"}          a []byte, in base64
//	{"$text": "/w=="}           a string that is not UTF-8, in base64
//	{"$string": "6f1c2a9e-..."} a string that would be taken for a SaveID
//	{"$map": [[KEY, VALUE]]}    a map whose keys are not all names or SaveIDs
//	{"$ref": ".Bag[0]"}         a pointer or map whose value is stored at that path
//	{"$pointer": null}          a pointer to something that is itself nil
//	{"$number": "1.50"}         a client's number, digit for digit
//	{"$cbor": "c24101"}         anything else, in hex
func ToJSON(data []byte) ([]byte, error) { return codec.ToJSON(data) }
