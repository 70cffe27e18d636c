package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/lifecycle"
)

// turn is how many inputs of one batch are stepped before others, and ticks, get a turn.
const turn = 256

// Live runs a session in real time, for any number of goroutines. Its loop is a
// lock and not a goroutine: whoever holds it may step the machine.
type Live struct {
	around Surroundings

	mu        sync.Mutex
	gate      sync.Cond // outside inputs wait here while the machine is between two worlds
	session   *Session
	observers []*observer
	logName   string
	wasBusy   bool
	startedAt time.Time
	started   bool
	attached  bool
	stopping  bool

	clock    *Clock
	tasks    *Tasks
	watchdog *watchdog

	ctx      context.Context // ends when the session stops
	cancel   context.CancelFunc
	wg       sync.WaitGroup
	stopOnce sync.Once
	done     chan struct{}
	err      error
}

// Surroundings is the program around a live session.
type Surroundings struct {
	// Adapters bring focus and quit. The first that is an [application.Clock] supplies the time.
	Adapters []application.Adapter
	// NewLog is called once the game has started, and after each rollover. It is the time to remove old logs.
	NewLog func()
	// Ended is called once the log is closed and no task runs, with what [Live.Wait] will return.
	Ended func(error)
}

// NewLive creates the session's log. Outside inputs wait until [Live.Boot] has been called.
func NewLive(p *Plan, around Surroundings) (l *Live, err error) {
	l = &Live{around: around, done: make(chan struct{})}
	l.gate.L = &l.mu
	l.ctx, l.cancel = context.WithCancel(context.Background())
	l.tasks = NewTasks(l.ctx, l.inject)
	p.config.Log.Failed = l.Stop
	if l.session, err = Begin(p, Owner{Tasks: l.tasks.Update, Stepped: l.stepped}); err != nil {
		l.cancel()
		return nil, err
	}
	l.clock, l.logName = NewClock(l.session.Host.Now(), around.Adapters), l.session.Name()
	l.watchdog = newWatchdog(p.config.Logger, l.session.Host.Running())
	l.wg.Go(func() { l.clock.Run(l.ctx, l.runDue) })
	return l, nil
}

// Boot applies the first input, and returns once the game has started and that is on disk.
func (l *Live) Boot(first bus.Message) error {
	l.mu.Lock()
	if !l.stopping {
		l.watched(func() { _ = l.step(l.clock.Now(), &first, Waiter{}) })
	}
	for l.session.Host.Busy() && !l.stopping {
		l.gate.Wait()
	}
	l.started, l.startedAt = !l.stopping, time.Now()
	started := l.started
	l.attachAdapters()
	l.clock.WakeAt(l.session.Host.NextDue())
	l.gate.Broadcast()
	l.mu.Unlock()
	if !started {
		return ErrStopped
	}
	err := l.Sync()
	if err == nil {
		l.around.NewLog()
	}
	return err
}

// attachAdapters starts each adapter, the first time that it is called.
func (l *Live) attachAdapters() {
	if l.attached || l.stopping {
		return
	}
	l.attached = true
	for _, adapter := range l.around.Adapters {
		go func() {
			if err := adapter.Attach(l.ctx, l.Caller(bus.SourceAdapter)); err != nil && l.ctx.Err() == nil {
				l.session.config.Logger.Error("an adapter has stopped", "adapter", fmt.Sprintf("%T", adapter), "error", err)
			}
		}()
	}
}

// watched runs steps under the watchdog.
func (l *Live) watched(steps func()) {
	l.watchdog.arm()
	steps()
	l.watchdog.disarm()
}

func (l *Live) step(at time.Duration, in *bus.Message, w Waiter) *bus.Error {
	refusal := l.session.Step(at, in, w)
	if l.session.Over() {
		l.stopping = true
		l.Stop(nil)
	}
	return refusal
}

// stepped does what a step asks of the program around it.
func (l *Live) stepped(out *machine.Output) {
	l.clock.WakeAt(out.Due, out.HasDue)
	if !l.attached && slices.ContainsFunc(out.Step.Messages, func(m bus.Message) bool { return m.Topic == application.Joined.Topic() }) {
		l.attachAdapters()
	}
	for _, o := range l.observers {
		o.see(out.Step)
	}
	busy := l.session.Host.Busy()
	if !busy && l.wasBusy {
		l.gate.Broadcast()
	}
	l.wasBusy = busy
	// A log rolls over only at a keyframe, so its name need not be asked for after every step.
	if l.session.pace.lastPoint == out.Step.Time && l.session.Name() != l.logName {
		l.logName = l.session.Name()
		l.wg.Go(l.around.NewLog)
	}
}

// Stop ends the session, from any goroutine. With a nil cause, the session says how it went.
func (l *Live) Stop(cause error) {
	l.stopOnce.Do(func() { go l.shutDown(cause) })
}

func (l *Live) shutDown(cause error) {
	l.mu.Lock()
	l.stopping = true
	l.gate.Broadcast()
	if err := l.session.Err(); err != nil || errors.Is(cause, ErrStopped) {
		cause = err
	}
	l.watchdog.close()
	if l.err = l.session.Close(); errors.Is(cause, l.err) || l.err == nil {
		l.err = cause
	} else {
		l.err = errors.Join(cause, l.err)
	}
	l.mu.Unlock()

	l.cancel()
	l.wg.Wait()
	l.tasks.Wait()
	l.around.Ended(l.err)
	close(l.done)
}

// Done is closed once the session has stopped.
func (l *Live) Done() <-chan struct{} { return l.done }

// Wait waits until the session has stopped. It returns nil if the game quit in order.
func (l *Live) Wait() error {
	<-l.done
	return l.err
}

// Quit raises the quit event, and makes sure of its effect whatever its listeners do.
func (l *Live) Quit() {
	_ = application.PublishQuit(l.ctx, l.Caller(bus.SourceOwner)) // refused if the game is quitting already
	_ = lifecycle.Quit.Call(l.ctx, l.Caller(bus.SourceOwner), bus.None{})
}
