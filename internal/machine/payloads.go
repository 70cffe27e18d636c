package machine

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/valid"
)

// checkPayloads refuses the payloads and answers that would not arrive as they
// were sent. It reports each Go type once, with the first topic that has it.
func (s *schema) checkPayloads() error {
	uses := map[reflect.Type]codec.Use{}
	for _, k := range s.kinds {
		for _, p := range k.Payloads {
			uses[p.GoType] |= p.Use
		}
	}
	var errs []error
	for _, k := range s.kinds {
		for _, p := range k.Payloads {
			if err := s.types.Payload(p.GoType).Check(uses[p.GoType]); err != nil {
				errs = append(errs, fmt.Errorf("topic %s: %w", p.Topic, err))
			}
			delete(uses, p.GoType)
		}
	}
	return errors.Join(errs...)
}

// decode returns a pointer to a message's payload, or nil if no Go code here has a type for it.
// A player cannot send NaN or an infinity, which would slip through a game's checks of range.
func (s *schema) decode(r *route, message *bus.Message) (any, *bus.Error) {
	if r.payload.Decode == nil {
		return nil, bus.AsError(valid.Payload(message.Data))
	}
	if r.json == nil {
		r.json = s.types.Payload(r.payload.GoType)
	}
	payload, err := r.payload.Decode(r.json, message.Data, isPlayer(message.Source), r.spare)
	if err != nil && r.builtin == nil { // an earlier release may have sent it
		var data []byte
		if data, err = s.updatePayload(r.Topic, message.Data, isPlayer(message.Source)); err == nil {
			payload, err = r.payload.Decode(r.json, data, isPlayer(message.Source), r.spare)
		}
	}
	if r.sharesPayloads() && r.builtin == nil { // the game's handlers get copies
		r.spare = payload
	}
	if err != nil {
		return payload, bus.ErrBadPayload.Withf("%v", err)
	}
	return payload, nil
}

// sharesPayloads reports whether receivers can be given copies of one decoded payload, and still share no memory.
func (r *route) sharesPayloads() bool { return r.json != nil && r.json.Flat() }

// encodeAnswer returns the JSON of an answer, which may be longer than any other payload.
func encodeAnswer(types *codec.Catalog, topic string, answer any) ([]byte, error) {
	switch data, err := codec.EncodePayload(types.Payload(reflect.TypeOf(answer)), answer); {
	case err != nil:
		return nil, bus.ErrFailed.Withf("the answer to %s: %v", topic, err)
	case len(data) > bus.MaxAnswer:
		return nil, bus.ErrTooLarge.Withf("the answer to %s has %d bytes, and the limit is %d: ask for less at a time", topic, len(data), bus.MaxAnswer)
	default:
		return data, nil
	}
}

func isPlayer(source string) bool { return strings.HasPrefix(source, bus.PlayerPrefix) }
