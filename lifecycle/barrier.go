package lifecycle

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/state"
)

// The stages at which the host waits for other processes.
const (
	stageBoot  = "boot"  // a process has just joined
	stageScene = "scene" // the host is changing scenes
	stageSave  = "save"  // clients put their records
	stageCut   = "cut"   // guests send their state as of this very seq
	stageLoad  = "load"  // the world is being replaced
	stageLeave = "leave" // a guest sends its last state
	stageQuit  = "quit"  // the game is saved, and is about to stop
)

var (
	clientStages = []string{stageBoot, stageScene, stageSave, stageLoad, stageQuit}
	guestStages  = []string{stageBoot, stageScene, stageCut, stageLoad, stageQuit}
)

var (
	barrierRaised = bus.NewEvent[barrierCall]("lifecycle", "barrier")
	arrive        = bus.NewCommand[arrival]("lifecycle", "arrive")
)

// barrierCall tells processes what the host waits for.
type barrierCall struct {
	Barrier   uint64   `json:"barrier"` // the seq of this event
	Stage     string   `json:"stage"`
	Processes []string `json:"processes"`
	Deadline  float64  `json:"deadline"` // in seconds
	Scenes    []string `json:"scenes,omitzero"`
	Leaving   []string `json:"leaving,omitzero"`
	Fresh     bool     `json:"fresh,omitzero"`
	Slot      string   `json:"slot,omitzero"`
}

// arrival says that a process has done what a barrier asks, or why it could not.
// A guest's records are its Blob.
type arrival struct {
	Process string `json:"process"`
	Barrier uint64 `json:"barrier"`
	Error   string `json:"error,omitzero"`
}

// barrier is a job's wait for other processes.
type barrier struct {
	Seq     uint64
	Stage   string
	Waiting []string
	Timed   bool // its deadline is running
	Err     *bus.Error
}

// raiseBarrier calls the processes that take part in a stage, and reports whether there are any.
func (m *Machine) raiseBarrier(j *job, call barrierCall) bool {
	for _, name := range slices.Sorted(maps.Keys(m.core.Processes)) {
		if slices.Contains(m.core.Processes[name].Barriers, call.Stage) {
			call.Processes = append(call.Processes, name)
		}
	}
	if len(call.Processes) > 0 {
		j.Barrier = &barrier{Stage: call.Stage, Waiting: call.Processes, Seq: m.callBarrier(call)}
	}
	return len(call.Processes) > 0
}

// callBarrier logs a barrier ahead of whatever is queued, so that its seq marks
// this very moment, and returns that seq.
func (m *Machine) callBarrier(call barrierCall) uint64 {
	call.Barrier, call.Deadline = m.core.Seq+1, m.core.BarrierDeadline.Seconds()
	message, err := barrierRaised.Message(call)
	if err == nil && (call.Stage == stageBoot || call.Stage == stageLoad) {
		message.Blob, err = m.welcome(call.Processes)
	}
	if err != nil {
		m.halt(err)
		return 0
	}
	message.Source, message.Cause = bus.SourceHost, m.cause()
	m.record(message)
	return call.Barrier
}

// gatherProcesses holds game time until the processes that the game awaits have booted.
func gatherProcesses(m *Machine, j *job) error {
	if m.core.Gathering = len(m.core.Await) > 0 && !m.core.Salvaging; m.core.Gathering {
		j.Barrier = &barrier{Stage: stageBoot, Waiting: slices.Clone(m.core.Await)}
	}
	return nil
}

func dismissProcesses(m *Machine, j *job) error {
	m.raiseBarrier(j, barrierCall{Stage: stageQuit})
	return nil
}

// awaitSaveBarrier waits for the job's barrier. If anybody misses it, the job fails.
func awaitSaveBarrier(m *Machine, j *job) error {
	b := j.Barrier
	switch {
	case b == nil:
		return nil
	case len(b.Waiting) > 0 && b.Err == nil:
		if !b.Timed {
			b.Timed = true
			m.setAlarm(alarmCall{For: forBarrier}, m.core.BarrierDeadline)
		}
		return errWait
	}
	j.Barrier, m.core.Gathering = nil, false
	m.cancelAlarm(alarmCall{For: forBarrier})
	if b.Err != nil {
		m.report(nil, "the "+b.Stage+" barrier", b.Err)
		return b.Err
	}
	return nil
}

