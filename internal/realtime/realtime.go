// Package realtime measures how much time has really passed. The monotonic
// clock can stop while a computer sleeps, and the wall clock can step back, so
// neither will do alone.
package realtime

import (
	"sync"
	"time"
)

// sleepGap is how far the wall clock must run ahead of the monotonic one for
// the difference to count as time asleep.
const sleepGap = time.Second

// Clock is safe for concurrent use.
type Clock struct {
	mu      sync.Mutex
	last    time.Time
	elapsed time.Duration
}

// Start returns a clock that starts at this moment.
func Start() *Clock { return &Clock{last: time.Now()} }

// Now returns the time since the start, time asleep included. It never runs backwards.
func (c *Clock) Now() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	c.elapsed += passed(now.Sub(c.last), now.Round(0).Sub(c.last.Round(0)))
	c.last = now
	return c.elapsed
}

// passed chooses between what the two clocks say of one interval.
func passed(monotonic, wall time.Duration) time.Duration {
	if wall > monotonic+sleepGap {
		return wall
	}
	return monotonic
}
