package bus

import (
	"cmp"
	"context"
	"errors"
	"reflect"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/state"
)

// Context is a running step, as a handler sees it. *lifecycle.Context implements it.
type Context interface {
	// Emit queues an event or command. It is delivered later in the same step.
	// An invalid message, whose declaration or payload is at fault, ends the handler.
	Emit(m Message, invalid error)
	// Query asks a query, and returns its answer at once.
	Query(m Message, invalid error) ([]byte, error)
}

// Caller sends inputs to a game from outside its steps. A node, a client and
// a test harness are Callers.
type Caller interface {
	// Call sends m and waits for its reply. A refusal is returned as an [*Error].
	Call(ctx context.Context, m Message) (Reply, error)
}

// Access says who, beyond the game's own code, may use a topic.
type Access uint8

const (
	// Open lets the owner's processes raise an event. They may always send
	// commands and queries.
	Open Access = 1 << iota
	// ForPlayers lets untrusted players send a command or query, or see an event.
	ForPlayers
	// ForOnePlayer marks an event that is raised with [Event.For]. That puts it in
	// the description that players get, and in the clients generated for them.
	ForOnePlayer
)

// Declaration is what an event, command, query or signal says of itself.
type Declaration struct {
	Topic   string
	Kind    Kind
	Access  Access
	Latches bool // it is a signal

	// Err says what is wrong with the names, or with the cases given to With. A game that uses the declaration
	// is refused with it.
	Err error
}

// Declared is an event, command, query or signal of any payload type.
type Declared interface{ Declaration() Declaration }

type (
	knowing         = codec.Knowing
	typed[P, A any] = codec.Typed[P, A] //nolint:unused // codec.TypesOf reaches it
)

// handle is the part that the typed handles share.
type handle struct {
	knowing
	declared Declaration
	to       state.SaveID
	audience string
}

func declare(kind Kind, domain, verb string, access []Access) handle {
	h := handle{declared: Declaration{Topic: domain + "." + verb, Kind: kind, Err: checkNames(domain, verb)}}
	for _, a := range access {
		h.declared.Access |= a
	}
	if h.declared.Access&ForOnePlayer != 0 && (kind != KindEvent || h.declared.Access&ForPlayers != 0) {
		h.declared.Err = cmp.Or(h.declared.Err, errors.New(h.declared.Topic+": bus.ForOnePlayer is for an event, in place of bus.ForPlayers"))
	}
	if kind == KindEvent && h.declared.Access&ForPlayers != 0 {
		h.audience = Everyone
	}
	return h
}

// Declaration returns the topic, kind and access.
func (h handle) Declaration() Declaration { return h.declared }

// Topic returns "domain.verb".
func (h handle) Topic() string { return h.declared.Topic }

// cases returns those given to With, or else those of the game behind a context or a caller.
func (h *handle) cases(via any) *codec.Catalog { return codec.CasesFor(h.knowing, via) }

func (h *handle) setCases(lists []state.Cases) {
	cases, err := codec.NewCatalog(lists...)
	h.knowing, h.declared.Err = codec.Know(cases), cmp.Or(h.declared.Err, err)
}

func encoded[P any](h *handle, via any, payload P) (m Message, err error) {
	m.Kind, m.Topic, m.To, m.Audience = h.declared.Kind, h.declared.Topic, h.to, h.audience
	form, err := h.form(via, reflect.TypeFor[P]())
	if err == nil {
		m.Data, err = sendable(codec.EncodeTyped(form, &payload))
	}
	return m, err
}

// form returns how the topic's payload is written, or why it cannot be sent.
func (h *handle) form(via any, payload reflect.Type) (*codec.Payload, error) {
	if h.declared.Err != nil {
		return nil, h.declared.Err
	}
	form := h.cases(via).Payload(payload)
	return form, form.CheckListed(h.declared.Topic, h.knowing, via)
}

func call[P any](ctx context.Context, c Caller, h *handle, payload P) (Reply, error) {
	m, err := encoded(h, c, payload)
	if err != nil {
		return Reply{}, err
	}
	return c.Call(ctx, m)
}

func decode[P any](h *handle, via any, data []byte) (payload P, err error) {
	err = decodeInto(h.cases(via), data, &payload)
	return payload, err
}

// Event is something that happened, with a payload of type P.
type Event[P any] struct {
	typed[P, None] //nolint:unused // codec.TypesOf reaches it
	handle
}

// NewEvent declares the event on the subject app.domain.verb.
func NewEvent[P any](domain, verb string, access ...Access) Event[P] {
	return Event[P]{handle: declare(KindEvent, domain, verb, access)}
}

