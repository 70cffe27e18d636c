package session

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/internal/realtime"
)

// Clock tells the logged time, and wakes its owner when a timer or tick is due.
// The owner's lock guards all but Run.
type Clock struct {
	offset time.Duration
	source func() time.Duration

	timer *time.Timer
	armed bool
	due   time.Duration
}

// NewClock returns a clock that starts at from.
func NewClock(from time.Duration, adapters []application.Adapter) *Clock {
	c := &Clock{source: realtime.Start().Now, timer: time.NewTimer(0)}
	c.timer.Stop()
	for _, adapter := range adapters {
		if source, ok := adapter.(application.Clock); ok {
			c.source = source.Now
			break
		}
	}
	c.Set(from)
	return c
}

// Now is in whole microseconds, which is as fine as a log needs.
func (c *Clock) Now() time.Duration { return (c.offset + c.source()).Truncate(time.Microsecond) }

// Set moves the clock to a time. The owner then calls WakeAt again.
func (c *Clock) Set(to time.Duration) { c.offset, c.armed = to-c.source(), false }

// WakeAt makes Run wake its owner no later than due.
func (c *Clock) WakeAt(due time.Duration, wanted bool) {
	if wanted && (!c.armed || due < c.due) {
		c.armed, c.due = true, due
		c.timer.Reset(due - c.Now() + time.Microsecond)
	}
}

// Woken must be called by whoever Run wakes.
func (c *Clock) Woken() { c.armed = false }

// Run calls wake whenever something is due, until ctx ends.
func (c *Clock) Run(ctx context.Context, wake func()) {
	for {
		select {
		case <-c.timer.C:
			wake()
		case <-ctx.Done():
			return
		}
	}
}

// hostClock is a clock that knows when its process has been frozen or asleep.
type hostClock struct {
	*Clock
	pulse *realtime.Pulse
	away  atomic.Int64  // how much of the pulse's absences read has told of
	last  time.Duration // what it last returned
}

// read returns the time, and for how long the process has been away since the last read.
func (c *hostClock) read() (now, away time.Duration) {
	told := time.Duration(c.away.Load())
	for total := told; ; { // until no absence has come between the two readings
		now = c.Now()
		before := total
		if _, total = c.pulse.Read(); total == before {
			away = max(min(total-told, now-c.last), 0).Truncate(time.Microsecond) // an adapter's clock may have stood still
			if c.last = now; total != told {
				c.away.Store(int64(total))
			}
			return now, away
		}
	}
}

// beat wakes the owner after an absence, during which Go's timers may have stood still. Any goroutine may call it.
func (c *hostClock) beat() {
	if _, total := c.pulse.Read(); int64(total) != c.away.Load() {
		c.timer.Reset(0)
	}
}
