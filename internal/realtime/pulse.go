package realtime

import (
	"context"
	"sync"
	"time"
)

// A process cannot see itself being frozen. It can only notice that its pulse has missed a beat.
const (
	beatEvery = time.Second
	// leastAbsence is the longest time without a beat that still counts as running.
	leastAbsence = beatEvery * 3 / 2
)

// Pulse tells the time in which the process has run from the time in which it was
// away: stopped by a signal or a debugger, or asleep. It is safe for concurrent use.
type Pulse struct {
	mu         sync.Mutex
	clock      *Clock
	last, away time.Duration
	timer      *time.Timer // nil once it has stopped
}

// NewPulse returns a pulse that starts at this moment.
func NewPulse() *Pulse { return &Pulse{clock: Start()} }

// Start calls beat once a second, each time on a goroutine of its own, until [Pulse.Stop].
func (p *Pulse) Start(beat func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.timer = time.AfterFunc(beatEvery, func() {
		p.Read()
		p.mu.Lock()
		if p.timer != nil {
			p.timer.Reset(beatEvery)
		}
		p.mu.Unlock()
		beat()
	})
}

// Stop ends the beats.
func (p *Pulse) Stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.timer.Stop()
	p.timer = nil
}

// Read returns the time since the start, and for how much of it the process was away.
func (p *Pulse) Read() (now, away time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if now = p.clock.Now(); now-p.last > leastAbsence {
		p.away += now - p.last
	}
	p.last = now
	return now, p.away
}

// Awake returns for how long the process has run since the start.
func (p *Pulse) Awake() time.Duration {
	now, away := p.Read()
	return now - away
}

// WithTimeout is [context.WithTimeout], counting only the time in which the process runs.
func (p *Pulse) WithTimeout(parent context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	t := &timeout{Context: parent, pulse: p, began: p.Awake(), limit: limit, done: make(chan struct{})}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.timer = time.AfterFunc(limit, t.check)
	unhook := context.AfterFunc(parent, func() { t.end(parent.Err()) })
	return t, func() {
		unhook()
		t.end(context.Canceled)
	}
}

type timeout struct {
	context.Context
	pulse        *Pulse
	began, limit time.Duration
	done         chan struct{}

	mu    sync.Mutex
	timer *time.Timer
	err   error
}

func (t *timeout) left() time.Duration { return t.limit - (t.pulse.Awake() - t.began) }

// check ends the context, unless the process has been away for some of its time.
func (t *timeout) check() {
	left := t.left()
	if left <= 0 {
		t.end(context.DeadlineExceeded)
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.err == nil {
		t.timer.Reset(left)
	}
}

func (t *timeout) end(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.err == nil {
		t.err = err
		t.timer.Stop()
		close(t.done)
	}
}

// Deadline moves on with each absence.
func (t *timeout) Deadline() (time.Time, bool) { return time.Now().Add(t.left()), true }

func (t *timeout) Done() <-chan struct{} { return t.done }

func (t *timeout) Err() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.err
}
