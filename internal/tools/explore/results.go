package explore

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/lifecycle"
)

// maxKeptOutput is how many bytes of the results of tasks that were run are kept from one round to the next.
const maxKeptOutput = 64 << 20

// results has what tasks have given. With those, a script does the same each time that it is played.
type results struct {
	recorded map[recordedTask][]byte

	mu    sync.Mutex
	ran   map[[2]string]ranTask // by name and input
	bytes int

	withheld sync.Map // the names of the tasks that would have had to run
}

type recordedTask struct {
	name  string
	input uint32
}

// ranTask is how a task or a scene's loader has ended.
type ranTask struct {
	Name          string
	Input, Output []byte
	Err           *bus.Error
	Stack         []byte // of its panic
}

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

// runOnce runs a task or a scene's loader, unless it has run on that input before. No two run at once.
func (r *rig) runOnce(work *machine.Work, input string) bus.Message {
	r.results.mu.Lock()
	defer r.results.mu.Unlock()
	task, ok := r.results.ran[[2]string{work.Name, input}]
	if !ok {
		result := work.Run(context.Background(), nil, nil)
		report, _ := machine.TaskEnd(&result)
		task = ranTask{work.Name, []byte(input), result.Blob, report.Error, r.stack}
		r.results.keep(task)
	}
	if r.stack = task.Stack; task.Err != nil {
		return work.Fail(task.Err)
	}
	return work.Succeed(task.Output)
}

// keep needs the lock, or else that no script is under way.
func (rs *results) keep(tasks ...ranTask) {
	if rs.ran == nil {
		rs.ran = map[[2]string]ranTask{}
	}
	for _, t := range tasks {
		rs.ran[[2]string{t.Name, string(t.Input)}] = t
		rs.bytes += 2*(recordSize+len(t.Input)) + len(t.Output) + len(t.Stack)
	}
}

// kept returns what keep was given. No script may be under way.
func (rs *results) kept() []ranTask { return slices.Collect(maps.Values(rs.ran)) }

// trim forgets the results if they take too much memory. No script may be under way.
func (rs *results) trim() {
	if rs.bytes > maxKeptOutput {
		rs.ran, rs.bytes = nil, 0
	}
}
