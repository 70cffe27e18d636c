package session

import (
	"context"
	"slices"
	"time"

	"github.com/reprise/reprise/bus"
)

// These are the ways into a live session, and the ways to look at it.

// enter takes the lock once outside inputs may run. It returns false if the session is stopping.
func (l *Live) enter() bool {
	l.mu.Lock()
	for !l.stopping && (!l.started || l.session.Host.Busy()) {
		l.gate.Wait()
	}
	return !l.stopping
}

// Request applies one outside input.
func (l *Live) Request(in *bus.Message, w Waiter) {
	open := l.enter()
	defer l.mu.Unlock()
	if !open {
		w.Reply(bus.Reply{Err: ErrStopped})
		return
	}
	l.watched(func() { _ = l.step(l.clock.Now(), in, w) })
}

// Submit applies outside inputs in order, without their replies. A source, if given, replaces theirs.
func (l *Live) Submit(inputs []bus.Message, source string) (err error) {
	for len(inputs) > 0 && err == nil {
		if l.enter() {
			l.watched(func() { inputs, err = l.takeTurn(inputs, source) })
		} else {
			err = ErrStopped
		}
		l.mu.Unlock()
	}
	return err
}

func (l *Live) takeTurn(inputs []bus.Message, source string) (rest []bus.Message, err error) {
	at := l.clock.Now()
	for i := range inputs {
		if i == turn || l.stopping || l.session.Host.Busy() {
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

// Caller returns the session as one source in this process uses it. Its replies do not wait for the disk.
func (l *Live) Caller(source string) bus.Caller { return caller{l, source} }

type caller struct {
	live   *Live
	source string
}

func (c caller) Call(ctx context.Context, in bus.Message) (reply bus.Reply, err error) {
	if err := ctx.Err(); err != nil {
		return reply, err
	}
	in.Source = c.source
	replies := make(chan bus.Reply, 1)
	c.live.Request(&in, Waiter{Reply: func(r bus.Reply) { replies <- r }})
	select {
	case reply = <-replies:
	case <-ctx.Done():
		return reply, ctx.Err()
	}
	if reply.Err != nil {
		return reply, reply.Err
	}
	return reply, nil
}

// inject applies a task's progress or result.
func (l *Live) inject(in bus.Message) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.stopping {
		l.watched(func() { _ = l.step(l.clock.Now(), &in, Waiter{Reply: func(bus.Reply) {}}) })
	}
}

// runDue applies the ticks and timers that are due, for one turn.
func (l *Live) runDue() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.clock.Woken(); !l.started || l.stopping {
		return // Boot sets the clock when it is done
	}
	l.watched(func() {
		at := l.clock.Now()
		for range turn {
			in, due := l.session.Host.Due(at)
			if !due || l.stopping {
				break
			}
			_ = l.step(at, &in, Waiter{})
		}
	})
	l.clock.WakeAt(l.session.Host.NextDue())
}

// Frame runs the timers that are due, and then one tick.
func (l *Live) Frame() error {
	l.runDue()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stopping {
		return ErrStopped
	}
	if tick, wanted := l.session.Host.NextTick(); wanted {
		l.watched(func() { _ = l.step(l.clock.Now(), &tick, Waiter{}) })
	}
	return nil
}

// Sync waits until every step so far is on disk.
func (l *Live) Sync() error { return l.session.Sync() }

// Durable returns the seq of the last message on disk.
func (l *Live) Durable() uint64 { return l.session.Durable() }

// Stuck names a handler that has not returned, or is empty.
func (l *Live) Stuck() string {
	if stuck := l.watchdog.stuck.Load(); stuck != nil {
		return *stuck
	}
	return ""
}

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
