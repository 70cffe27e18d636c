package machine

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/erased"
)

// payloadType returns the Go type of a topic's payload, or nil if this build has none.
func (s *schema) payloadType(topic string) reflect.Type {
	if r := s.routes[topic]; r != nil && r.payload.GoType != nil {
		return r.payload.GoType
	}
	payload, _ := s.listedTypes(topic)
	return payload
}

// answerType is payloadType for the answer to a query.
func (s *schema) answerType(topic string) reflect.Type {
	_, answer := s.listedTypes(topic)
	return answer
}

func (s *schema) listedTypes(topic string) (payload, answer reflect.Type) {
	for _, k := range s.kinds {
		if i := slices.IndexFunc(k.Payloads, func(p erased.PayloadUse) bool { return p.Topic == topic }); i >= 0 {
			return k.Payloads[i].GoType, k.Payloads[i+1].GoType // each use of a topic lists both
		}
	}
	return nil, nil
}

func (s *schema) checkConverter(c *erased.Converter) error {
	chain, want := s.changes.converters[c.Topic], s.payloadType(c.Topic)
	later := chain[slices.Index(chain, c)+1:]
	if want == nil {
		return fmt.Errorf("its changes convert the payload of %s, which no type handles, listens to or lists in Raises", c.Topic)
	}
	if c.To != want && !slices.ContainsFunc(later, func(next *erased.Converter) bool { return next.From == c.To }) {
		return fmt.Errorf("a conversion of %s gives a %v: want a %v, or what a later conversion takes", c.Topic, c.To, want)
	}
	if err := s.types.Payload(c.From).Check(codec.Received); err != nil {
		return fmt.Errorf("a conversion of %s: %w", c.Topic, err)
	}
	return nil
}

// updatePayload returns a payload of a present topic in its present shape. One that has that shape comes
// back as it is. The error says why it does not fit the present type, if it fits no earlier one either.
func (s *schema) updatePayload(topic string, data []byte, finite bool) (updated []byte, err error) {
	present := s.payloadType(topic)
	if present == nil {
		return data, nil
	}
	_, updated, unfit := s.types.Payload(present).ReadOld(data, finite)
	if unfit == nil {
		return updated, nil
	}
	chain := s.changes.converters[topic]
	for i, c := range slices.Backward(chain) {
		if old, _, err := s.types.Payload(c.From).ReadOld(data, finite); err == nil {
			return s.convert(chain[i:], old, present)
		}
	}
	return nil, unfit
}

// convert takes a pointer to a value through the first of some conversions, and those that follow from it.
func (s *schema) convert(chain []*erased.Converter, value any, present reflect.Type) (data []byte, err error) {
	defer recoverInto(&err)
	for _, c := range chain {
		if t := reflect.TypeOf(value).Elem(); t == c.From && t != present {
			if value, err = c.Apply(value); err != nil {
				return nil, fmt.Errorf("converting it from a %v: %w", c.From, err)
			}
		}
	}
	return codec.EncodePayload(s.types.Payload(reflect.TypeOf(value)), value)
}

// updateMessage returns a topic's present name, and the payload in its present shape if it can be given that.
func (s *schema) updateMessage(topic string, data []byte) (string, []byte) {
	topic = s.changes.topic(topic)
	if updated, err := s.updatePayload(topic, data, false); err == nil {
		return topic, updated
	}
	return topic, data
}

// renameTopic gives a message its topic's present name. A timer that was named after the topic follows it.
func (s *schema) renameTopic(message *bus.Message) {
	now := s.changes.topic(message.Topic)
	if now == message.Topic {
		return
	}
	if mark := message.Blob; len(mark) > markHead && string(mark[markHead:]) == message.Topic {
		message.Blob = slices.Concat(mark[:markHead], []byte(now))
	}
	message.Topic = now
}
