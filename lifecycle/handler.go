package lifecycle

import (
	"reflect"

	"github.com/reprise/reprise/bus"
)

// handlerFunc is a typed handler with its types erased. Only a query gives an answer.
type handlerFunc func(value any, ctx *Context, payload any) (answer any, err error)

// answerFunc takes the answer to a query that a component requested.
type answerFunc func(value any, ctx *Context, answer *bus.Message) error

// handler is one type's interest in one topic.
type handler struct {
	bus.Declaration
	payload payloadType
	call    handlerFunc
}

// payloadType decodes the payloads of a topic.
type payloadType struct {
	goType reflect.Type
	decode func(data []byte, spare any) (any, error) // into spare, unless that is nil
	// flat says that a decoded payload holds no slice, map or pointer, so that
	// one can be handed to every receiver without their sharing memory.
	flat bool
}

func payloadOf[P any]() payloadType {
	return payloadType{reflect.TypeFor[P](), func(data []byte, spare any) (any, error) {
		payload, _ := spare.(*P)
		if payload == nil {
			payload = new(P)
		}
		var zero P
		*payload = zero
		return payload, bus.Decode(data, payload)
	}, isFlat(reflect.TypeFor[P]())}
}

func isFlat(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Slice, reflect.Map, reflect.Pointer, reflect.Interface:
		return false
	case reflect.Array:
		return isFlat(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if !isFlat(field.Type) {
				return false
			}
		}
	}
	return true
}

func addHandler[T, P any](declared bus.Declared, call func(*T, *Context, P) (any, error)) Option {
	return func(t *Type) {
		d := declared.Declaration()
		t.check(d.Err)
		checkReceiver[T](t, "its handler for "+d.Topic)
		t.handlers = append(t.handlers, handler{d, payloadOf[P](), func(value any, ctx *Context, payload any) (any, error) {
			return call(value.(*T), ctx, *payload.(*P))
		}})
	}
}

// On makes every component of the type listen to an event. If listen returns
// an error, what it raised is dropped; other listeners still get the event.
func On[T, P any](event bus.Event[P], listen func(*T, *Context, P) error) Option {
	return addHandler(event, func(c *T, ctx *Context, p P) (any, error) { return nil, listen(c, ctx, p) })
}

// Handle makes the type the one handler of a command. An error refuses the
// command and drops what handle raised. Changes to state are not rolled back,
// so check first and change after.
func Handle[T, P any](command bus.Command[P], handle func(*T, *Context, P) error) Option {
	return addHandler(command, func(c *T, ctx *Context, p P) (any, error) { return nil, handle(c, ctx, p) })
}

// Answer makes the type the one handler of a query. Its context is read-only.
func Answer[T, Q, A any](query bus.Query[Q, A], answer func(*T, *Context, Q) (A, error)) Option {
	return addHandler(query, func(c *T, ctx *Context, q Q) (any, error) {
		a, err := answer(c, ctx, q)
		return &a, err
	})
}

// When makes every component of the type wait for a signal. wake fails as a
// hook does. If the signal was raised earlier, wake runs as soon as the component
// has had Init and its saved state; for [SystemsReady], right after Init. Like
// Start it runs once, and again after a load or a return to the scene.
func When[T any](signal bus.Signal, wake func(*T, *Context) error) Option {
	return addHandler(signal, func(c *T, ctx *Context, _ bus.None) (any, error) { return nil, wake(c, ctx) })
}

// OnAnswer takes the answers to the component's own [bus.Query.Request] calls.
// The error that it is given is the query's refusal or time-out.
func OnAnswer[T, Q, A any](query bus.Query[Q, A], take func(*T, *Context, A, error) error) Option {
	return func(t *Type) {
		t.check(query.Declaration().Err)
		checkReceiver[T](t, "its handler for answers to "+query.Topic())
		if t.answers == nil {
			t.answers = map[string]answerFunc{}
		}
		t.answers[query.Topic()] = func(value any, ctx *Context, m *bus.Message) error {
			var answer A
			if m.Err != nil {
				return take(value.(*T), ctx, answer, m.Err)
			}
			err := bus.Decode(m.Data, &answer)
			return take(value.(*T), ctx, answer, err)
		}
	}
}

// Raises declares events and signals that the type raises. An event that no
// type listens to must be declared this way, so that the machine knows from the
// start not to accept it from outsiders.
func Raises(events ...bus.Declared) Option {
	return func(t *Type) {
		for _, event := range events {
			t.check(event.Declaration().Err)
			t.raises = append(t.raises, event.Declaration())
		}
	}
}
