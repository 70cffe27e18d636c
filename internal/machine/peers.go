package machine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/internal/valid"
	"github.com/reprise/reprise/lifecycle"
)

// peers is the host's dealings with guests and clients: joining and leaving
// (here), barriers, the requests that they handle, and their records.
type peers struct{ h *Host }

func (ps *peers) init(h *Host) {
	ps.h = h
	answer(h.Machine, join.Declaration(), ps.join)
	handle(h.Machine, lifecycle.Leave.Declaration(), ps.leave)
	handle(h.Machine, arrive.Declaration(), ps.arrive)
	handle(h.Machine, respond.Declaration(), ps.respond)
	handle(h.Machine, putRecord.Declaration(), ps.putRecord)
	handle(h.Machine, deleteRecord.Declaration(), ps.deleteRecord)
	answer(h.Machine, getRecord.Declaration(), ps.getRecord)
	answer(h.Machine, listRecords.Declaration(), ps.listRecords)
	handle(h.Machine, guestCapture.Declaration(), ps.takeGuestCapture)
	handle(h.Machine, guestKeyframe.Declaration(), ps.takeGuestKeyframe)
	handle(h.Machine, guestPoint.Declaration(), ps.takeGuestPoint)
	maps.Copy(h.jobs.stages, map[string]stage{
		"gather": ps.gatherProcesses, "barrier": ps.awaitBarrier, "clients": ps.awaitClients, "guests": ps.awaitGuests,
		"dismiss": ps.dismissProcesses, "see-off": ps.seeOff, "remove": ps.removeProcess, "call": ps.callFollowers, "caught-up": ps.endLead,
	})
}

// joining is what a process says of itself.
type joining struct {
	Name    string          `json:"process"`
	Handles []image.Handled `json:"handles,omitzero"`
	// Barriers are the stages that a client takes part in. The default is all.
	Barriers []string `json:"barriers,omitzero"`
	Ticks    bool     `json:"ticks,omitzero"`
	// Fresh starts a guest from its records, even if it could run the feed forward.
	Fresh bool `json:"fresh,omitzero"`
	// Secrets is the marks of a guest's secrets, as text.
	Secrets string `json:"secrets,omitzero"`
}

// joined is the answer to a joining. It says where in the feed a guest begins: see [image.Process].
type joined struct {
	Resume uint64 `json:"resume"`
	Point  uint64 `json:"point,omitzero"`
}

func hasGuest(s *image.State, name string) bool {
	return s.Processes[name] != nil && s.Processes[name].Guest
}

func (ps *peers) join(request *joining) (any, error) {
	h := ps.h
	name, old := request.Name, h.state.Processes[request.Name]
	p := &image.Process{Guest: isGuest(h.scope.source), Handles: request.Handles, Barriers: request.Barriers, Ticks: request.Ticks}
	if err := ps.checkJoining(name, p); err != nil {
		return nil, err
	}
	if p.Guest {
		p.Secrets, h.state.GuestSecrets = request.Secrets, h.state.GuestSecrets || request.Secrets != ""
	}
	tell(h.Machine, lifecycle.ProcessJoined, lifecycle.Process{Name: name, Guest: p.Guest})
	for _, j := range h.jobs.queue {
		if j.Kind == jobLeave && j.Process == name {
			j.Process = "" // the process that was to leave has gone, and this is its successor
		}
	}
	b := ps.standing()
	seenOff := b != nil && b.Stage == stageLeave && slices.Contains(b.Waiting, name) // its old life ends at that barrier
	if p.Guest && old != nil && !request.Fresh && !seenOff {
		old.Handles, old.Ticks, old.Secrets, old.Lost = p.Handles, p.Ticks, cmp.Or(p.Secrets, old.Secrets), false // its build may have changed
		ps.reroute()
		return joined{old.Resume, old.Point}, nil
	}
	switch {
	case p.Guest:
		p.Barriers = guestStages
		h.releasePauses(h.scope.source)
		ps.abandonProcess(name, "has started over")
	case p.Barriers == nil:
		p.Barriers = clientStages
	}
	ps.excuse(name) // it has restarted, and knows nothing of a barrier that stands
	h.state.Processes[name], p.Resume = p, h.courier.handling().Seq
	ps.reroute()
	if slices.Contains(p.Barriers, stageBoot) {
		p.Booting = ps.callBarrier(barrierCall{Stage: stageBoot, Processes: []string{name}, Scenes: h.scope.Scenes()})
		p.Epoch = p.Booting
	}
	ps.admitBooted()
	return joined{Resume: p.Resume}, nil
}

