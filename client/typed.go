package client

import (
	"context"
	"fmt"
	"iter"

	"github.com/reprise/reprise/bus"
)

// Topic is a [bus.Event] or a [bus.Command] whose payload is a P.
type Topic[P any] interface {
	bus.Declared
	Message(payload P) (bus.Message, error)
	Payload(m bus.Message) (P, error)
}

// Send raises an event or sends a command. It returns without waiting for the
// game, unless the queue is full; [Client.Flush] tells what became of the input.
// To wait for the reply, or to ask a query, pass the client to the topic's own
// Publish or Call.
func Send[P any](c *Client, topic Topic[P], payload P) error {
	in, err := topic.Message(payload)
	if err != nil {
		return err
	}
	return c.queue(context.Background(), &in, nil)
}

// Received is one message of a subscription.
type Received[P any] struct {
	Payload P
	Seq     uint64 // subscribe from the next one to carry on after it

	// Message is all the rest: its source, its cause, its refusal. It is valid
	// until the subscription yields again.
	Message *bus.Message
}

// Subscribe yields the events or commands of one topic, decoded, from a seq or
// from [Now]. It ends as [Client.Steps] does. A payload that is not a P is
// yielded as an error, after which the subscription can go on.
func Subscribe[P any](ctx context.Context, c *Client, topic Topic[P], from uint64) iter.Seq2[Received[P], error] {
	declared := topic.Declaration()
	if declared.Err != nil {
		return func(yield func(Received[P], error) bool) { yield(Received[P]{}, declared.Err) }
	}
	steps := c.Steps(ctx, from)
	return func(yield func(Received[P], error) bool) {
		for step, err := range steps {
			if err != nil {
				yield(Received[P]{}, err)
				return
			}
			for i := range step.Messages {
				m := &step.Messages[i]
				// The answer to a command has the command's topic, and another kind.
				if m.Seq < from || m.Topic != declared.Topic || m.Kind != declared.Kind {
					continue
				}
				payload, err := topic.Payload(*m)
				if err != nil {
					err = fmt.Errorf("%s at seq %d: %w", m.Topic, m.Seq, err)
				}
				if !yield(Received[P]{payload, m.Seq, m}, err) {
					return
				}
			}
		}
	}
}
