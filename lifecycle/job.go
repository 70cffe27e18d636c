package lifecycle

import (
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/state"
)

// job is something that takes several steps: boot, a scene change, a save, a
// load, quitting. Jobs run one at a time, in the order asked for. Each is data,
// and works through the stages that its kind's plan lists.
type job struct {
	Kind  jobKind
	Stage int
	Reply uint64 // the command that waits for it; in a guest, the barrier

	Slot    string
	Meta    state.Meta // what the request gave, or what was read
	Scenes  []string   // to enter
	Leaving []string
	Process string

	Replace    bool // every loaded scene is left
	Fresh      bool
	Optional   bool // a missing slot means a new game
	Vetoed     bool
	Thumbnails bool

	Records []state.Record    // read from the slot, or encoded for it
	Cut     uint64            // the seq at which Records were encoded, if they were
	World   *world            // about to be loaded
	Rand    *rand.PCG         // the generator as it was saved
	Data    map[string][]byte // of the scenes to enter

	Task    uint64 // the one that it waits for
	Result  []byte // of the task that has just finished
	Barrier *barrier
	Err     *bus.Error // ends the job
	Trouble *bus.Error // is the job's reply, but does not end it
	Damaged bool
}

type jobKind string

const (
	jobBoot   jobKind = "boot"
	jobLoad   jobKind = "load"
	jobScene  jobKind = "scene"
	jobSave   jobKind = "save"
	jobAuto   jobKind = "autosave"
	jobList   jobKind = "list"
	jobDelete jobKind = "delete"
	jobLeave  jobKind = "leave"
	jobGather jobKind = "gather" // the end of boot, in a rebuilt game
	jobQuit   jobKind = "quit"
)

// stage is one part of a job. It returns errWait to be called again after the next input.
type stage func(*Machine, *job) error

var errWait = errors.New("not yet")

// plan returns the stages of a kind of job.
func plan(kind jobKind) []stage {
	switch kind {
	case jobBoot:
		return []stage{readSlot, checkSlot, replaceWorld, awaitInits, raiseSystemsReady, awaitInits, startGlobals,
			fetchScenes, enterWorld, awaitInits, startScenes, resumeWorld, gatherProcesses, awaitBarrier, sendLetters}
	case jobLoad:
		return []stage{readSlot, checkSlot, fetchScenes, replaceWorld, awaitInits, raiseSystemsReady, awaitInits, startGlobals,
			enterWorld, awaitInits, startScenes, resumeWorld, sendLetters, awaitBarrier, announceLoad}
	case jobScene:
		return []stage{chooseScenes, fetchScenes, swapScenes, awaitInits, startScenes, awaitBarrier, queueAutosave}
	case jobSave, jobAuto:
		return saveStages()
	case jobQuit:
		return append(saveStages(), dismissProcesses, awaitBarrier, stop)
	case jobList:
		return []stage{runTask(listTask)}
	case jobDelete:
		return []stage{runTask(deleteTask)}
	case jobGather:
		return []stage{gatherProcesses, awaitBarrier}
	case jobLeave:
		return []stage{seeOff, awaitBarrier, removeProcess}
	}
	return nil
}

func saveStages() []stage {
	return []stage{gatherRecords, awaitSaveBarrier, runSaveHooks, cutGuests, awaitSaveBarrier, runTask(writeTask), announceSave}
}

// request queues the job that the running command asks for, and defers the reply to its end.
func (m *Machine) request(j *job) error {
	switch {
	case m.ctx.readOnly:
		return bus.ErrBadPayload.Withf("the answer needs the disk, so it cannot be given at once: use Request, not Ask")
	case m.core.Salvaging && j.Kind != jobList:
		return m.redo(j)
	case m.core.Closing && j.Kind != jobLeave:
		return bus.ErrRefused.Withf("the game is quitting")
	case len(m.core.Jobs) >= maxJobs && j.Kind != jobQuit:
		return bus.ErrOverloaded.Withf("%d scene changes, saves and loads already wait their turn", maxJobs)
	}
	if refusal := m.putOff(m.ctx.message, &m.own, ""); refusal != nil {
		return refusal
	}
	j.Reply = m.handling().Seq
	m.core.Jobs = append(m.core.Jobs, j)
	return nil
}

