package gateway

import (
	"time"

	"github.com/reprise/reprise/bus"
)

// heardFor is how long, on the logged clock, a listener is taken to be still there.
const heardFor = 100 * time.Millisecond

// listeners is what [Gateway.Heard] knows.
type listeners struct {
	routes *publisher // for its routes alone: the one that publishes is on another goroutine
	until  time.Duration
}

// Heard reports whether another process would get a step once it is durable, from the
// feed or on a subject. Call it for steps in order, each after it is in the log.
func (g *Gateway) Heard(step *bus.Step) bool {
	l := &g.listeners
	if step.Time < l.until {
		return true
	}
	if !g.feed.hasReaders() && !l.routes.hasSubscribers(step) {
		return false
	}
	l.until = step.Time + heardFor
	return true
}

func (p *publisher) hasSubscribers(step *bus.Step) bool {
	p.startBlock()
	for i := range step.Messages {
		m := &step.Messages[i]
		if p.heardRoute(view{m.Topic, ""}) != nil || m.Audience != "" && p.heardRoute(view{m.Topic, m.Audience}) != nil {
			return true
		}
	}
	return false
}

func (f *feed) hasReaders() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return time.Since(f.polledAt) <= readerTimeout
}
