package machine

import (
	"time"

	"github.com/reprise/reprise/bus"
)

// woke says that nobody could reach the host for a while: its process was frozen or
// asleep, or it was trying its tasks after a crash. Its step has the time at which
// that began, and leaves the clock at its end.
var woke = bus.NewEvent[absence]("lifecycle", "woke")

type absence struct {
	For time.Duration `json:"after_ns"`
}

// WokeInput returns the input with which a host accounts for real time in which it did not run.
func WokeInput(after time.Duration) bus.Message {
	return ownInput(woke, bus.SourceHost, absence{after})
}

// wake moves real time on, but not game time. Whoever the host waits for gets a whole deadline again.
func (h *Host) wake(away *absence) error {
	h.state.Now += away.For
	h.peers.extendDeadlines()
	return nil
}

// wake keeps a guest's clocks with the host's. It cannot wait its turn behind a scene change, as messages do.
func (g *Guest) wake(step *bus.Step) {
	if in := step.Input(); in.Topic == woke.Topic() {
		away, _ := woke.Payload(*in)
		g.state.Now = max(g.state.Now, step.Time+away.For)
	}
}
