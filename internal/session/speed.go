package session

import (
	"time"

	"github.com/reprise/reprise/internal/machine"
)

// frameTime is how much of an engine's frame the ticks of a fast game may take.
const frameTime = 8 * time.Millisecond

// keepUp returns the time for a step that comes at now. In a game that is not at normal
// speed, that is no later than its next tick or timer, unless it has fallen too far behind.
func (l *Live) keepUp(now time.Duration) time.Duration {
	reach := l.session.Host.Reach(now)
	if now-reach < machine.MaxLag || !l.started || l.stopping {
		return reach
	}
	_ = l.step(reach, new(machine.LaggedInput(now-reach)), Waiter{})
	return now
}
