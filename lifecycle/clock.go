package lifecycle

import (
	"time"

	"github.com/reprise/reprise/bus"
)

// Tick is the input that runs the Tick hooks.
var Tick = bus.NewEvent[bus.None]("lifecycle", "tick")

var tickInput = driverInput(Tick, bus.SourceClock, bus.None{})

func (m *Machine) advanceClock(at time.Duration) {
	if at <= m.core.Now {
		return
	}
	if m.gameTimeRuns() {
		m.core.GameTime += at - m.core.Now
	}
	m.core.Now = at
	if m.core.NextTick <= m.core.GameTime && !m.ticking() {
		m.alignTicks()
	}
}

func (m *Machine) gameTimeRuns() bool {
	c := &m.core
	return c.Ready && !c.Paused && !c.Rebuilding && !c.Gathering && !c.Closing
}

func (m *Machine) clockOf(realTime bool) time.Duration {
	if realTime {
		return m.core.Now
	}
	return m.core.GameTime
}

// ticking reports whether anybody would notice a tick.
func (m *Machine) ticking() bool {
	return m.rosters[HookTick].count() > 0 || m.tickListeners.count() > 0 || m.guestsTick
}

// alignTicks puts the next tick on the next multiple of the tick's length, so
// that a load does not shift ticks against timers.
func (m *Machine) alignTicks() {
	m.core.NextTick = (m.core.GameTime/m.core.TickEvery + 1) * m.core.TickEvery
}

func (m *Machine) tick(*bus.None) error {
	c := &m.core
	owed := c.NextTick + c.TickEvery
	m.alignTicks()
	c.NextTick = min(c.NextTick, max(owed, c.NextTick-(maxCatchUp-1)*c.TickEvery))
	m.broadcast(HookTick)
	return nil
}

// NextTick returns the input for one tick, for an engine that ticks the game
// itself. It returns false if the game is paused or nothing in it ticks.
func (m *Machine) NextTick() (bus.Message, bool) {
	return tickInput, m.gameTimeRuns() && m.ticking() && !m.Done()
}

// NextDue returns when, on the logged clock, [Machine.Due] will next have an input.
func (m *Machine) NextDue() (at time.Duration, ok bool) {
	at, _, ok = m.earliest()
	return at, ok
}

// Due returns the earliest tick or timer that is due by now, as an input.
func (m *Machine) Due(now time.Duration) (bus.Message, bool) {
	at, t, ok := m.earliest()
	switch {
	case !ok || at > now:
		return bus.Message{}, false
	case t == nil:
		return tickInput, true
	case m.core.Guest != nil:
		m.timers.remove(t) // it fires when it comes back from the host
	}
	return t.input(), true
}

// earliest returns the timer that is due first, or nil if a tick is.
func (m *Machine) earliest() (at time.Duration, first *timer, ok bool) {
	if m.Done() {
		return 0, nil, false
	}
	consider := func(due time.Duration, t *timer) {
		if !ok || due < at {
			at, first, ok = due, t, true
		}
	}
	if m.gameTimeRuns() {
		lead := m.core.Now - m.core.GameTime
		if m.ticking() && !m.EngineTicks && m.core.Guest == nil {
			consider(m.core.NextTick+lead, nil)
		}
		if len(m.timers.game) > 0 {
			consider(m.timers.game[0].At+lead, m.timers.game[0])
		}
	}
	if len(m.timers.real) > 0 {
		consider(m.timers.real[0].At, m.timers.real[0])
	}
	return at, first, ok
}
