package lifecycle

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/state"
)

// Context is a hook's or handler's whole view of the machine. It is valid only
// during the call. In a query or a view it is read-only, and whatever would
// change the game ends the call with an error.
type Context struct {
	m *Machine
	frame
}

// frame says whose code is running, and on what.
type frame struct {
	self      *component
	message   int // index in the step, or noMessage
	source    string
	hookScene string
	depth     int // of queries
	readOnly  bool
	unlogged  bool
}

// writable returns the machine, for a change that the running code may make.
func (ctx *Context) writable(what string) *Machine {
	if ctx.readOnly {
		abort("a query or view may change nothing, and this one tried to %s", what)
	}
	return ctx.m
}

// owner returns the running component, on whose behalf the machine will hold something.
func (ctx *Context) owner(what string) *component {
	if ctx.writable(what); ctx.self == nil {
		abort("only a component can %s: do it in Init or Start", what)
	}
	return ctx.self
}

// Emit implements [bus.Context]. Call Raise, Send or Request instead.
func (ctx *Context) Emit(message bus.Message, invalid error) {
	m := ctx.writable("send a message")
	if m.overBudget() || m.cutOff && ctx.self != nil {
		abort("the step is over its limit, and cannot send %s", message.Topic)
	}
	m.checkOutgoing(&message, invalid)
	m.enqueue(&message)
}

// checkOutgoing ends the running code if it may not send a message.
func (m *Machine) checkOutgoing(message *bus.Message, invalid error) {
	switch r := m.routes[message.Topic]; {
	case invalid != nil:
		abort("%s: %w", message.Topic, invalid)
	case r == nil:
		if err := bus.CheckTopic(message.Topic); err != nil {
			abort("%w", err)
		}
		if message.Kind == bus.KindEvent {
			abort("no type listens to the event %s: declare it with lifecycle.Raises", message.Topic)
		}
	case r.internal, r.Kind == bus.KindEvent && isReserved(r.Topic):
		abort("only the machine itself may send %s", message.Topic)
	}
}

// Query implements [bus.Context]. Call Ask instead.
func (ctx *Context) Query(query bus.Message, invalid error) ([]byte, error) {
	if !ctx.unlogged && ctx.m.overBudget() {
		abort("the step is over its limit, and cannot ask %s", query.Topic)
	}
	ctx.m.checkOutgoing(&query, invalid)
	answer, refusal := ctx.m.ask(query)
	if refusal != nil {
		return nil, refusal
	}
	return answer, nil
}

// Self returns the running component's SaveID.
func (ctx *Context) Self() state.SaveID {
	if ctx.self == nil {
		return state.SaveID{}
	}
	return ctx.self.ID
}

// Scene returns the scene of the running component, or the one being built. It
// is empty for a global.
func (ctx *Context) Scene() string {
	if ctx.self == nil {
		return ctx.hookScene
	}
	return ctx.self.Scene
}

// Scenes returns the loaded scenes, oldest first.
func (ctx *Context) Scenes() []string { return slices.Clone(ctx.m.core.World.Loaded) }

// Fresh reports whether the running component began without saved state. Init
// and Start run after every load, so guard what must happen only once with it.
func (ctx *Context) Fresh() bool { return ctx.self != nil && ctx.self.Fresh }

// Sender returns the source of the message being handled, such as "owner",
// "host" or "player:ada". It cannot be forged. In a hook it is empty.
func (ctx *Context) Sender() string { return ctx.source }

// Player returns the user name of the player who sent the message being
// handled, if a player did.
func (ctx *Context) Player() (user string, ok bool) {
	if user, ok = strings.CutPrefix(ctx.source, bus.PlayerPrefix); !ok {
		return "", false
	}
	return user, true
}

// Now returns the real time since start-up, on the logged clock. It stands
// still during a step, and counts time that the computer spent asleep.
func (ctx *Context) Now() time.Duration { return ctx.m.core.Now }

// Date returns the date and time of [Context.Now], in UTC.
func (ctx *Context) Date() time.Time { return ctx.m.core.Zero.Add(ctx.m.core.Now) }

// GameTime returns how long this game has been played. It stops during a
// pause, and a slot keeps it.
func (ctx *Context) GameTime() time.Duration { return ctx.m.core.GameTime }

// Rand returns the game's seeded generator, whose state is saved.
func (ctx *Context) Rand() *rand.Rand {
	ctx.writable("draw a random number")
	return ctx.m.random
}

// NewID draws a SaveID that this game has not used. It does not disturb [Context.Rand].
func (ctx *Context) NewID() state.SaveID {
	m := ctx.writable("draw a SaveID")
	for {
		var id state.SaveID
		binary.BigEndian.PutUint64(id[:8], m.core.World.IDs.Uint64())
		binary.BigEndian.PutUint64(id[8:], m.core.World.IDs.Uint64())
		id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80 // a version 4 UUID
		if m.byID[id] == nil {
			return id
		}
	}
}

// worldSource draws from whichever world is loaded.
type worldSource struct{ m *Machine }

func (s worldSource) Uint64() uint64 { return s.m.core.World.Rand.Uint64() }
