package reprise

import (
	"context"
	"time"

	"github.com/reprise/reprise/application"
)

// sleepGap is how far the wall clock must run ahead of the monotonic one for
// the difference to count as time asleep.
const sleepGap = time.Second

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
	c := &clock{source: sinceNow(), timer: time.NewTimer(0)}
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

// sinceNow measures real time. The monotonic clock can stop while a computer
// sleeps, and the wall clock can step back, so it goes by whichever has run further.
func sinceNow() func() time.Duration {
	last, elapsed := time.Now(), time.Duration(0)
	return func() time.Duration {
		now := time.Now()
		step, wall := now.Sub(last), now.Round(0).Sub(last.Round(0))
		if wall > step+sleepGap {
			step = wall
		}
		last, elapsed = now, elapsed+step
		return elapsed
	}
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
