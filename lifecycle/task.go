package lifecycle

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/state"
)

// Task is work that runs off the loop, where it may block, read files and use
// the network. Its result returns as a logged input, so replay does not run it.
// One that is pending at a crash or in a save runs again.
type Task[In, Out any] struct {
	*runner
	deadline time.Duration
}

// runner is a task's code with its types erased.
type runner struct {
	name string
	run  func(ctx context.Context, input []byte) ([]byte, error)
	err  error
}

// NewTask declares a task. In and Out are encoded as state is. The game must
// have a type with an [OnDone] for it.
func NewTask[In, Out any](name string, run func(context.Context, In) (Out, error)) *Task[In, Out] {
	return &Task[In, Out]{deadline: defaultTaskDeadline, runner: &runner{
		name: name,
		err:  errors.Join(bus.CheckName("task name", name), codec.Check(reflect.TypeFor[In]()), codec.Check(reflect.TypeFor[Out]())),
		run: func(ctx context.Context, input []byte) ([]byte, error) {
			var in In
			if err := state.Decode(input, &in); err != nil {
				return nil, err
			}
			out, err := run(ctx, in)
			if err != nil {
				return nil, err
			}
			return state.Encode(&out)
		},
	}}
}

// WithDeadline returns the task with another deadline than one minute. Past it
// the task's context ends, and its result is [bus.ErrTimeout].
func (t *Task[In, Out]) WithDeadline(deadline time.Duration) *Task[In, Out] {
	return &Task[In, Out]{t.runner, deadline}
}

// Start runs the task for the running component, once this step is on disk. A
// task started before the component is restored is an asynchronous init: the
// component, and the boot or scene that it belongs to, wait for it.
func (t *Task[In, Out]) Start(ctx *Context, in In) {
	c, m := ctx.owner("start a task"), ctx.m
	input, err := state.Encode(&in)
	switch {
	case err != nil:
		abort("the input of task %q: %w", t.name, err)
	case c.kind.results[t.name] == nil || m.runners[t.name] != t.runner:
		abort("type %q starts the task %q, so it needs an OnDone for it", c.kind.name, t.name)
	case len(m.core.Tasks) >= maxTasks:
		abort("%d tasks are already pending", maxTasks)
	case c.active():
		m.did("starting a task")
		early := c.Next <= phaseRestore
		m.startTask(c, task{Name: t.name, Input: input, Deadline: t.deadline, Init: early, Awaited: early && m.horizonOf(c) < phaseRestore})
	}
}

// resultFunc takes a task's result.
type resultFunc func(value any, ctx *Context, output []byte, err error) error

// OnDone takes the results of the component's own runs of a task. If done
// returns an error, that is reported as [Failed]; after an asynchronous init,
// the component has failed too.
func OnDone[T, In, Out any](task *Task[In, Out], done func(*T, *Context, Out, error) error) Option {
	return func(t *Type) {
		t.check(task.err)
		checkReceiver[T](t, "its handler for the task "+task.name)
		t.runners = append(t.runners, task.runner)
		ensure(&t.results)
		t.results[task.name] = func(value any, ctx *Context, output []byte, err error) error {
			var out Out
			if err == nil {
				err = state.Decode(output, &out)
			}
			return done(value.(*T), ctx, out, err)
		}
	}
}

var (
	// TaskProgress is the input made by [Progress].
	TaskProgress = bus.NewEvent[TaskReport]("lifecycle", "progress")
	taskDone     = bus.NewEvent[TaskReport]("lifecycle", "done")
)

// TaskReport is what a running or finished task says of itself.
type TaskReport struct {
	Task     uint64     `json:"task"`
	Name     string     `json:"name"`
	Fraction float64    `json:"fraction,omitzero"`
	Error    *bus.Error `json:"error,omitzero"`
	Damaged  bool       `json:"damaged,omitzero"` // the error is about a damaged file
}

// task is a pending run of a task.
type task struct {
	Name     string
	Input    []byte
	Deadline time.Duration
	Owner    state.SaveID
	Init     bool `cbor:",omitempty"` // its owner waits for it
	Awaited  bool `cbor:",omitempty"` // and so does the job that brought its owner
}

func (m *Machine) startTask(c *component, t task) uint64 {
	m.core.LastTask++
	t.Owner = c.ID
	m.core.Tasks[m.core.LastTask] = &t
	m.holdTask(c, m.core.LastTask, 1)
	m.begun = append(m.begun, m.core.LastTask)
	return m.core.LastTask
}

// holdTask counts a task in (by 1) or out (by -1) of its owner's holdings.
func (m *Machine) holdTask(c *component, id uint64, by int) {
	ensure(&c.holdings().tasks)
	if c.holds.tasks[id] = true; by < 0 {
		delete(c.holds.tasks, id)
	}
	if m.core.Tasks[id].Init {
		c.holds.initTasks += by
	}
	if m.core.Tasks[id].Awaited {
		m.initTasks += by
	}
}

func (m *Machine) endTask(c *component, id uint64) {
	m.holdTask(c, id, -1)
	delete(m.core.Tasks, id)
}

func (m *Machine) dropTasks(c *component) {
	for id := range c.holdings().tasks {
		m.endTask(c, id)
		m.dropped = append(m.dropped, id)
	}
}

// pendingTasks returns the tasks that a save keeps, oldest first. Init starts the others again.
func (m *Machine) pendingTasks(c *component) []task {
	var tasks []task
	for _, id := range slices.Sorted(maps.Keys(c.holds.tasks)) {
		if t := m.core.Tasks[id]; !t.Init {
			tasks = append(tasks, *t)
		}
	}
	return tasks
}

// reported returns the task that the running report is about, if it is this machine's.
func (m *Machine) reported(report *TaskReport) *task {
	if m.ctx.source != m.taskSource() {
		return nil
	}
	return m.core.Tasks[report.Task]
}

func (m *Machine) taskSource() string {
	if m.core.Guest != nil {
		return m.core.Guest.Source
	}
	return bus.SourceTask
}

func (m *Machine) taskDone(report *TaskReport) error {
	t := m.reported(report)
	if t == nil {
		return nil
	}
	c, output := m.holder(t.Owner), m.handling().Blob
	m.endTask(c, report.Task)
	if c == &m.own {
		m.jobTaskDone(report, output)
		return nil
	}
	err := m.run(frame{self: c, message: m.ctx.message, source: m.ctx.source}, func() error {
		take := c.kind.results[t.Name]
		switch {
		case take == nil:
			return errors.New("its type has no OnDone for it")
		case report.Error != nil:
			return take(c.value, &m.ctx, nil, report.Error)
		}
		return take(c.value, &m.ctx, output, nil)
	})
	switch {
	case err != nil && t.Init:
		m.fail(c, "task "+t.Name, err)
	case err != nil:
		m.report(c, "task "+t.Name, err)
	case c.blocked && c.holds.initTasks == 0:
		c.blocked = false
		m.queueUp(c)
	}
	return nil
}

func (m *Machine) taskProgress(report *TaskReport) error {
	if t := m.reported(report); t != nil && t.Name == fetchTask {
		tell(m, SceneProgress, SceneLoading{string(t.Input), report.Fraction})
	}
	return nil
}
