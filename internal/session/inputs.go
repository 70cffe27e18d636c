package session

import (
	"math"
	"slices"
	"time"

	"github.com/reprise/reprise/bus"
)

// These are the ways into a live session, and the ways to look at it.

// enter takes the lock once outside inputs may run. It returns false if the session is stopping.
func (l *Live) enter() bool {
	l.mu.Lock()
	for !l.stopping && l.gateShut() {
		l.gate.Wait()
	}
	return !l.stopping
}

// tryEnter takes the lock if an outside input may run at once.
func (l *Live) tryEnter() bool {
	if !l.mu.TryLock() {
		return false
	}
	if l.stopping || l.gateShut() {
		l.mu.Unlock()
		return false
	}
	return true
}

func (l *Live) gateShut() bool { return !l.started || l.session.Host.Busy() }

// Request applies one outside input.
func (l *Live) Request(in *bus.Message, w Waiter) {
	open := l.enter()
	defer l.mu.Unlock()
	if !open {
		w.Reply(bus.Reply{Err: ErrStopped})
		return
	}
	_ = l.step(l.now(), in, w)
}

// Submit applies outside inputs in order, without their replies. A source, if given, replaces theirs.
func (l *Live) Submit(inputs []bus.Message, source string) (err error) {
	for len(inputs) > 0 && err == nil {
		if l.enter() {
			inputs, err = l.takeTurn(inputs, source)
		} else {
			err = ErrStopped
		}
		l.mu.Unlock()
	}
	return err
}

func (l *Live) takeTurn(inputs []bus.Message, source string) (rest []bus.Message, err error) {
	at, began := l.now(), time.Now()
	for i := range inputs {
		if i == turnInputs || l.stopping || l.session.Host.Busy() || i > 0 && time.Since(began) > turnTime {
			return inputs[i:], nil
		}
		in := inputs[i]
		if source != "" {
			in.Source = source
		}
		if refusal := l.step(at, &in, Waiter{}); refusal != nil && in.Stream != "" {
			return nil, refusal // a gap: what follows would be refused too
		}
	}
	return nil, nil
}

// inject applies a task's progress or result.
func (l *Live) inject(in bus.Message) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.stopping {
		_ = l.step(l.now(), &in, Waiter{Reply: func(bus.Reply) {}})
	}
}

const untimed time.Duration = math.MaxInt64

// runDue applies the ticks and timers that are due, for one turn.
func (l *Live) runDue(limit time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.clock.Woken(); !l.started || l.stopping {
		return // Boot sets the clock when it is done
	}
	l.takeDue(l.session.Host.Due, turnInputs, limit)
}

// takeDue applies what next finds to be due, up to so many inputs and for about so long.
func (l *Live) takeDue(next func(time.Duration) (bus.Message, bool), inputs int, limit time.Duration) {
	at, began := l.now(), time.Now()
	for range inputs {
		in, due := next(at)
		if !due || l.stopping {
			break
		}
		if _ = l.step(at, &in, Waiter{}); time.Since(began) > limit {
			break
		}
	}
	l.clock.WakeAt(l.session.Host.NextDue())
}

// Frame runs the timers that are due, and then one tick. If the game is not at normal speed, it runs the ticks that are due.
func (l *Live) Frame() error {
	l.runDue(untimed)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stopping {
		return ErrStopped
	}
	if tick, wanted := l.session.Host.NextTick(); wanted {
		_ = l.step(l.now(), &tick, Waiter{})
	} else if l.started {
		l.takeDue(l.session.Host.DueInFrame, math.MaxInt, frameTime)
	}
	return nil
}

// Sync waits until every step so far is on disk.
func (l *Live) Sync() error { return l.session.Sync() }

// Durable returns the seq of the last message on disk.
func (l *Live) Durable() uint64 { return l.session.Durable() }

// Stuck names a handler that has not returned, or is empty.
func (l *Live) Stuck() string { return l.watchdog.stuckIn() }

// Look calls read between two steps, and tells it how long ago the game started.
func (l *Live) Look(read func(s *Session, uptime time.Duration)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var uptime time.Duration
	if l.started {
		uptime = time.Since(l.startedAt)
	}
	read(l.session, uptime)
}

type observer struct{ see func(*bus.Step) }

// Observe calls see with each step from now on, until stop is called.
func (l *Live) Observe(see func(*bus.Step)) (stop func()) {
	o := &observer{see}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.observers = append(l.observers, o)
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.observers = slices.DeleteFunc(l.observers, func(other *observer) bool { return other == o })
	}
}
