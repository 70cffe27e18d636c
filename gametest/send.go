package gametest

import (
	"context"
	"errors"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/lifecycle"
)

// ErrNoReply is the error of a request whose reply needs more time, or a task that is held.
var ErrNoReply = errors.New("no reply yet, since it waits for time to pass or for a held task: use gametest.Begin")

// Send sends a command, and fails the test unless it is carried out.
func Send[P any](g *Game, command bus.Command[P], payload P) {
	g.t.Helper()
	g.carriedOut(command.Topic(), Try(g, command, payload))
}

// Try sends a command, and returns its refusal.
func Try[P any](g *Game, command bus.Command[P], payload P) error {
	g.t.Helper()
	return Begin(g, command, payload).Err()
}

// Begin sends a command whose reply may come later.
func Begin[P any](g *Game, command bus.Command[P], payload P) *Request {
	g.t.Helper()
	codec.Teach(&command, g)
	return g.submitEncoded(command.Message(payload))
}

// Publish raises an open event, and fails the test if it is refused.
func Publish[P any](g *Game, event bus.Event[P], payload P) {
	g.t.Helper()
	codec.Teach(&event, g)
	g.carriedOut(event.Topic(), g.submitEncoded(event.Message(payload)).Err())
}

// Ask returns the answer to a query, and fails the test if there is none.
func Ask[Q, A any](g *Game, query bus.Query[Q, A], question Q) A {
	g.t.Helper()
	answer, err := query.Call(context.Background(), g, question)
	g.carriedOut(query.Topic(), err)
	return answer
}

// LoadScene sends [lifecycle.LoadScene].
func (g *Game) LoadScene(scene string) {
	g.t.Helper()
	Send(g, lifecycle.LoadScene, lifecycle.SceneRequest{Scene: scene})
}

// Save sends [lifecycle.WriteSave].
func (g *Game) Save(slot string) {
	g.t.Helper()
	Send(g, lifecycle.WriteSave, lifecycle.SaveRequest{Slot: slot})
}

// Load sends [lifecycle.LoadSave].
func (g *Game) Load(slot string) {
	g.t.Helper()
	Send(g, lifecycle.LoadSave, lifecycle.SlotRequest{Slot: slot})
}

// Call implements [bus.Caller]. It never blocks: a reply that is still to come is [ErrNoReply].
func (g *Game) Call(ctx context.Context, m bus.Message) (bus.Reply, error) {
	g.t.Helper()
	if err := ctx.Err(); err != nil {
		return bus.Reply{}, err
	}
	request := g.Submit(m)
	return request.reply, request.Err()
}

// Submit sends any message. While the game boots or changes worlds, it waits
// its turn as it would on a node.
func (g *Game) Submit(m bus.Message) *Request {
	g.t.Helper()
	m.Source = g.source
	request := &Request{input: m}
	g.unsent = append(g.unsent, request)
	g.settle()
	return request
}

// Request is a message that the test has sent.
type Request struct {
	input bus.Message
	reply bus.Reply
	done  bool
}

// Done reports whether the reply has come.
func (r *Request) Done() bool { return r.done }

// Reply returns as much of the reply as has come.
func (r *Request) Reply() bus.Reply { return r.reply }

// Err returns the refusal, [ErrNoReply], or nil.
func (r *Request) Err() error {
	switch {
	case !r.done:
		return ErrNoReply
	case r.reply.Err != nil:
		return r.reply.Err
	}
	return nil
}

func (r *Request) settle(reply bus.Reply) {
	if r != nil {
		r.reply, r.done = reply, true
	}
}

func (g *Game) submitEncoded(m bus.Message, err error) *Request {
	g.t.Helper()
	if err != nil {
		return &Request{reply: bus.Reply{Err: bus.AsError(err)}, done: true}
	}
	return g.Submit(m)
}

func (r *run) accepted(topic string, err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatalf("%s: %v", topic, err)
	}
}
