package lifecycle

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/state"
)

// Store is where slots and the profile are kept. *savestore.Store is one.
type Store interface {
	Read(slot string) (*state.Slot, error)
	// Write first moves the old slot aside, if keep is above 0, and keeps that many.
	Write(slot *state.Slot, keep int) error
	// Meta describes one slot, and List all of them.
	Meta(slot string) (state.Meta, error)
	List() ([]state.Meta, error)
	Delete(slot string) error
	ReadProfile() ([]state.Record, error)
	WriteProfile([]state.Record) error
}

// Work is one run of a task, for the machine's driver to carry out. It shares
// nothing with the machine, so it may run on any goroutine.
type Work struct {
	ID       uint64
	Name     string
	Deadline time.Duration

	run     workFunc
	onPanic func(cause string, stack []byte)
}

type workFunc func(context.Context, Store) ([]byte, error)

// Work returns the tasks that the last step started, and the ids of those whose
// results are not wanted any more. A save takes its snapshot here, so call it
// before the next step.
func (m *Machine) Work() (started []*Work, dropped []uint64) {
	return m.workFor(m.begun), m.dropped
}

// AllWork returns every pending task, for a driver that takes a machine over.
func (m *Machine) AllWork() []*Work { return m.workFor(slices.Sorted(maps.Keys(m.core.Tasks))) }

func (m *Machine) workFor(ids []uint64) []*Work {
	var work []*Work
	for _, id := range ids {
		if t := m.core.Tasks[id]; t != nil && !m.Done() {
			work = append(work, &Work{id, t.Name, t.Deadline, m.codeOf(t), m.OnPanic})
		}
	}
	return work
}

func (m *Machine) codeOf(t *task) workFunc {
	if t.Owner.IsZero() {
		return m.jobWork(t)
	}
	runner, name, input := m.runners[t.Name], t.Name, t.Input
	return func(ctx context.Context, _ Store) ([]byte, error) {
		if runner == nil {
			return nil, bus.ErrNoHandler.Withf("this build has no task %q", name)
		}
		return runner.run(ctx, input)
	}
}

// Run runs the task, and returns its result as an input. It gives up at the
// deadline, or when ctx ends, even if the task's code does not. progress gets
// the inputs that [Progress] makes, until Run returns.
func (w *Work) Run(ctx context.Context, store Store, progress func(bus.Message)) bus.Message {
	ctx, cancel := context.WithTimeout(ctx, w.Deadline)
	defer cancel()
	meter := &meter{work: w, send: progress}
	defer meter.stop()

	done := make(chan bus.Message, 1)
	go func() {
		var output []byte
		err := error(&panicError{cause: "the task ended its goroutine"})
		defer func() { done <- w.result(ctx, output, err) }()
		defer recoverInto(&err)
		output, err = w.run(context.WithValue(ctx, meterKey{}, meter), store)
	}()
	select {
	case result := <-done:
		return result
	case <-ctx.Done():
		return w.Fail(ctx.Err())
	}
}

// result makes an input of what the task's code returned.
func (w *Work) result(ctx context.Context, output []byte, err error) bus.Message {
	switch p, panicked := errors.AsType[*panicError](err); {
	case panicked:
		if w.onPanic != nil && p.stack != nil {
			w.onPanic(p.cause, p.stack)
		}
		return w.Fail(bus.ErrFailed.Withf("%v", err))
	case err != nil && ctx.Err() != nil:
		return w.Fail(ctx.Err())
	case len(output) > maxTaskResult:
		return w.Fail(bus.ErrTooLarge.Withf("task %q gave %d bytes, and the limit is %d MiB", w.Name, len(output), maxTaskResult>>20))
	}
	return w.report(output, err)
}

// Fail returns the input that ends the task with an error, in place of running
// it. [context.DeadlineExceeded] stands for the task's own deadline.
func (w *Work) Fail(err error) bus.Message {
	if errors.Is(err, context.DeadlineExceeded) {
		err = bus.ErrTimeout.Withf("task %q missed its deadline of %v", w.Name, w.Deadline)
	}
	return w.report(nil, err)
}

func (w *Work) report(output []byte, err error) bus.Message {
	message := driverInput(taskDone, bus.SourceTask, TaskReport{Task: w.ID, Name: w.Name, Error: bus.AsError(err), Damaged: errors.Is(err, state.ErrDamaged)})
	message.Blob = output
	return message
}

// missing gives the code 404 to an error about something that does not exist.
func missing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return bus.ErrNoHandler.Withf("%v", err)
	}
	return err
}

// Progress reports, from inside a task or a scene's loader, how much of it is
// done, from 0 to 1. Steps of less than a hundredth are not logged.
func Progress(ctx context.Context, fraction float64) {
	m, ok := ctx.Value(meterKey{}).(*meter)
	if !ok {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if fraction = min(fraction, 1); m.send != nil && (fraction >= m.shown+0.01 || fraction == 1 && m.shown < 1) {
		m.shown = fraction
		m.send(driverInput(TaskProgress, bus.SourceTask, TaskReport{Task: m.work.ID, Name: m.work.Name, Fraction: fraction}))
	}
}

type meterKey struct{}

// meter passes on one task's progress.
type meter struct {
	mu    sync.Mutex
	work  *Work
	send  func(bus.Message)
	shown float64
}

func (m *meter) stop() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.send = nil
}
