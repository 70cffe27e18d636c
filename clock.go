package reprise

import (
	"context"
	"time"

	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/internal/realtime"
)

// clock tells the logged time, and wakes its owner when a timer or tick is due.
// The owner's lock guards all but run.
type clock struct {
	offset time.Duration
	source func() time.Duration

	timer *time.Timer
	armed bool
	due   time.Duration
}

// newClock returns a clock that starts at from.
func newClock(from time.Duration, adapters []application.Adapter) *clock {
	c := &clock{source: realtime.Start().Now, timer: time.NewTimer(0)}
	c.timer.Stop()
	for _, adapter := range adapters {
		if source, ok := adapter.(application.Clock); ok {
			c.source = source.Now
			break
		}
	}
	c.set(from)
	return c
}

// now is in whole microseconds, which is as fine as a log needs.
func (c *clock) now() time.Duration { return (c.offset + c.source()).Truncate(time.Microsecond) }

func (c *clock) set(to time.Duration) { c.offset = to - c.source() }

// wakeAt makes run wake its owner no later than due.
func (c *clock) wakeAt(due time.Duration, wanted bool) {
	if wanted && (!c.armed || due < c.due) {
		c.armed, c.due = true, due
		c.timer.Reset(due - c.now() + time.Microsecond)
	}
}

// woken must be called by whoever run wakes.
func (c *clock) woken() { c.armed = false }

func (c *clock) run(ctx context.Context, wake func()) {
	for {
		select {
		case <-c.timer.C:
			wake()
		case <-ctx.Done():
			return
		}
	}
}
