package lifecycle

import (
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/erased"
)

// Timer says when a scheduled event is raised.
type Timer struct {
	// Name tells a component's timers apart; the default is the event's topic.
	// Scheduling a name again replaces its timer.
	Name string
	// After is the time until the first raising. If it is zero, Every is.
	After time.Duration
	// Every, if not zero, repeats the timer. Raisings missed in a stall are dropped.
	Every time.Duration
	// Real measures real time, which goes on during a pause, and not game time.
	Real bool
}

// Schedule sets a timer that raises an event for the running component alone.
// The timer is saved with the component, and ends with it.
func Schedule[P any](ctx *Context, event bus.Event[P], payload P, when Timer) {
	codec.Teach(&event, ctx)
	message, err := event.Message(payload)
	ctx.runtime().Schedule(message, err, erased.Timer(when))
}

// CancelTimer stops the running component's timer of that name, if it has one.
func (ctx *Context) CancelTimer(name string) { ctx.runtime().CancelTimer(name) }
