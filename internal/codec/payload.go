package codec

import (
	"errors"
	"reflect"
	"sync"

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
	secret     bool           // it has a member that is left out of reports
	hooked     jsonv2.Options // with which the library offers each value to [Payload.write]

	spares sync.Pool // of pointers to zero values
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
		pl.spares.New = func() any { return reflect.New(t).Interface() }
		pl.unsendable, pl.secret = pl.Check(Sent), pl.holdsSecret()
		pl.hooked = jsonv2.JoinOptions(payloadOptions, jsontext.AllowInvalidUTF8(true), jsonv2.WithMarshalers(jsonv2.MarshalToFunc(pl.write)))
		known, _ = c.payloads.LoadOrStore(t, pl)
	}
	return known.(*Payload)
}

// Flat reports whether copies of a value share no memory that can change.
func (pl *Payload) Flat() bool { return pl.root.flat }

// EncodePayload returns the JSON of a value of pl's type.
func EncodePayload(pl *Payload, value any) ([]byte, error) { return pl.marshal(value, false) }

// The two generic functions below are compiled anew for each payload type, the
// library's forty included, so they do no more than copy. The JSON library gets
// the address of a spare value, which keeps the caller's own off the heap.

// EncodeTyped is [EncodePayload] for a caller who has the type.
func EncodeTyped[P any](pl *Payload, value *P) ([]byte, error) {
	spare := pl.spares.Get().(*P)
	*spare = *value
	data, err := pl.marshal(spare, true)
	*spare = *new(P)
	pl.spares.Put(spare)
	return data, err
}

// DecodePayload reads JSON into target, whose type is pl's. Empty data means {}.
// It takes old spellings too. With finite set, it refuses NaN and the infinities.
func DecodePayload[P any](pl *Payload, data []byte, target *P, finite bool) error {
	spare := pl.spares.Get().(*P)
	r := payloadReading{pl: pl, data: data, finite: finite}
	for *spare = *target; !r.try(spare); {
		*spare = *target
	}
	*target, *spare = *spare, *new(P)
	pl.spares.Put(spare)
	return r.err
}

// DecodeAnew is [DecodePayload] for a pointer to a value that is on the heap already, and is first set to zero.
func DecodeAnew(pl *Payload, data []byte, pointer any, finite bool) error {
	r, value := payloadReading{pl: pl, data: data, finite: finite}, reflect.ValueOf(pointer).Elem()
	for value.SetZero(); !r.try(pointer); {
		value.SetZero()
	}
	return r.err
}

// marshal encodes a value of pl's type, or the one that it points to.
func (pl *Payload) marshal(value any, pointer bool) ([]byte, error) {
	if pl.unsendable != nil {
		return nil, pl.unsendable
	}
	if !pl.unusual {
		if data, err := jsonv2.Marshal(value, payloadOptions); err == nil {
			return data, nil
		}
	}
	root := reflect.ValueOf(value)
	if pointer {
		root = root.Elem()
	}
	return pl.encode(root)
}

// payloadReading goes through the ways to read a payload, the quickest first.
type payloadReading struct {
	pl     *Payload
	data   []byte
	finite bool

	next int
	err  error
}

const (
	byLibrary = iota
	byLibraryInAnyCase
	byPlan
	byPlanRespelled
)

// try reads the payload in the next way, and reports whether that is the last word.
func (r *payloadReading) try(pointer any) (settled bool) {
	pl := r.pl
	if r.next == byLibrary {
		if len(r.data) == 0 {
			r.data = []byte("{}")
		}
		if pl.swallows {
			r.data = respell(pl.root, r.data)
		}
		if pl.unusual || pl.demanding {
			r.next = byPlan
		}
	}
	way := r.next
	r.next++
	switch way {
	case byLibrary:
		r.err = jsonv2.Unmarshal(r.data, pointer, payloadOptions)
		if r.err != nil && !errors.Is(r.err, jsonv2.ErrUnknownName) { // no other fault depends on letter case
			r.next = byPlan
		}
	case byLibraryInAnyCase:
		r.err = jsonv2.Unmarshal(r.data, pointer, anyCase)
	case byPlanRespelled:
		r.data = respell(pl.root, r.data)
		fallthrough
	default:
		r.err = readPayload(pl.root, r.data, reflect.ValueOf(pointer).Elem(), "the payload", r.finite)
		return r.err == nil || !pl.respells || way == byPlanRespelled
	}
	return r.err == nil
}
