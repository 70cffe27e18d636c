package explore

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/lifecycle"
)

// Two of the machine's own tasks.
const (
	slotReader = "save.read"
	slotWriter = "save.write"
)

const (
	// maxChain is how many of the game's tasks may follow from each other with no time passing. The next waits.
	maxChain = 64
	// storeSteps is how many steps a save or a load counts for.
	storeSteps = 32
	// maxKeptOutput is how many bytes of the outputs of tasks that were run are kept from one round to the next.
	maxKeptOutput = 64 << 20
)

// errInjected is how a task fails that was made to, or that was not allowed to run.
var errInjected = errors.New("the explorer has made this task fail")

// settle ends the pending tasks, oldest first, and those that follow from them.
// Only the tasks that are pending now are made to fail.
func (r *rig) settle(f fate) {
	if f == hold {
		return
	}
	first := len(r.pending)
	for n := 0; len(r.pending) > 0 && !r.over() && (n < first+maxChain || r.host.Busy() && n < maxAtOnce); n++ {
		work := r.pending[0]
		if r.pending = r.pending[1:]; f == fail && n < first && r.host.Ready() {
			r.step(new(work.Fail(errInjected)))
		} else {
			r.step(new(r.resultOf(work)))
		}
	}
}

// resultOf returns the input that ends a task.
func (r *rig) resultOf(work *machine.Work) bus.Message {
	input := r.host.TaskInput(work)
	if output, ok := r.results.recorded[recordedTask{work.Name, work.About.Input}]; ok && !r.usesStore(work, input) {
		return work.Succeed(output)
	}
	if !machine.RunsGameCode(work.About) {
		r.steps += storeSteps
		return work.Run(context.Background(), &r.store, nil)
	}
	if work.About.Owner.IsZero() || slices.Contains(r.game.Explore.Tasks, work.Name) {
		return r.results.run(work, input)
	}
	if output, known := r.host.SureOutput(work); known {
		return work.Succeed(output)
	}
	r.results.withheld.Store(work.Name, true)
	return work.Fail(errInjected)
}

// usesStore reports whether a task is about a slot that is in memory, so that no recorded result will do.
func (r *rig) usesStore(work *machine.Work, slot string) bool {
	return work.Name == slotWriter || !machine.RunsGameCode(work.About) && r.store.slots[slot] != nil
}

// sendReport takes the recorded progress or result of a task, if such a task is pending.
func (r *rig) sendReport(in *bus.Message) *bus.Step {
	report, ends := machine.TaskEnd(in)
	if !ends {
		return r.step(in)
	}
	i := slices.IndexFunc(r.pending, func(w *machine.Work) bool {
		if report.Input == 0 { // a log of format 1 has only the task's number
			return w.Name == report.Name && w.ID == report.Task
		}
		return w.Name == report.Name && w.About.Input == report.Input && w.About.Owner == report.Owner
	})
	if i < 0 {
		return nil
	}
	work := r.pending[i]
	switch r.pending = slices.Delete(r.pending, i, i+1); {
	case report.Error != nil:
		return r.step(new(work.Fail(report.Error)))
	case report.Input != 0 && work.Name == slotReader, r.usesStore(work, r.host.TaskInput(work)):
		return r.step(new(r.resultOf(work)))
	}
	return r.step(new(work.Succeed(in.Blob)))
}

// results has the outputs of tasks. With those, a script does the same each time that it is played.
type results struct {
	recorded map[recordedTask][]byte

	mu    sync.Mutex
	ran   map[ranTask][]byte
	bytes int

	withheld sync.Map // the names of the tasks that would have had to run
}

type (
	recordedTask struct {
		name  string
		input uint32
	}
	ranTask struct{ name, input string }
)

// record keeps the first output that a log has for a task and its input.
func (rs *results) record(report lifecycle.TaskReport, output []byte) {
	if rs.recorded == nil {
		rs.recorded = map[recordedTask][]byte{}
	}
	task := recordedTask{report.Name, report.Input}
	if _, known := rs.recorded[task]; !known {
		rs.recorded[task] = output
	}
}

// run runs a task or a scene's loader, unless it has succeeded on that input before. No two run at once.
func (rs *results) run(work *machine.Work, input string) bus.Message {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	task := ranTask{work.Name, input}
	if output, ok := rs.ran[task]; ok {
		return work.Succeed(output)
	}
	result := work.Run(context.Background(), nil, nil)
	if report, _ := machine.TaskEnd(&result); report.Error == nil {
		if rs.ran == nil {
			rs.ran = map[ranTask][]byte{}
		}
		rs.ran[task], rs.bytes = result.Blob, rs.bytes+recordSize+len(input)+len(result.Blob)
	}
	return result
}

// trim forgets the outputs if they take too much memory. No script may be under way.
func (rs *results) trim() {
	if rs.bytes > maxKeptOutput {
		rs.ran, rs.bytes = nil, 0
	}
}
