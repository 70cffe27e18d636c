package lifecycle

import (
	"context"
	"reflect"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/erased"
	"github.com/reprise/reprise/state"
)

// Task is work that runs off the loop, where it may block, read files and use
// the network. Its result returns as a logged input, so replay does not run it.
// One that is pending at a crash or in a save runs again.
type Task[In, Out any] struct {
	code     *erased.Task
	deadline time.Duration
	err      error // what is wrong with the declaration
}

const defaultTaskDeadline = time.Minute

// NewTask declares a task. In and Out are encoded as state is. The game must
// have a type with an [OnDone] for it.
func NewTask[In, Out any](name string, run func(context.Context, In) (Out, error)) *Task[In, Out] {
	return &Task[In, Out]{
		deadline: defaultTaskDeadline,
		err:      bus.CheckName("task name", name),
		code: &erased.Task{Name: name, In: reflect.TypeFor[In](), Out: reflect.TypeFor[Out](), Run: func(ctx context.Context, types *codec.Catalog, input []byte) ([]byte, error) {
			var in In
			if err := types.Decode(input, &in); err != nil {
				return nil, err
			}
			out, err := run(ctx, in)
			if err != nil {
				return nil, err
			}
			return types.Encode(&out)
		}},
	}
}

// WithDeadline returns the task with another deadline than one minute. Past it
// the task's context ends, and its result is [bus.ErrTimeout].
func (t *Task[In, Out]) WithDeadline(deadline time.Duration) *Task[In, Out] {
	return &Task[In, Out]{t.code, deadline, t.err}
}

// Start runs the task for the running component, once this step is on disk. A
// task started before the component is restored is an asynchronous init: the
// component, and the boot or scene that it belongs to, wait for it.
func (t *Task[In, Out]) Start(ctx *Context, in In) { ctx.runtime().StartTask(t.code, &in, t.deadline) }

// OnDone takes the results of the component's own runs of a task. If done
// returns an error, that is reported as [Failed]; after an asynchronous init,
// the component has failed too.
func OnDone[T, In, Out any](task *Task[In, Out], done func(*T, *Context, Out, error) error) Option {
	return func(t *Type) {
		t.check(task.err)
		checkReceiver[T](t, "its handler for the task "+task.code.Name)
		t.spec().Tasks = append(t.spec().Tasks, task.code)
		put(&t.spec().Results, task.code.Name, &erased.Result[Context]{Name: erased.NameOf(done), Call: func(value any, ctx *Context, types *codec.Catalog, output []byte, err error) error {
			var out Out
			if err == nil {
				err = types.Decode(output, &out)
			}
			return done(value.(*T), ctx, out, err)
		}})
	}
}

// Progress reports, from inside a task or a scene's loader, how much of it is
// done, from 0 to 1. Steps of less than a hundredth are not logged.
func Progress(ctx context.Context, fraction float64) {
	if report, ok := ctx.Value(erased.ProgressKey{}).(func(float64)); ok {
		report(fraction)
	}
}

// TaskProgress is the input made by [Progress].
var TaskProgress = bus.NewEvent[TaskReport]("lifecycle", "progress")

// TaskReport is what a running or finished task says of itself.
type TaskReport struct {
	Task uint64 `json:"task"`
	Name string `json:"name"`
	// Owner is the component that started it, and Input is a hash of its input.
	// With them, a changed build can tell which of its tasks a logged result is for.
	Owner    state.SaveID `json:"owner,omitzero"`
	Input    uint32       `json:"input,omitzero"`
	Fraction float64      `json:"fraction,omitzero"`
	Error    *bus.Error   `json:"error,omitzero"`
	Damaged  bool         `json:"damaged,omitzero"` // the error is about a damaged file
}