func (ps *peers) checkJoining(name string, p *image.Process) error {
	h := ps.h
	old := h.state.Processes[name]
	switch err := bus.CheckName("process", name); {
	case err != nil:
		return err
	case h.state.Closing:
		h.newRule = ruleJoin
		return bus.ErrRefused.Withf("the game is quitting")
	case p.Guest && h.scope.source != bus.GuestPrefix+name, h.scope.source == bus.SourceHost:
		return bus.ErrForbidden.Withf("%s cannot join as %q", h.scope.source, name)
	case old != nil && old.Guest != p.Guest:
		return fmt.Errorf("another kind of process has joined as %q", name)
	case old == nil && len(h.state.Processes) >= maxProcesses:
		return bus.ErrOverloaded.Withf("%d processes have already joined", maxProcesses)
	case len(p.Handles) > maxHandled:
		return bus.ErrTooLarge.Withf("a process can handle at most %d topics", maxHandled)
	}
	for _, stage := range p.Barriers {
		if !slices.Contains(clientStages, stage) {
			return bus.ErrBadPayload.Withf("%.80q is not a barrier: want %s", stage, strings.Join(clientStages, ", "))
		}
	}
	for _, topic := range p.Handles {
		if err := ps.checkHandled(name, topic); err != nil {
			return err
		}
	}
	return nil
}

func (ps *peers) checkHandled(name string, topic image.Handled) error {
	kind, _ := valid.Kind(topic.Kind)
	switch err, r := valid.Topic(topic.Topic), ps.h.routes[topic.Topic]; {
	case err != nil:
		return bus.ErrBadPayload.Withf("%.140q is not a topic of the form domain.verb: %v", topic.Topic, err)
	case kind != bus.KindCommand && kind != bus.KindQuery && (kind != bus.KindEvent || !isGuest(ps.h.scope.source)):
		return bus.ErrBadPayload.Withf(`the kind of %s must be "command" or "query"`, topic.Topic)
	case isReserved(topic.Topic):
		return bus.ErrForbidden.Withf("%s is in a reserved domain", topic.Topic)
	case r == nil, r.process == name, r.Kind == bus.KindEvent && kind == bus.KindEvent:
		return nil
	case r.process != "":
		return fmt.Errorf("the %v %s is already handled by the process %q", r.Kind, topic.Topic, r.process)
	default:
		return fmt.Errorf("the game already has the %v %s", r.Kind, topic.Topic)
	}
}

// checkEpoch turns away what a guest sends without having joined, and what it
// raised in a world that a load has since replaced.
func (ps *peers) checkEpoch(in *bus.Message) *bus.Error {
	name := strings.TrimPrefix(in.Source, bus.GuestPrefix)
	switch in.Topic {
	case join.Topic(), lifecycle.Leave.Topic(), arrive.Topic(), lifecycle.Pause.Topic(), taskDone.Topic(), lifecycle.TaskProgress.Topic():
		return nil
	}
	switch {
	case !hasGuest(&ps.h.state, name):
		return bus.ErrForbidden.Withf("the guest %q has not joined", name)
	case isGuestTimer(in): // the guest itself knows whether it still has it
	case in.Cause < ps.h.state.Processes[name].Epoch:
		return bus.ErrRefused.Withf("%s was raised before the game was loaded", in.Topic)
	}
	return nil
}

// beginEpoch starts a new epoch, and has every process take up the world being loaded.
func (ps *peers) beginEpoch(j *job) {
	if !ps.raiseBarrier(j, barrierCall{Stage: stageLoad, Slot: j.Slot, Scenes: j.Scenes}) {
		return
	}
	for _, name := range j.Barrier.Waiting {
		if hasGuest(&ps.h.state, name) {
			ps.h.state.Processes[name].Epoch = j.Barrier.Seq
			ps.abandonProcess(name, "is loading another game")
		} else {
			ps.h.state.Processes[name].Loading = j.Barrier.Seq
		}
	}
}

func (ps *peers) leave(request *lifecycle.Departure) error {
	if ps.h.state.Processes[request.Name] == nil {
		return bus.ErrNoHandler.Withf("no process has joined as %.80q", request.Name)
	}
	if request.Gone || !hasGuest(&ps.h.state, request.Name) {
		ps.excuse(request.Name)
		return ps.removeProcess(&job{Process: request.Name})
	}
	return ps.h.request(&job{Kind: jobLeave, Process: request.Name})
}

// seeOff asks a guest for its last records. It is sent nothing more.
func (ps *peers) seeOff(j *job) error {
	if p := ps.h.state.Processes[j.Process]; p != nil {
		p.Handles = nil
		ps.reroute()
		names := []string{j.Process}
		j.Barrier = &image.Barrier{Stage: stageLeave, Waiting: names, Seq: ps.callBarrier(barrierCall{Stage: stageLeave, Processes: names})}
	}
	return nil
}

func (ps *peers) removeProcess(j *job) error {
	h := ps.h
	p := h.state.Processes[j.Process]
	if p == nil {
		return nil
	}
	if j.Records != nil {
		ps.replaceRecordsOf(j.Process, j.Records)
	}
	j.Trouble = nil // it has left, even if it did not answer
	delete(h.state.Processes, j.Process)
	ps.reroute()
	h.releasePauses(bus.GuestPrefix + j.Process)
	ps.abandonProcess(j.Process, "has left")
	tell(h.Machine, lifecycle.ProcessLeft, lifecycle.Process{Name: j.Process, Guest: p.Guest})
	return nil
}