// runJobs takes the jobs as far as they can go without another input.
func (m *Machine) runJobs() {
	for len(m.core.Jobs) > 0 && m.core.Fatal == "" {
		j := m.core.Jobs[0]
		if j.Task != 0 {
			return
		}
		stages := m.plan(j)
		if j.Err != nil || j.Stage >= len(stages) {
			m.endJob()
			m.settle()
			continue
		}
		err := stages[j.Stage](m, j)
		m.settle()
		if errors.Is(err, errWait) {
			return
		}
		j.Stage, j.Err = j.Stage+1, bus.AsError(err)
	}
}

func (m *Machine) plan(j *job) []stage {
	if m.core.Guest != nil {
		return guestPlan(j.Kind)
	}
	return plan(j.Kind)
}

// endJob ends the first job, well or badly.
func (m *Machine) endJob() {
	j := m.core.Jobs[0]
	m.core.Jobs[0], m.core.Jobs = nil, m.core.Jobs[1:]
	m.cancelAlarm(alarmCall{For: forBarrier})
	if m.core.Salvaging && j.Kind != jobList {
		m.core.Rebuilding = false
	}
	outcome := j.outcome()
	if j.Err != nil {
		m.jobFailed(j)
	}
	switch {
	case m.core.Guest != nil:
		m.arriveFor(j, outcome)
	case j.Kind == jobList && outcome == nil:
		m.reply(j.Reply, j.Result, nil)
	default:
		m.reply(j.Reply, nil, outcome)
	}
}

func (j *job) outcome() error {
	switch {
	case j.Err != nil:
		return j.Err
	case j.Trouble != nil:
		return j.Trouble
	}
	return nil
}

func (m *Machine) jobFailed(j *job) {
	switch j.Kind {
	case jobScene:
		tell(m, SceneFailed, SceneFailure{slices.Concat(j.Scenes, j.Leaving)[0], j.Err.Text})
	case jobSave, jobAuto, jobQuit, jobLoad:
		tell(m, SaveFailed, SaveFailure{j.Slot, j.Err.Text})
	}
	switch {
	case j.Kind == jobQuit && m.core.Guest == nil:
		m.halt(bus.ErrFailed.Withf("the game could not be saved, and the next start will recover it from the log: %v", j.Err))
	case j.Kind == jobBoot, j.Kind == jobLoad && m.core.Guest != nil:
		m.core.Damaged = j.Damaged
		m.halt(j.Err)
	case j.Slot == autoSlot && j.Kind != jobLoad && j.Kind != jobDelete:
		m.planAutosave()
	}
}

// runTask returns the stage that starts one of the machine's own tasks.
func runTask(name string) stage {
	return func(m *Machine, j *job) error {
		m.startJobTask(j, name, "")
		return nil
	}
}

func (m *Machine) startJobTask(j *job, name, input string) {
	j.Task = m.startTask(&m.own, task{Name: name, Input: []byte(input), Deadline: storeDeadline})
}

func (m *Machine) jobTaskDone(report *TaskReport, output []byte) {
	j := m.core.Jobs[0]
	j.Task, j.Result, j.Err, j.Damaged = 0, append([]byte{}, output...), report.Error, report.Damaged
	if m.core.Guest != nil && errors.Is(j.outcome(), bus.ErrNoHandler) {
		j.Err = nil // a guest need not have components in every scene
	}
}

// takeResult returns what the job's last task gave, once.
func (j *job) takeResult() (result []byte, ok bool) {
	result, j.Result = j.Result, nil
	return result, result != nil
}

func awaitInits(m *Machine, _ *job) error {
	if m.initTasks > 0 {
		return errWait
	}
	return nil
}
