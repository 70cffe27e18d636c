package explore

import (
	"context"
	"errors"
	"slices"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/machine"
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
		return r.runOnce(work, input)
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
