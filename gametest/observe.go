package gametest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// listener is one sender's interest in one event.
type listener struct{ source, topic string }

// Messages returns every message of this session, in order. A player gets the
// events that it may see.
func (g *Game) Messages() []bus.Message { return g.visible(g.messages) }

func (g *Game) visible(messages []bus.Message) []bus.Message {
	user, isPlayer := strings.CutPrefix(g.source, bus.PlayerPrefix)
	if !isPlayer {
		return slices.Clip(messages)
	}
	return slices.DeleteFunc(slices.Clone(messages), func(m bus.Message) bool { return m.Audience != bus.Everyone && m.Audience != user })
}

// Heard returns the payloads with which an event has been raised since the last
// Heard or [Expect] for it.
func Heard[P any](g *Game, event bus.Event[P]) []P {
	g.t.Helper()
	codec.Teach(&event, g)
	var payloads []P
	l := listener{g.source, event.Topic()}
	for _, m := range g.visible(g.messages[g.heard[l]:]) {
		if m.Topic == l.topic {
			payload, err := event.Payload(m)
			g.accepted(l.topic, err)
			payloads = append(payloads, payload)
		}
	}
	g.heard[l] = len(g.messages)
	return payloads
}

// Expect fails the test unless [Heard] gives exactly these payloads, in this
// order. With none, it expects silence.
func Expect[P any](g *Game, event bus.Event[P], want ...P) {
	g.t.Helper()
	if got, want := listing(g, event, Heard(g, event)), listing(g, event, want); got != want {
		g.t.Errorf("%s was raised %s\nwant it raised %s", event.Topic(), got, want)
	}
}

func listing[P any](g *Game, event bus.Event[P], payloads []P) string {
	g.t.Helper()
	codec.Teach(&event, g)
	text := fmt.Appendf(nil, "%d times", len(payloads))
	for _, payload := range payloads {
		m, err := event.Message(payload)
		g.must(err)
		text = fmt.Appendf(text, "\n  %s", m.Data)
	}
	return string(text)
}

// View calls read with a read-only context, as of the last step. Nothing is logged.
func (g *Game) View(read func(*lifecycle.Context)) {
	g.t.Helper()
	g.must(g.machine.View(read))
}

// Picture returns what the game's Picture function draws.
func (g *Game) Picture() string {
	g.t.Helper()
	picture, err := g.machine.Picture()
	g.must(err)
	return picture
}

// Records returns the record of every component, running or not, by SaveID.
func (g *Game) Records() []state.Record {
	g.t.Helper()
	records, err := g.machine.Records()
	g.must(err)
	slices.SortFunc(records, func(a, b state.Record) int { return a.ID.Compare(b.ID) })
	return records
}

// State returns a copy of a running component's saved fields.
func State[T any](g *Game, id state.SaveID) (value T) {
	g.t.Helper()
	var running bool
	g.View(func(ctx *lifecycle.Context) { _, running = lifecycle.RefTo[T](id).Get(ctx) })
	if !running {
		g.t.Fatalf("no %T with the SaveID %v is running", value, id)
	}
	record, _, err := g.machine.Record(id)
	g.must(err)
	g.must(g.machine.Types().Decode(record.State, &value))
	return value
}

// IDs returns the SaveIDs of the running components of a type, in registration order.
func IDs[T any](g *Game) (ids []state.SaveID) {
	g.t.Helper()
	g.View(func(ctx *lifecycle.Context) {
		for ref := range lifecycle.All[T](ctx) {
			ids = append(ids, ref.SaveID)
		}
	})
	return ids
}

// All returns the [State] of each of [IDs].
func All[T any](g *Game) (values []T) {
	g.t.Helper()
	for _, id := range IDs[T](g) {
		values = append(values, State[T](g, id))
	}
	return values
}

// Only returns the [State] of a type's one running component.
func Only[T any](g *Game) T {
	g.t.Helper()
	ids := IDs[T](g)
	if len(ids) != 1 {
		g.t.Fatalf("%d components of type %T are running, want 1", len(ids), *new(T))
	}
	return State[T](g, ids[0])
}
