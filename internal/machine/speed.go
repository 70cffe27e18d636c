package machine

import (
	"math"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/lifecycle"
)

// The game's speed is part of its world. From it the host works out the rate at which
// game time runs, and logs each change, so that every guest keeps the same time.
//
// At any speed but the normal one, no tick or timer is dropped. The driver takes no
// step later than [Host.Reach], so the logged clock falls behind if the processor does.
// A [LaggedInput] then makes up the real time, and game time has simply run slower.

const (
	// MaxLag is how far the logged clock may fall behind. It is longer than an engine's frame.
	MaxLag = 100 * time.Millisecond

	maxFastTime = maxTimerSpan // past this game time, it runs no faster than real time
	maxLead     = 512          // ticks and timers by which a fast game may be ahead of a guest
	minPointAge = time.Second
)

var rateSet = bus.NewEvent[rateChange]("lifecycle", "rate")

type rateChange struct {
	Speed image.Speed `json:"speed"`
	Rate  image.Speed `json:"rate"`
}

func (h *Host) setSpeed(request *lifecycle.Speed) error {
	const least = 1 / float64(image.RealTime)
	speed, most := image.Full, image.Full.Factor()
	switch factor := request.Factor; {
	case request.Full && factor != 0 && factor != most:
		return bus.ErrBadPayload.Withf(`give "factor" or "full", and not both`)
	case request.Full:
	case !(least <= factor && factor <= most): // NaN too
		return bus.ErrBadPayload.Withf(`"factor" is %v: want %v to %.0f, or "full": true. To stop game time, send %s`, factor, least, most, lifecycle.Pause.Topic())
	default:
		if speed = image.Speed(math.Round(factor * float64(image.RealTime))); speed == image.RealTime {
			speed = image.Normal
		}
	}
	h.changed = h.changed || speed != h.state.World.Speed
	h.state.World.Speed = speed
	h.takeUpSpeed()
	return nil
}

// takeUpSpeed tells the game if its world has another speed than it last heard of.
func (h *Host) takeUpSpeed() {
	s := &h.state
	if s.Speed == s.World.Speed {
		return
	}
	s.Speed = s.World.Speed
	tell(h.Machine, lifecycle.SpeedChanged, lifecycle.Speed{Factor: s.Speed.Factor(), Full: s.Speed == image.Full})
	call := alarmCall{For: forAutosave}
	if t := h.timers.byOwner[nobody][call.name()]; t != nil { // its clock depends on the speed
		h.setAlarm(call, t.At-h.clock(t.Real))
	}
}

// setRate ends a step of the host's.
func (h *Host) setRate() {
	s, in := &h.state, h.courier.step.Input()
	if h.Done() {
		return
	}
	rate := s.Speed
	if s.GameTime >= maxFastTime || rate > image.RealTime && h.peers.lagging() {
		rate = min(rate, image.RealTime)
	}
	// A guest that has just joined, or a build that has just recovered the game, may have another.
	if rate != s.Rate || rate != image.Normal && in.Topic == join.Topic() || IsResume(in) && s.Tempo != (image.Tempo{}) {
		event := ownInput(rateSet, bus.SourceHost, rateChange{s.Speed, rate})
		event.Cause, s.Rate = in.Seq, rate
		h.courier.record(event)
	}
}

// loggedRate returns the change of rate with which a step ends, if there is one.
func loggedRate(step *bus.Step) (change rateChange, found bool) {
	last := step.Messages[len(step.Messages)-1]
	if last.Topic != rateSet.Topic() {
		return change, false
	}
	change, err := rateSet.Payload(last)
	return change, err == nil && change.Speed.Valid() && change.Rate.Valid()
}

// Speed returns the seconds of game time that now pass in a real second, unless the game is paused.
func (m *Machine) Speed() float64 { return m.state.Rate.Factor() }

// Reach returns the latest time, up to now, that the next step may have.
func (h *Host) Reach(now time.Duration) time.Duration {
	if h.state.Rate == image.Normal {
		return now
	}
	if at, _, ok := h.nextInGameTime(true); ok {
		return min(now, max(h.whenGameTimeIs(at), h.state.Now))
	}
	return now
}

// PointAge scales the age at which a recovery point is due. A fast game gets through
// more steps in that time, and a recovery would have to run them all again.
func (m *Machine) PointAge(normal time.Duration) time.Duration {
	return max(time.Duration(float64(normal)/max(m.state.Speed.Factor(), 1)), minPointAge)
}
