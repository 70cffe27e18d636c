package lifecycle

import (
	"reflect"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/erased"
)

// addHandler returns the option that adds a handler. given is the game's function, which call wraps.
func addHandler[T, P any](declared bus.Declared, given any, call func(*T, *Context, P) (any, error)) Option {
	return func(t *Type) {
		d := declared.Declaration()
		t.check(d.Err)
		checkReceiver[T](t, "its handler for "+d.Topic)
		if t.uses(declared, codec.Received, codec.Sent); d.Kind == bus.KindEvent && d.Access&bus.Open == 0 { // only Go code raises it
			t.uses(declared, codec.Sent, codec.Received)
		}
		receiver := &erased.Receiver[Context]{Name: erased.NameOf(given), Call: func(value any, ctx *Context, payload any) (any, error) {
			return call(value.(*T), ctx, *payload.(*P))
		}}
		t.spec().Handlers = append(t.spec().Handlers, erased.Handler[Context]{Declaration: d, Payload: erased.PayloadOf[P](), Receiver: receiver})
	}
}

// uses notes what the type does with a topic's payloads and with its answers, for the check at start.
func (t *Type) uses(topic bus.Declared, payloads, answers codec.Use) {
	if payload, answer := codec.TypesOf(topic); payload != nil {
		name, spec := topic.Declaration().Topic, t.spec()
		spec.Payloads = append(spec.Payloads, erased.PayloadUse{Topic: name, GoType: payload, Use: payloads}, erased.PayloadUse{Topic: name, GoType: answer, Use: answers})
	}
}

// On makes every component of the type listen to an event. If listen returns
// an error, what it raised is dropped, but its changes stay. Other listeners
// still get the event.
func On[T, P any](event bus.Event[P], listen func(*T, *Context, P) error) Option {
	return addHandler(event, listen, func(c *T, ctx *Context, p P) (any, error) { return nil, listen(c, ctx, p) })
}

// Handle makes the type the one handler of a command. An error refuses the
// command. After an error or a panic, all that handle did is undone: its changes
// to every component, and whatever it did through its context. For that, the
// component is copied before each command, and so is each that handle gets.
func Handle[T, P any](command bus.Command[P], handle func(*T, *Context, P) error) Option {
	return addHandler(command, handle, func(c *T, ctx *Context, p P) (any, error) { return nil, handle(c, ctx, p) })
}

// Answer makes the type the one handler of a query. Its context is read-only.
func Answer[T, Q, A any](query bus.Query[Q, A], answer func(*T, *Context, Q) (A, error)) Option {
	return addHandler(query, answer, func(c *T, ctx *Context, q Q) (any, error) {
		a, err := answer(c, ctx, q)
		return &a, err
	})
}

// When makes every component of the type wait for a signal. wake fails as a
// hook does. If the signal was raised earlier, wake runs as soon as the component
// has had Init and its saved state; for [SystemsReady], right after Init. Like
// Start it runs once, and again after a load or a return to the scene.
func When[T any](signal bus.Signal, wake func(*T, *Context) error) Option {
	return addHandler(signal, wake, func(c *T, ctx *Context, _ bus.None) (any, error) { return nil, wake(c, ctx) })
}

// OnAnswer takes the answers to the component's own [bus.Query.Request] calls.
// The error that it is given is the query's refusal or time-out.
func OnAnswer[T, Q, A any](query bus.Query[Q, A], take func(*T, *Context, A, error) error) Option {
	return func(t *Type) {
		t.check(query.Declaration().Err)
		checkReceiver[T](t, "its handler for answers to "+query.Topic())
		t.uses(query, codec.Sent, codec.Received)
		put(&t.spec().Answers, query.Topic(), &erased.Answer[Context]{Name: erased.NameOf(take), Call: func(value any, ctx *Context, m *bus.Message) error {
			var answer A
			if m.Err != nil {
				return take(value.(*T), ctx, answer, m.Err)
			}
			if err := codec.DecodePayload(codec.KnownTo(ctx).Payload(reflect.TypeFor[A]()), m.Data, &answer, false); err != nil {
				return take(value.(*T), ctx, answer, bus.ErrBadPayload.Withf("%v", err))
			}
			return take(value.(*T), ctx, answer, nil)
		}})
	}
}

// Raises declares events and signals that the type raises. An event that no
// type listens to must be declared this way, so that the machine knows from the
// start not to accept it from outsiders.
func Raises(events ...bus.Declared) Option {
	return func(t *Type) {
		for _, event := range events {
			t.check(event.Declaration().Err)
			t.uses(event, codec.Sent, codec.Received)
			t.spec().Raises = append(t.spec().Raises, event.Declaration())
		}
	}
}
