package machine

import (
	"context"
	"errors"
	"io/fs"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/autosave"
	"github.com/reprise/reprise/internal/erased"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// Store is where slots and the profile are kept. *savestore.Store is one.
type Store interface {
	autosave.Store
	ReadProfile() ([]state.Record, error)
	WriteProfile([]state.Record) error
}

// Output is all that one step gives its driver. It is valid until the next step.
type Output struct {
	// Step has the messages, which share the input's bytes.
	Step *bus.Step
	// Start is the tasks to run once the step is on disk. Drop has the ids of
	// those whose results are not wanted any more.
	Start []*Work
	Drop  []uint64
	// Saving says that one of Start writes a slot, which holds this very moment.
	Saving bool
	// Due is when, on the logged clock, the next tick or timer is, if HasDue.
	Due    time.Duration
	HasDue bool
}

func (m *Machine) result() *Output {
	m.output = Output{Step: &m.courier.step, Start: m.workFor(m.tasks.begun), Drop: m.tasks.dropped}
	m.scope.rest() // to begin a save, the game's code has been asked to describe it
	m.output.Saving = m.frozen != nil
	m.output.Due, m.output.HasDue = m.NextDue()
	return &m.output
}

// Work is one run of a task, for the machine's driver to carry out. It shares
// nothing with the machine, so it may run on any goroutine.
type Work struct {
	ID       uint64
	Name     string
	Deadline time.Duration
	About    lifecycle.TaskReport
	// WithTimeout measures the deadline. A driver may put a clock of its own in the place of [context.WithTimeout].
	WithTimeout func(context.Context, time.Duration) (context.Context, context.CancelFunc)

	run     workFunc
	options *Options
}

type workFunc func(context.Context, Store) ([]byte, error)

// AllWork returns every pending task, for a driver that takes a machine over.
func (m *Machine) AllWork() []*Work { return m.workFor(sortedKeys(m.tasks.pending)) }

func (m *Machine) workFor(ids []uint64) (work []*Work) {
	for _, id := range ids {
		if t := m.tasks.pending[id]; t != nil && !m.Done() {
			about := lifecycle.TaskReport{Task: id, Name: t.Name, Owner: t.Owner, Input: m.hashInput(t)}
			work = append(work, &Work{
				ID: id, Name: t.Name, Deadline: t.Deadline, About: about,
				WithTimeout: context.WithTimeout, run: m.codeOf(t), options: &m.options,
			})
		}
	}
	return work
}

// hashInput is never 0. The input of a task that reads or writes a slot is that slot's name.
func (m *Machine) hashInput(t *image.Task) uint32 {
	if t.Owner == nobody && t.Name != fetchTask {
		return uint32(xxh3.HashString(m.jobs.current().Slot)) | 1
	}
	return uint32(xxh3.Hash(t.Input)) | 1
}

func (m *Machine) codeOf(t *image.Task) workFunc {
	if t.Owner.IsZero() {
		return m.jobWork(t)
	}
	code, types, name, input := m.taskCode[t.Name], m.types, t.Name, t.Input
	return func(ctx context.Context, _ Store) ([]byte, error) {
		if code == nil {
			return nil, bus.ErrNoHandler.Withf("this build has no task %q", name)
		}
		return code.Run(ctx, types, input)
	}
}

// RunsGameCode tells the game's own tasks and its scenes' loaders from those that only use the store.
func RunsGameCode(task lifecycle.TaskReport) bool {
	return task.Owner != nobody || task.Name == fetchTask
}

// Wrap makes [Work.Run] call around, on the task's own goroutine, which in turn calls the task's code.
func (w *Work) Wrap(around func(ctx context.Context, code func())) {
	run := w.run
	w.run = func(ctx context.Context, store Store) (output []byte, err error) {
		around(ctx, func() { output, err = run(ctx, store) })
		return output, err
	}
}

// Refuse makes [Work.Run] give an error, and not call the task's code.
func (w *Work) Refuse(err error) {
	w.run = func(context.Context, Store) ([]byte, error) { return nil, err }
}

// Run runs the task, and returns its result as an input. It gives up at the
// deadline, or when ctx ends, even if the task's code does not. progress gets
// the inputs that [lifecycle.Progress] makes, until Run returns.
func (w *Work) Run(ctx context.Context, store Store, progress func(bus.Message)) bus.Message {
	ctx, cancel := w.WithTimeout(ctx, w.Deadline)
	defer cancel()
	meter := &meter{work: w, send: progress}
	defer meter.stop()

	done := make(chan bus.Message, 1)
	go func() {
		var output []byte
		err := error(&panicError{cause: "the task ended its goroutine"})
		defer func() { done <- w.result(ctx, output, err) }()
		defer recoverInto(&err)
		output, err = w.run(context.WithValue(ctx, erased.ProgressKey{}, meter.show), store)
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
	switch {
	case isPanic(err):
		w.options.showPanic(err)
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
	report := w.About
	report.Error, report.Damaged = bus.AsError(err), errors.Is(err, state.ErrDamaged)
	message := ownInput(taskDone, bus.SourceTask, report)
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

// meter passes on one task's progress.
type meter struct {
	mu    sync.Mutex
	work  *Work
	send  func(bus.Message)
	shown float64
}

// show passes over steps of less than a hundredth.
func (m *meter) show(fraction float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if fraction = min(fraction, 1); m.send != nil && (fraction >= m.shown+0.01 || fraction == 1 && m.shown < 1) {
		m.shown = fraction
		m.send(m.work.Progress(fraction))
	}
}

func (m *meter) stop() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.send = nil
}
