package machine

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/image"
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
	stagePace  = "pace"  // guests only say that they have heard this far
	stageQuit  = "quit"  // the game is saved, and is about to stop
)

var (
	clientStages = []string{stageBoot, stageScene, stageSave, stageLoad, stageQuit}
	guestStages  = []string{stageBoot, stageScene, stageCut, stageLoad, stageQuit}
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

// raiseBarrier calls the processes that take part in a stage, and reports whether there are any.
func (ps *peers) raiseBarrier(j *job, call barrierCall) bool {
	for _, name := range sortedKeys(ps.h.state.Processes) {
		if slices.Contains(ps.h.state.Processes[name].Barriers, call.Stage) {
			call.Processes = append(call.Processes, name)
		}
	}
	if len(call.Processes) > 0 {
		j.Barrier = &image.Barrier{Stage: call.Stage, Waiting: call.Processes, Seq: ps.callBarrier(call)}
	}
	return len(call.Processes) > 0
}

// callBarrier logs a barrier ahead of whatever is queued, so that its seq marks
// this very moment, and returns that seq.
func (ps *peers) callBarrier(call barrierCall) uint64 {
	h := ps.h
	i := h.courier.record(bus.Message{Kind: bus.KindEvent, Topic: barrierRaised.Topic(), Source: bus.SourceHost, Cause: h.courier.cause()})
	message := &h.courier.step.Messages[i]
	call.Barrier, call.Deadline = message.Seq, h.state.BarrierDeadline.Seconds()
	var err error
	if message.Data, err = bus.Encode(call); err == nil && (call.Stage == stageBoot || call.Stage == stageLoad) {
		message.Blob, err = ps.welcome(call.Processes)
	}
	if err != nil {
		h.halt(err)
	}
	return call.Barrier
}

// gatherProcesses holds game time until the processes that the game awaits have booted.
func (ps *peers) gatherProcesses(j *job) error {
	h := ps.h
	if h.state.Gathering = len(h.state.Await) > 0; h.state.Gathering {
		j.Barrier = &image.Barrier{Stage: stageBoot, Waiting: slices.Clone(h.state.Await)}
	}
	return nil
}

func (ps *peers) dismissProcesses(j *job) error {
	ps.raiseBarrier(j, barrierCall{Stage: stageQuit})
	return nil
}

// await waits for the job's barrier, but for no process that is lost. It returns
// errWait, the error of a process that arrived with one, or that some have missed it.
func (ps *peers) await(j *job) error {
	h := ps.h
	b := j.Barrier
	switch {
	case b == nil:
		return nil
	case b.Err == nil && len(ps.awaited(b)) > 0:
		if !h.yieldToRescue(j) && !b.Timed {
			b.Timed = true
			h.setAlarm(alarmCall{For: forBarrier}, h.state.BarrierDeadline)
		}
		return errWait
	}
	if b.Err == nil && len(b.Waiting) > 0 {
		h.newRule = ruleLost
		b.Err = bus.ErrTimeout.Withf("%s missed an earlier barrier, and has not been heard of since", strings.Join(b.Waiting, ", "))
	}
	j.Barrier, h.state.Gathering = nil, false
	h.cancelAlarm(alarmCall{For: forBarrier})
	if b.Err != nil {
		h.report(nil, "the "+b.Stage+" barrier", b.Err)
		return b.Err
	}
	return nil
}

func (ps *peers) awaited(b *image.Barrier) []string {
	return slices.DeleteFunc(slices.Clone(b.Waiting), func(name string) bool {
		p := ps.h.state.Processes[name]
		return p != nil && p.Lost
	})
}

// awaitGuests waits for the guests' states. The save does without those that do not come.
func (ps *peers) awaitGuests(j *job) error {
	if err := ps.await(j); !errors.Is(err, bus.ErrTimeout) {
		return err
	}
	ps.h.newRule = ruleLost
	return nil
}

// awaitClients waits for the clients' records. When one is first late, the save fails,
// and the next has its records as they were. There is no next save at quit.
func (ps *peers) awaitClients(j *job) error {
	if j.Kind != jobQuit && j.Barrier != nil && j.Barrier.Err != nil {
		return ps.await(j)
	}
	return ps.awaitGuests(j)
}

// awaitBarrier waits for a barrier of a job that goes on even if somebody misses it.
func (ps *peers) awaitBarrier(j *job) error {
	err := ps.await(j)
	if missed, ok := err.(*bus.Error); ok { //nolint:errorlint // it is not wrapped
		j.Trouble = missed
		return nil
	}
	return err
}

// atBarrier returns the job that has raised a barrier, if any. Only a rescue can be ahead of it.
func (ps *peers) atBarrier() *job {
	for _, j := range ps.h.jobs.queue {
		if j.Barrier != nil {
			return j
		}
	}
	return nil
}

// standing returns that job's barrier.
func (ps *peers) standing() *image.Barrier {
	if j := ps.atBarrier(); j != nil {
		return j.Barrier
	}
	return nil
}

// excuse stops waiting for a process at any barrier but boot's.
func (ps *peers) excuse(name string) {
	if b := ps.standing(); b != nil && b.Stage != stageBoot && slices.Contains(b.Waiting, name) {
		if admit(b, name); b.Stage == stageCut {
			ps.h.newRule = ruleLost
		}
	}
}

func admit(b *image.Barrier, name string) {
	b.Waiting = slices.DeleteFunc(slices.Clone(b.Waiting), func(other string) bool { return other == name })
}

// admitBooted lets the processes that have booted through the barrier that gathers them.
func (ps *peers) admitBooted() {
	if b := ps.standing(); b != nil && b.Stage == stageBoot {
		for _, name := range b.Waiting {
			if p := ps.h.state.Processes[name]; p != nil && p.Booting == 0 {
				admit(b, name)
			}
		}
	}
}

func (ps *peers) arrive(a *arrival) error {
	h := ps.h
	p, b := h.state.Processes[a.Process], ps.standing()
	if p != nil && p.Loading == a.Barrier {
		p.Loading = 0 // even if it is late
	}
	wasLost := p != nil && p.Lost
	switch {
	case p == nil:
		return bus.ErrNoHandler.Withf("no process has joined as %.80q", a.Process)
	case p.Guest && h.scope.source != bus.GuestPrefix+a.Process:
		return bus.ErrForbidden.Withf("only the guest %q itself can arrive as it", a.Process)
	}
	switch p.Lost = false; {
	case p.Booting != 0 && p.Booting == a.Barrier:
		if p.Booting = 0; a.Error != "" {
			h.report(nil, "the boot barrier", fmt.Errorf("the process %q could not start: %s", a.Process, a.Error))
		}
		ps.admitBooted()
		return nil
	case b == nil || b.Seq != a.Barrier || b.Seq == 0 || !slices.Contains(b.Waiting, a.Process):
		if wasLost {
			h.newRule = ruleLost
			return nil
		}
		return fmt.Errorf("barrier %d does not wait for %q", a.Barrier, a.Process)
	}
	admit(b, a.Process)
	var err error
	if a.Error != "" {
		err = fmt.Errorf("%s", a.Error)
	} else if b.Stage == stageCut || b.Stage == stageLeave {
		var records []state.Record
		records, err = ps.recordsFrom(a.Process, h.courier.handling().Blob, &struct{}{})
		j := ps.atBarrier()
		j.Records = append(j.Records, records...)
		delete(j.Absent, a.Process)
	}
	if err != nil && b.Err == nil {
		b.Err = bus.ErrFailed.Withf("the process %q: %v", a.Process, err)
	}
	return nil
}

// missBarrier gives up on the processes that are late. No barrier waits for them until they are heard of.
func (ps *peers) missBarrier() {
	b := ps.standing()
	if b == nil || b.Err != nil {
		return
	}
	late := ps.awaited(b)
	if len(late) == 0 {
		return
	}
	b.Err = bus.ErrTimeout.Withf("%s did not reach the %s barrier within %v; if one is gone for good, send lifecycle.leave {\"process\":NAME,\"gone\":true}",
		strings.Join(late, ", "), b.Stage, ps.h.state.BarrierDeadline)
	for _, name := range late {
		if p := ps.h.state.Processes[name]; p != nil {
			p.Lost = true
		}
	}
}

// extendDeadlines gives other processes their full time again, after the host was down.
func (ps *peers) extendDeadlines() {
	h := ps.h
	if b := ps.standing(); b != nil && b.Timed {
		h.setAlarm(alarmCall{For: forBarrier}, h.state.BarrierDeadline)
	}
	for seq, p := range h.replies.pending {
		if p.Process != "" {
			h.setAlarm(alarmCall{forReply, seq}, h.state.BarrierDeadline)
		}
	}
}