// awaitBarrier waits for a barrier of a job that goes on even if somebody misses it.
func awaitBarrier(m *Machine, j *job) error {
	err := awaitSaveBarrier(m, j)
	if missed, ok := err.(*bus.Error); ok { //nolint:errorlint // it is not wrapped
		j.Trouble = missed
		return nil
	}
	return err
}

// standing returns the barrier that the running job has raised, if any.
func (m *Machine) standing() *barrier {
	if len(m.core.Jobs) == 0 {
		return nil
	}
	return m.core.Jobs[0].Barrier
}

// excuse stops waiting for a process at any barrier but boot's. A save cannot
// do without a guest's state, so it fails.
func (m *Machine) excuse(name string) {
	b := m.standing()
	if b == nil || b.Stage == stageBoot || !slices.Contains(b.Waiting, name) {
		return
	}
	if b.admit(name); b.Stage == stageCut && b.Err == nil {
		b.Err = bus.ErrFailed.Withf("the guest %q went before it had sent its state", name)
	}
}

func (b *barrier) admit(name string) {
	b.Waiting = slices.DeleteFunc(slices.Clone(b.Waiting), func(other string) bool { return other == name })
}

// admitBooted lets the processes that have booted through the barrier that gathers them.
func (m *Machine) admitBooted() {
	if b := m.standing(); b != nil && b.Stage == stageBoot {
		for _, name := range b.Waiting {
			if p := m.core.Processes[name]; p != nil && p.Booting == 0 {
				b.admit(name)
			}
		}
	}
}

func (m *Machine) arrive(a *arrival) error {
	p, b := m.core.Processes[a.Process], m.standing()
	if p != nil && p.Loading == a.Barrier {
		p.Loading = 0 // even if it is late
	}
	switch {
	case p == nil:
		return bus.ErrNoHandler.Withf("no process has joined as %.80q", a.Process)
	case p.Guest && m.ctx.source != bus.GuestPrefix+a.Process:
		return bus.ErrForbidden.Withf("only the guest %q itself can arrive as it", a.Process)
	case p.Booting != 0 && p.Booting == a.Barrier:
		if p.Booting = 0; a.Error != "" {
			m.report(nil, "the boot barrier", fmt.Errorf("the process %q could not start: %s", a.Process, a.Error))
		}
		m.admitBooted()
		return nil
	case b == nil || b.Seq != a.Barrier || b.Seq == 0 || !slices.Contains(b.Waiting, a.Process):
		return fmt.Errorf("barrier %d does not wait for %q", a.Barrier, a.Process)
	}
	b.admit(a.Process)
	var err error
	if a.Error != "" {
		err = fmt.Errorf("%s", a.Error)
	} else if b.Stage == stageCut || b.Stage == stageLeave {
		var records []state.Record
		records, err = m.recordsFrom(a.Process, m.handling().Blob, &struct{}{})
		m.core.Jobs[0].Records = append(m.core.Jobs[0].Records, records...)
	}
	if err != nil && b.Err == nil {
		b.Err = bus.ErrFailed.Withf("the process %q: %v", a.Process, err)
	}
	return nil
}

func (m *Machine) missBarrier() {
	if b := m.standing(); b != nil && b.Err == nil && len(b.Waiting) > 0 {
		b.Err = bus.ErrTimeout.Withf("%s did not reach the %s barrier within %v; if one is gone for good, send lifecycle.leave {\"process\":NAME,\"gone\":true}",
			strings.Join(b.Waiting, ", "), b.Stage, m.core.BarrierDeadline)
	}
}

// extendDeadlines gives other processes their full time again, after the host was down.
func (m *Machine) extendDeadlines() {
	if b := m.standing(); b != nil && b.Timed {
		m.setAlarm(alarmCall{For: forBarrier}, m.core.BarrierDeadline)
	}
	for seq, p := range m.core.Pending {
		if p.Process != "" {
			m.setAlarm(alarmCall{forReply, seq}, m.core.BarrierDeadline)
		}
	}
}