// To returns the event addressed to one component.
func (e Event[P]) To(id state.SaveID) Event[P] { e.to = id; return e }

// For returns the event as seen by one player and no other. Declare such an event [ForOnePlayer].
func (e Event[P]) For(user string) Event[P] { e.audience = user; return e }

// With returns the event with the cases of the interfaces in its payload. It is
// for where no game is at hand to say them: a Go client, Message and Payload.
func (e Event[P]) With(cases ...state.Cases) Event[P] { e.setCases(cases); return e }

// Raise queues the event. Listeners get it after the running handler returns.
func (e Event[P]) Raise(ctx Context, payload P) { ctx.Emit(encoded(&e.handle, ctx, payload)) }

// Publish raises the event from outside the game, and waits for its step.
func (e Event[P]) Publish(ctx context.Context, c Caller, payload P) error {
	_, err := call(ctx, c, &e.handle, payload)
	return err
}

// Message returns the event as an input, for sending without waiting.
func (e Event[P]) Message(payload P) (Message, error) { return encoded(&e.handle, nil, payload) }

// Payload decodes a message of this event.
func (e Event[P]) Payload(m Message) (P, error) { return decode[P](&e.handle, nil, m.Data) }

// Command asks its one handler to do something, with a payload of type P.
type Command[P any] struct {
	typed[P, None] //nolint:unused // codec.TypesOf reaches it
	handle
}

// NewCommand declares the command on the subject app.domain.verb.
func NewCommand[P any](domain, verb string, access ...Access) Command[P] {
	return Command[P]{handle: declare(KindCommand, domain, verb, access)}
}

// To returns the command addressed to one component. A command needs an
// address when its type has several instances.
func (c Command[P]) To(id state.SaveID) Command[P] { c.to = id; return c }

// With is [Event.With] for a command.
func (c Command[P]) With(cases ...state.Cases) Command[P] { c.setCases(cases); return c }

// Send queues the command. Its handler gets it after the running one returns.
func (c Command[P]) Send(ctx Context, payload P) { ctx.Emit(encoded(&c.handle, ctx, payload)) }

// Call sends the command from outside the game, and waits for its reply.
func (c Command[P]) Call(ctx context.Context, caller Caller, payload P) error {
	_, err := call(ctx, caller, &c.handle, payload)
	return err
}

// Message returns the command as an input, for sending without waiting.
func (c Command[P]) Message(payload P) (Message, error) { return encoded(&c.handle, nil, payload) }

// Payload decodes a message of this command.
func (c Command[P]) Payload(m Message) (P, error) { return decode[P](&c.handle, nil, m.Data) }

// Query asks its one handler a question of type Q, for an answer of type A.
type Query[Q, A any] struct {
	typed[Q, A] //nolint:unused // codec.TypesOf reaches it
	handle
}

// NewQuery declares the query on the subject app.domain.verb.
func NewQuery[Q, A any](domain, verb string, access ...Access) Query[Q, A] {
	return Query[Q, A]{handle: declare(KindQuery, domain, verb, access)}
}

// To returns the query addressed to one component.
func (q Query[Q, A]) To(id state.SaveID) Query[Q, A] { q.to = id; return q }

// With is [Event.With] for a query and its answer.
func (q Query[Q, A]) With(cases ...state.Cases) Query[Q, A] { q.setCases(cases); return q }

// Ask returns the answer at once. The handler must be in this process.
func (q Query[Q, A]) Ask(ctx Context, question Q) (answer A, err error) {
	data, err := ctx.Query(encoded(&q.handle, ctx, question))
	if err != nil {
		return answer, err
	}
	return decode[A](&q.handle, ctx, data)
}

// Request queues the query, whose handler may be in another process. The
// answer arrives at the asker's lifecycle.OnAnswer handler.
func (q Query[Q, A]) Request(ctx Context, question Q) { ctx.Emit(encoded(&q.handle, ctx, question)) }

// Call asks from outside the game, and waits for the answer.
func (q Query[Q, A]) Call(ctx context.Context, c Caller, question Q) (answer A, err error) {
	reply, err := call(ctx, c, &q.handle, question)
	if err != nil {
		return answer, err
	}
	return decode[A](&q.handle, c, reply.Data)
}

// Signal is an event that latches: a component that starts to wait for it
// after it was raised is called at once. Raising it again does nothing.
type Signal struct{ handle }

// NewSignal declares the signal on the subject app.domain.verb.
func NewSignal(domain, verb string, access ...Access) Signal {
	s := Signal{declare(KindEvent, domain, verb, access)}
	s.declared.Latches = true
	return s
}

// Raise queues the signal.
func (s Signal) Raise(ctx Context) { ctx.Emit(encoded(&s.handle, ctx, None{})) }
