package machine

import (
	"time"

	"github.com/reprise/reprise/bus"
)

// woke says that nobody could reach the host for a while: its process was frozen or
// asleep, or it was trying its tasks after a crash. Its step has the time at which
// that began, and leaves the clock at its end.
var woke = bus.NewEvent[absence]("lifecycle", "woke")

// lagged says that the processor has not kept up with the game's speed. Its step moves the clock as that of woke does.
var lagged = bus.NewEvent[absence]("lifecycle", "lagged")

type absence struct {
	For time.Duration `json:"after_ns"`
}

// WokeInput returns the input with which a host accounts for real time in which it did not run.
func WokeInput(after time.Duration) bus.Message {
	return ownInput(woke, bus.SourceHost, absence{after})
}

// LaggedInput returns the input with which a host gives up on the game time that it is behind by.
func LaggedInput(by time.Duration) bus.Message { return ownInput(lagged, bus.SourceHost, absence{by}) }

func (h *Host) lag(behind *absence) error {
	h.state.Now += behind.For
	return nil
}

// wake moves real time on, but not game time. Whoever the host waits for gets a whole deadline again.
func (h *Host) wake(away *absence) error {
	h.state.Now += away.For
	h.peers.extendDeadlines()
	return nil
}

// keepTime keeps a guest's clocks with the host's. It cannot wait its turn behind a scene change, as messages do.
func (g *Guest) keepTime(step *bus.Step) {
	if in := step.Input(); in.Topic == woke.Topic() || in.Topic == lagged.Topic() {
		var away absence
		_ = bus.Decode(in.Data, &away) // the host has encoded it
		g.state.Now = max(g.state.Now, step.Time+away.For)
	}
	if change, found := loggedRate(step); found {
		g.state.Speed, g.state.Rate = change.Speed, change.Rate
	}
}
