package machine

import (
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
)

var tickInput = ownInput(lifecycle.Tick, bus.SourceClock, bus.None{})

func (m *Machine) advanceClock(at time.Duration) {
	s := &m.state
	if at <= s.Now {
		return
	}
	if m.gameTimeRuns() {
		s.GameTime += at - s.Now
	}
	if s.Now = at; s.NextTick <= s.GameTime && !m.ticking() {
		m.alignTicks()
	}
}

func (m *Machine) gameTimeRuns() bool {
	s := &m.state
	return s.Ready && !s.Paused && !s.Swapping && !s.Gathering && !s.Closing
}

// clock returns the real time, or else the game time.
func (m *Machine) clock(realTime bool) time.Duration {
	if realTime {
		return m.state.Now
	}
	return m.state.GameTime
}

// ticking reports whether anybody would notice a tick.
func (m *Machine) ticking() bool {
	return m.cast.rosters[lifecycle.HookTick].count() > 0 || m.tickRoute.receivers.count() > 0 || m.guestsTick
}

// alignTicks puts the next tick on the next multiple of the tick's length, so
// that a load does not shift ticks against timers.
func (m *Machine) alignTicks() {
	m.state.NextTick = (m.state.GameTime/m.state.TickEvery + 1) * m.state.TickEvery
}

func (m *Machine) tick(*bus.None) error {
	s := &m.state
	owed := s.NextTick + s.TickEvery
	m.alignTicks()
	s.NextTick = min(s.NextTick, max(owed, s.NextTick-(maxLateTicks-1)*s.TickEvery))
	m.cast.broadcast(lifecycle.HookTick)
	return nil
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
		lead := m.state.Now - m.state.GameTime
		if m.ticking() && !m.options.EngineTicks {
			consider(m.state.NextTick+lead, nil)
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

// NextDue returns when, on the logged clock, the next tick or timer is due.
func (m *Machine) NextDue() (at time.Duration, ok bool) {
	at, _, ok = m.earliest()
	return at, ok
}

// requestPause makes or releases one requester's pause request.
func (m *Machine) requestPause(requester string, hold bool) {
	if m.state.Pausers[requester] == hold {
		return
	}
	m.scope.did("pausing or resuming")
	keepEntry(&m.journal, m.state.Pausers, requester)
	if m.state.Pausers[requester] = true; !hold {
		delete(m.state.Pausers, requester)
	}
	m.role.pauseRequested(requester, hold)
}

func (m *Machine) setPaused(paused bool) {
	if m.state.Paused = paused; paused {
		m.cast.broadcast(lifecycle.HookPaused)
	} else {
		m.cast.broadcast(lifecycle.HookResumed)
	}
}
