package machine

import (
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/lifecycle"
)

var tickInput = ownInput(lifecycle.Tick, bus.SourceClock, bus.None{})

func (m *Machine) advanceClock(at time.Duration) {
	s := &m.state
	if at <= s.Now && s.Carry == 0 {
		return
	}
	if at = max(at, s.Now); m.gameTimeRuns() {
		m.runGameTime(at - s.Now)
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

// nextInGameTime returns the timer that is first on that clock, or nil if a tick is.
func (m *Machine) nextInGameTime(withTicks bool) (at time.Duration, first *timer, ok bool) {
	if !m.gameTimeRuns() {
		return 0, nil, false
	}
	at, ok = m.state.NextTick, withTicks && m.ticking()
	if queue := m.timers.game; len(queue) > 0 && (!ok || queue[0].At < at) {
		return queue[0].At, queue[0], true
	}
	return at, nil, ok
}

// earliest returns the timer that is due first, or nil if a tick is. inFrame says that an engine's frame is under way.
func (m *Machine) earliest(inFrame bool) (at time.Duration, first *timer, ok bool) {
	if m.Done() {
		return 0, nil, false
	}
	// At normal speed an engine ticks once a frame, whatever the time. At any other, the clock says how often.
	byClock := m.isHost() && (!m.options.EngineTicks || m.state.Rate != image.Normal)
	if at, first, ok = m.nextInGameTime(byClock); ok {
		at = m.whenGameTimeIs(at)
	}
	var next *timer
	if len(m.timers.real) > 0 {
		next = m.timers.real[0]
	}
	switch {
	case next != nil && (!ok || next.At < at):
		return next.At, next, true
	case !ok || first != nil || !m.options.EngineTicks || inFrame:
		return at, first, ok
	case next == nil: // game time waits for the engine's tick
		return 0, nil, false
	case next.At <= m.state.Now:
		return next.At, next, true
	}
	return max(next.At, max(at, m.state.Now)+MaxLag), next, true // and real time does not wait for long
}

// NextDue returns when, on the logged clock, the next tick or timer is due.
func (m *Machine) NextDue() (at time.Duration, ok bool) {
	at, _, ok = m.earliest(false)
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
