package machine

import (
	"errors"
	"slices"
	"strings"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/lifecycle"
)

type job = image.Job

// The kinds of job.
const (
	jobBoot   = "boot"
	jobLoad   = "load"
	jobScene  = "scene"
	jobSave   = "save"
	jobAuto   = "autosave"
	jobRescue = "rescue" // the autosave of a game that has just been recovered
	jobList   = "list"
	jobDelete = "delete"
	jobLeave  = "leave"
	jobPace   = "pace" // a fast game makes sure that its guests keep up
	jobQuit   = "quit"
	jobReload = "reload" // part of a recovery, and never in a log
)

// jobs is the queue of things that take several steps. They run one at a time,
// in the order asked for. Each works through the stages that its kind's plan names.
type jobs struct {
	queue  []*job
	plans  map[string][]string // by kind
	stages map[string]stage    // by name

	settle func()      // delivers what a stage has raised
	halted func() bool // the machine cannot go on
	ended  func(*job)  // a job has left the queue, well or badly

	saver *saver // nil in a guest
}

// stage is one part of a job. It returns errWait to be called again after the next input.
type stage func(*job) error

var errWait = errors.New("not yet")

// The runs of stages that several plans have.
const (
	startGlobals = " replace inits systems platform globals "
	startScenes  = " enter scene-inits start resume "
)

// plans splits each kind's list of stages into their names.
func plans(lists map[string]string) map[string][]string {
	split := map[string][]string{jobReload: strings.Fields("fetch" + startGlobals + startScenes)}
	for kind, list := range lists {
		split[kind] = strings.Fields(list)
	}
	return split
}

func (q *jobs) add(j *job) { q.queue = append(q.queue, j) }

// current returns the job whose turn it is, or nil.
func (q *jobs) current() *job {
	if len(q.queue) == 0 {
		return nil
	}
	return q.queue[0]
}

// waiting reports whether a job of that kind has yet to begin.
func (q *jobs) waiting(kind string) bool { return q.findWaiting(kind) >= 0 }

func (q *jobs) findWaiting(kind string) int {
	return slices.IndexFunc(q.queue, func(j *job) bool { return j.Kind == kind && j.Done == "" })
}

// run takes the jobs as far as they can go without another input.
func (q *jobs) run() {
	for j := q.current(); j != nil && j.Task == 0 && !q.halted(); j = q.current() {
		plan := q.plans[j.Kind]
		next := slices.Index(plan, j.Done) + 1
		if j.Err != nil || next == len(plan) {
			q.queue[0], q.queue = nil, q.queue[1:]
			q.ended(j)
			q.settle()
			continue
		}
		err := q.stages[plan[next]](j)
		if q.settle(); !errors.Is(err, errWait) {
			j.Done, j.Err = plan[next], bus.AsError(err)
		} else if q.current() == j { // or it has let another go first
			return
		}
	}
}

// knows reports whether a job from a keyframe is one that the queue can run.
func (q *jobs) knows(j *job) bool {
	plan := q.plans[j.Kind]
	return plan != nil && j.Kind != jobReload && (j.Done == "" || slices.Contains(plan, j.Done)) &&
		len(j.Data) <= len(j.Scenes) && (j.Kind != jobScene || len(j.Scenes)+len(j.Leaving) > 0)
}

// endJob tells the game, and whoever asked, how a job went.
func (m *Machine) endJob(j *job) {
	switch {
	case j.Kind == jobReload: // nobody has asked for it
		return
	case j.Err == nil:
	case j.Kind == jobScene:
		tell(m, lifecycle.SceneFailed, lifecycle.SceneFailure{Scene: slices.Concat(j.Scenes, j.Leaving)[0], Cause: j.Err.Text})
	case j.Kind == jobSave, j.Kind == jobAuto, j.Kind == jobRescue, j.Kind == jobQuit, j.Kind == jobLoad:
		tell(m, lifecycle.SaveFailed, lifecycle.SaveFailure{Slot: j.Slot, Cause: j.Err.Text})
	}
	m.role.jobEnded(j)
}

// startTask makes a job wait for one of the machine's own tasks.
func (m *Machine) startTask(j *job, name, input string) {
	j.Task = m.tasks.start(image.Task{Name: name, Input: []byte(input), Deadline: storeDeadline})
}

// takeResult returns what a job's last task gave, once.
func takeResult(j *job) (result []byte, ok bool) {
	result, j.Result = j.Result, nil
	return result, result != nil
}
