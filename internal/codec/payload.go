package codec

import (
	"errors"
	"reflect"

	goccy "github.com/goccy/go-json"
	"github.com/goccy/go-json/jsontext"
	jsonv2 "github.com/goccy/go-json/v2"
)

// Payload is how the values of one Go type travel in messages, as JSON. The JSON
// library does all that it can alone. The type's [Plan] adds the check at start,
// the spellings that JSON lacks, required members and the texts of refusals.
type Payload struct {
	root   *part
	parts  map[reflect.Type]*part // every type that travels in it
	faults []payloadFault

	unsendable error          // the faults that stop it from being written
	unusual    bool           // it has cases or odd keys, which the library would spell wrongly or not at all
	demanding  bool           // it has required members, of which the library knows nothing
	respells   bool           // an earlier release may have spelled it in another way
	swallows   bool           // an old name would be taken for one of the rest, so the payload would seem to fit
	hooked     jsonv2.Options // with which the library offers each value to [Payload.write]
}

// Map keys are sorted, so that a payload replays byte for byte. A member that
// the type lacks is refused, since it is usually a misspelling.
var payloadOptions = jsonv2.JoinOptions(
	jsonv2.Deterministic(true),
	jsonv2.RejectUnknownMembers(true),
	goccy.FormatDurationAsNano(true),
)

// anyCase is slower, so it is for a second try.
var anyCase = jsonv2.JoinOptions(payloadOptions, jsonv2.MatchCaseInsensitiveNames(true))

// Payload returns how the values of a type travel in a game that has these cases.
func (c *Catalog) Payload(t reflect.Type) *Payload {
	if c == nil {
		c = &common
	}
	known, ok := c.payloads.Load(t)
	if !ok {
		pl := inspect(c, t)
		pl.unsendable = pl.Check(Sent)
		pl.hooked = jsonv2.JoinOptions(payloadOptions, jsontext.AllowInvalidUTF8(true), jsonv2.WithMarshalers(jsonv2.MarshalToFunc(pl.write)))
		known, _ = c.payloads.LoadOrStore(t, pl)
	}
	return known.(*Payload)
}

// Flat reports whether copies of a value share no memory that can change.
func (pl *Payload) Flat() bool { return pl.root.flat }

// EncodePayload returns the JSON of a value. P is pl's type, or an any that holds a value of it.
func EncodePayload[P any](pl *Payload, value P) ([]byte, error) {
	if pl.unsendable != nil {
		return nil, pl.unsendable
	}
	if !pl.unusual {
		if data, err := jsonv2.MarshalOf(value, payloadOptions); err == nil {
			return data, nil
		}
	}
	root := reflect.ValueOf(new(value)).Elem()
	if root.Type() != pl.root.typ {
		root = root.Elem()
	}
	return pl.encode(root)
}

// DecodePayload reads JSON into target, whose type is pl's. Empty data means {}.
// It takes old spellings too. With finite set, it refuses NaN and the infinities.
func DecodePayload[P any](pl *Payload, data []byte, target *P, finite bool) error {
	if len(data) == 0 {
		data = []byte("{}")
	}
	if pl.swallows {
		data = respell(pl.root, data)
	}
	before := *target
	if !pl.unusual && !pl.demanding {
		for _, options := range [...]jsonv2.Options{payloadOptions, anyCase} {
			err := jsonv2.UnmarshalOf(data, target, options)
			if err == nil {
				return nil
			}
			if *target = before; !errors.Is(err, jsonv2.ErrUnknownName) { // no other fault depends on letter case
				break
			}
		}
	}
	value := new(before) // so that only this way makes a value escape to the heap
	err := readPayload(pl.root, data, reflect.ValueOf(value).Elem(), "the payload", finite)
	if err != nil && pl.respells {
		*value = before
		err = readPayload(pl.root, respell(pl.root, data), reflect.ValueOf(value).Elem(), "the payload", finite)
	}
	*target = *value
	return err
}
