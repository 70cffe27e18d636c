package lifecycle

import (
	"maps"
	"slices"
)

func (m *Machine) latched(topic string) bool {
	if topic == SystemsReady.Topic() {
		return m.core.SystemsReady
	}
	return m.core.World.Signals[topic]
}

// latch raises a signal for good, and wakes those who are ready for it. The
// others are woken as they catch up.
func (m *Machine) latch(i int, signal *route) {
	system := signal.Topic == SystemsReady.Topic()
	if system {
		m.core.SystemsReady = true
	} else {
		m.core.World.Signals[signal.Topic] = true
	}
	for _, c := range signal.receivers.inOrder() {
		if c.listening() && (system || c.hearsSignals()) && m.core.Fatal == "" {
			m.wake(c, signal, i)
		}
	}
}

// wakeSurvivors tells the components that have lived through a load of the
// signals that the loaded game had raised.
func (m *Machine) wakeSurvivors() {
	for _, topic := range slices.Sorted(maps.Keys(m.core.World.Signals)) {
		if r := m.routes[topic]; r != nil && r.Latches && r.Topic != SystemsReady.Topic() && m.latched(topic) {
			m.latch(noMessage, r)
		}
	}
}

// hearsSignals reports whether a component is ready for the game's signals.
// Were it woken before its saved state came, that would undo what it did.
func (c *component) hearsSignals() bool { return c.Next > phaseInit && c.reachable() }

// wake calls a waiter, which fails as a hook does.
func (m *Machine) wake(c *component, signal *route, message int) {
	payload, _ := signal.decode(nil)
	err := m.run(frame{self: c, message: message}, func() error {
		_, err := signal.handlers[c.kind.index](c.value, &m.ctx, payload)
		return err
	})
	if err != nil {
		m.fail(c, signal.Topic, err)
	}
}
