package machine

import (
	"time"

	"github.com/reprise/reprise/internal/image"
)

// This file converts between real time and game time. Each sum is split in two, so that none overflows.

const thousand = int64(image.RealTime)

// maxCarry is the game time of one real nanosecond at full speed.
const maxCarry = time.Duration(image.Full / image.RealTime)

// runGameTime lets some real time pass for the game.
func (m *Machine) runGameTime(passed time.Duration) {
	s := &m.state
	from, rate, whole := s.GameTime, int64(s.Rate), int64(passed)/thousand
	switch {
	case s.Rate == image.Normal:
		s.GameTime, s.Carry = from+passed, 0
		return
	case s.Rate > image.RealTime && whole > int64(maxFastTime-from)/rate:
		s.GameTime = max(maxFastTime, from+passed)
		return
	}
	rest := int64(passed)%thousand*rate + s.Carry
	s.GameTime, s.Carry = from+time.Duration(whole*rate+rest/thousand), rest%thousand

	// No real nanosecond may fall on the very moment of a tick or timer, so the host stops there and carries the rest.
	if due, _, ok := m.nextInGameTime(true); ok && m.isHost() {
		if over := s.GameTime - max(due, from); 0 < over && over <= maxCarry {
			s.GameTime, s.Carry = s.GameTime-over, s.Carry+int64(over)*thousand
		}
	}
}

// whenGameTimeIs returns the first moment on the logged clock at which game time has got that far.
func (m *Machine) whenGameTimeIs(at time.Duration) time.Duration {
	s := &m.state
	if s.Rate == image.Normal {
		return s.Now + at - s.GameTime
	}
	gap, rate := int64(at-s.GameTime), int64(s.Rate)
	rest := gap%rate*thousand - s.Carry
	if rest > 0 {
		rest += rate - 1 // to round up
	}
	return s.Now + time.Duration(min(gap/rate, int64(maxTimerSpan)/thousand)*thousand+rest/rate)
}
