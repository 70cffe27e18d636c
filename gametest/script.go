package gametest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/replay"
)

// Scripted is for a test that gives a game the inputs of a log, as `replay test` writes one.
//
// The game's tasks and the loader of [lifecycle.LoadedScenes] are held until the test ends
// them, and no task times out. A refusal is logged and does not fail the test, nor does a
// result for a task that has not been started: the fix for a bug may cause either.
func Scripted() Option { return func(o *options) { o.scripted = true } }

func (l *life) holds(task pendingTask) bool {
	return slices.Contains(l.hold, task.Name) || l.scripted && l.machine.ReachesOut(task.About)
}

// carriedOut fails the test for an input that came to nothing, unless the test is scripted.
func (r *run) carriedOut(input string, err error) {
	r.t.Helper()
	if !r.scripted {
		r.accepted(input, err)
	} else if err != nil && !errors.Is(err, ErrNoReply) {
		r.t.Logf("%s: %v", input, err)
	}
}

// Finish ends the oldest held task of a name with a result, without running it. The result
// has the task's own type, or is a [json.RawMessage] that spells it as the tools spell state.
//
// Here and in the other calls that take one task, "fetch#2" means the second oldest of those named "fetch".
func Finish[T any](g *Game, task string, result T) {
	g.t.Helper()
	g.endTask(task, func(work *pendingTask) {
		g.t.Helper()
		output, err := encodeResult(g.machine, work.Name, &result)
		g.accepted(task, err)
		g.step(work.Succeed(output), nil)
	})
}

func encodeResult(m *machine.Host, task string, pointer any) ([]byte, error) {
	want, given := m.ResultType(task), reflect.ValueOf(pointer).Elem()
	if want == nil {
		return nil, errors.New("it is a task of the machine's own: use Run or Fail")
	}
	if given.Type().AssignableTo(want) {
		result := reflect.New(want)
		result.Elem().Set(given)
		return m.Types().Encode(result.Interface())
	}
	if text, ok := pointer.(*json.RawMessage); ok {
		output, err := codec.FromJSON(*text)
		if err != nil {
			return nil, err
		}
		return output, m.Types().Decode(output, reflect.New(want).Interface())
	}
	return nil, fmt.Errorf("the task gives a %v, and this result is a %v", want, given.Type())
}

// FinishAsLogged ends the oldest held task of a name with the result that a log or report has at seq.
// That may be too large to write in a test, as a slot is.
func (g *Game) FinishAsLogged(task, path string, seq uint64) {
	g.t.Helper()
	g.endTask(task, func(work *pendingTask) {
		g.t.Helper()
		var output []byte
		g.must(inLog(path, seq, func(log *replay.Log) error {
			step, err := log.Step(seq)
			if err != nil {
				return err
			}
			if report, ok := machine.TaskEnd(step.Input()); !ok || report.Name != work.Name || report.Error != nil {
				return fmt.Errorf("seq %d of %s is no result of the task %q", seq, log.Path(), work.Name)
			}
			output = step.Input().Blob
			return nil
		}))
		g.step(work.Succeed(output), nil)
	})
}

// Run runs the oldest held task of a name. Others of that name stay held.
func (g *Game) Run(task string) {
	g.t.Helper()
	g.endTask(task, g.runTask)
}

// Progress reports how much of the oldest held task of a name is done, from 0 to 1.
func (g *Game) Progress(task string, fraction float64) {
	g.t.Helper()
	if !(0 <= fraction && fraction <= 1) {
		g.t.Fatalf("%s: a task's progress is from 0 to 1, and not %v", task, fraction)
	}
	if work := g.heldTask(task); work != nil {
		g.step(work.Progress(fraction), nil)
		g.settle()
	}
}

func (g *Game) endTask(task string, end func(*pendingTask)) {
	g.t.Helper()
	if work := g.heldTask(task); work != nil {
		end(g.takeTask(func(p pendingTask) bool { return p.Work == work }))
		g.settle()
	}
}

// heldTask returns nil only in a scripted test.
func (g *Game) heldTask(task string) *machine.Work {
	g.t.Helper()
	name, number, _ := strings.Cut(task, "#")
	nth, err := strconv.Atoi(cmp.Or(number, "1"))
	if err != nil || nth < 1 {
		g.t.Fatalf("%q names no task: after the # goes a number from 1", task)
	}
	for _, p := range g.tasks {
		if p.Name == name {
			if nth--; nth == 0 {
				return p.Work
			}
		}
	}
	g.carriedOut("the test", fmt.Errorf("no task %q is held; these are: %q", task, g.Held()))
	return nil
}

// Suspend lets real time pass while the process does not run, as when its computer sleeps. Game time stands still.
func (g *Game) Suspend(d time.Duration) {
	g.t.Helper()
	if d < 0 || d > math.MaxInt64-g.now {
		g.t.Fatalf("time cannot advance by %v", d)
	}
	g.step(machine.WokeInput(d), nil)
	g.now += d
	g.settle()
}
