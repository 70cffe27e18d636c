package machine

import (
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
)

func (ca *cast) latched(topic string) bool {
	if topic == lifecycle.SystemsReady.Topic() {
		return ca.m.state.SystemsReady
	}
	return ca.m.state.World.Signals[topic]
}

// latch raises a signal for good, and wakes those who are ready for it. The
// others are woken as they start.
func (ca *cast) latch(i int, signal *route) {
	system := signal.Topic == lifecycle.SystemsReady.Topic()
	if system {
		ca.m.state.SystemsReady = true
	} else {
		ca.m.state.World.Signals[signal.Topic] = true
	}
	for _, c := range signal.receivers.inOrder() {
		if c.listening() && (system || c.hearsSignals()) && !ca.m.halted() {
			ca.wake(c, signal, i)
		}
	}
}

// wakeSurvivors tells the components that have lived through a load of the
// signals that the loaded game had raised.
func (ca *cast) wakeSurvivors() {
	for _, topic := range sortedKeys(ca.m.state.World.Signals) {
		if r := ca.m.routes[topic]; r != nil && r.Latches && r.Topic != lifecycle.SystemsReady.Topic() && ca.latched(topic) {
			ca.latch(noMessage, r)
		}
	}
}

// wake calls a waiter, which fails as a hook does.
func (ca *cast) wake(c *component, signal *route, message int) {
	payload, _ := ca.m.decode(signal, &bus.Message{})
	waiter := signal.handlers[c.kind.index]
	err := ca.m.scope.run(frame{self: c, code: &waiter.Name, message: message}, func() error {
		_, err := waiter.Call(c.value, &ca.m.scope.ctx, payload)
		return err
	})
	if err != nil {
		ca.fail(c, signal.Topic, err)
	}
}
