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
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/realtime"
	"github.com/reprise/reprise/internal/watch"
	"github.com/reprise/reprise/lifecycle"
)

// After this many inputs of one batch, or this long, others and ticks get a turn.
const (
	turnInputs = 256
	turnTime   = 2 * time.Millisecond
)

// Live runs a session in real time, for any number of goroutines. Its loop is a
// lock and not a goroutine: whoever holds it may step the machine.
type Live struct {
	codec.Knowing
	around Surroundings

	line      chan struct{} // held by the one goroutine that waits for mu on behalf of a call
	mu        sync.Mutex
	gate      sync.Cond // outside inputs wait here while the machine is between two worlds
	session   *Session
	observers []*observer
	logName   string
	wasBusy   bool
	startedAt time.Time
	onTrial   bool // the game is kept shut for its tasks' trials, so its time stands still
	started   bool
	attached  bool
	stopping  bool

	clock     *hostClock
	tasks     *Tasks
	watches   *watch.Hub
	watchdog  *watchdog
	probation *probation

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
	l = &Live{around: around, line: make(chan struct{}, 1), done: make(chan struct{})}
	l.gate.L = &l.mu
	l.ctx, l.cancel = context.WithCancel(context.Background())
	l.tasks, l.watches = NewTasks(l.ctx, l.inject), watch.NewHub(watched{l})
	p.config.Log.Failed = l.Stop
	if l.session, err = Begin(p, Owner{Tasks: l.updateTasks, Stepped: l.stepped}); err != nil {
		l.cancel()
		return nil, err
	}
	l.Knowing = codec.Know(l.session.Host.Types())
	pulse := realtime.NewPulse()
	l.clock, l.logName = &hostClock{Clock: NewClock(l.session.Host.Now(), around.Adapters), pulse: pulse}, l.session.Name()
	l.probation = newProbation(l.session, pulse)
	l.watchdog = &watchdog{logger: p.config.Logger, mark: l.probation.markStuck, running: l.session.Host.Running()}
	pulse.Start(func() {
		l.clock.beat()
		l.watchdog.check(pulse.Awake())
	})
	l.wg.Go(func() { l.clock.Run(l.ctx, func() { l.runDue(turnTime) }) })
	return l, nil
}

// Boot applies the first input, and returns once the game has started and that is
// on disk. Suspects have their trials first: the tasks, and then a tick or timer.
func (l *Live) Boot(first bus.Message) error {
	due, tryClock := l.probation.firstDue()
	l.mu.Lock()
	if tryClock && due > l.clock.Now() {
		l.clock.Set(due) // the game had got that far, though its log had not
	}
	if !l.stopping {
		at, _ := l.clock.read()
		_ = l.step(at, &first, Waiter{})
	}
	for l.session.Host.Busy() && !l.stopping {
		l.gate.Wait()
	}
	l.mu.Unlock()

	synced := l.Sync() // which also starts the tasks
	l.mu.Lock()
	l.onTrial = l.probation.hasTrials()
	l.mu.Unlock()
	l.probation.awaitTrials(l.ctx)
	if !l.open() {
		return ErrStopped
	}
	if tryClock {
		l.tryDue()
	}
	if synced == nil {
		l.around.NewLog()
	}
	return synced
}

// open lets outside inputs, ticks and timers in, unless the session is stopping.
func (l *Live) open() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.onTrial && !l.stopping {
		l.now() // which tells the game of the trials' time
	}
	l.onTrial, l.started, l.startedAt = false, !l.stopping, time.Now()
	l.attachAdapters()
	l.clock.Woken()
	l.clock.WakeAt(l.session.Host.NextDue())
	l.gate.Broadcast()
	return l.started
}

// tryDue returns when all that is due has run, or is stuck.
func (l *Live) tryDue() {
	ran := make(chan struct{})
	go func() {
		defer close(ran)
		l.runDue(untimed)
	}()
	select {
	case <-ran:
	case <-l.probation.stuck:
	}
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

// now returns the time for the next step, having told the game of any time that must
// not count: in which the process did not run, or in which trials kept everybody out.
func (l *Live) now() time.Duration {
	at, away := l.clock.read()
	if l.onTrial {
		away = at - l.session.Host.Now()
	}
	if away > 0 {
		_ = l.step(at-away, new(machine.WokeInput(away)), Waiter{})
	}
	return at
}

func (l *Live) step(at time.Duration, in *bus.Message, w Waiter) *bus.Error {
	at = l.keepUp(at)
	l.watchdog.steps.Add(1)
	watched, refusal := l.probation.beforeStep(in)
	if before := l.session.Host.Seq(); refusal != nil {
		refusal = l.session.refuse(at, in, refusal, w)
	} else if refusal = l.session.Step(at, in, w); watched {
		l.probation.afterStep(l.session.Host.Seq() > before)
		_ = l.Sync() // so that another death cannot take the game back to before it. A failure stops the session
	}
	if l.session.Over() {
		l.stopping = true
		l.Stop(nil)
	}
	return refusal
}

// updateTasks starts and cancels tasks, under probation and with deadlines that a freeze does not use up.
func (l *Live) updateTasks(start []*machine.Work, drop []uint64, store machine.Store) {
	for _, work := range start {
		work.WithTimeout = l.clock.pulse.WithTimeout
		l.probation.watch(work)
	}
	l.tasks.Update(start, drop, store)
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

	l.endWatches()
	l.cancel()
	l.probation.close()
	l.clock.pulse.Stop()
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
