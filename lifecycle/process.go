package lifecycle

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reprise/reprise/bus"
)

var (
	// ProcessJoined is raised when a guest or client joins, or comes back.
	ProcessJoined = bus.NewEvent[Process]("lifecycle", "joined")
	// ProcessLeft is raised when one has left. Its records stay in the game.
	ProcessLeft = bus.NewEvent[Process]("lifecycle", "left")
	// Leave takes a process out of the game. A dead one misses every barrier
	// until it is restarted, or somebody sends this for it.
	Leave = bus.NewCommand[Departure]("lifecycle", "leave")

	join = bus.NewCommand[joining]("lifecycle", "join")
)

// Process names a guest or client.
type Process struct {
	Name  string `json:"process"`
	Guest bool   `json:"guest,omitzero"`
}

// Departure is the payload of [Leave].
type Departure struct {
	Name string `json:"process"`
	// Gone says not to ask a guest for its last state. The game keeps what was last captured.
	Gone bool `json:"gone,omitzero"`
}

// joining is what a process says of itself.
type joining struct {
	Name    string    `json:"process"`
	Handles []handled `json:"handles,omitzero"`
	// Barriers are the stages that a client takes part in. The default is all.
	Barriers []string `json:"barriers,omitzero"`
	Ticks    bool     `json:"ticks,omitzero"`
	// Fresh starts a guest from its records, even if it could run the feed forward.
	Fresh bool `json:"fresh,omitzero"`
}

// handled is a command or query that a process handles, or an event that a guest declares.
type handled struct {
	Topic   string     `json:"topic"`
	Kind    string     `json:"kind"`
	Access  bus.Access `json:"access,omitzero"`
	Latches bool       `json:"latches,omitzero"`
}

// joined is the answer to a joining.
type joined struct {
	Resume uint64 `json:"resume"` // the seq of the step from which a guest begins
}

// process is what the host knows of a guest or client.
type process struct {
	Guest    bool
	Handles  []handled
	Barriers []string
	Ticks    bool
	Booting  uint64 // the boot barrier that it has yet to reach, or 0
	Loading  uint64 // likewise the load barrier, for a client
	Epoch    uint64 // what a guest raised before this seq belongs to a world that is gone
	Resume   uint64 // where a restarted guest finds its last keyframe, or its beginning
}

// process returns the name of the process that this machine runs, which is empty for the host.
func (m *Machine) process() string {
	if m.core.Guest == nil {
		return ""
	}
	return m.core.Guest.Name
}

func (m *Machine) hasGuest(name string) bool {
	p := m.core.Processes[name]
	return p != nil && p.Guest
}

func (m *Machine) join(request *joining) (any, error) {
	name, old := request.Name, m.core.Processes[request.Name]
	p := &process{Guest: isGuest(m.ctx.source), Handles: request.Handles, Barriers: request.Barriers, Ticks: request.Ticks}
	if err := m.checkJoining(name, p); err != nil {
		return nil, err
	}
	tell(m, ProcessJoined, Process{name, p.Guest})
	for _, j := range m.core.Jobs {
		if j.Kind == jobLeave && j.Process == name {
			j.Process = "" // the process that was to leave has gone, and this is its successor
		}
	}
	if p.Guest && old != nil && !request.Fresh && slices.Equal(old.Handles, p.Handles) && old.Ticks == p.Ticks {
		return joined{old.Resume}, nil
	}
	switch {
	case p.Guest:
		p.Barriers = guestStages
		m.releasePauses(m.ctx.source)
		m.abandonProcess(name, "has started over")
	case p.Barriers == nil:
		p.Barriers = clientStages
	}
	m.excuse(name) // it has restarted, and knows nothing of a barrier that stands
	m.core.Processes[name], p.Resume = p, m.handling().Seq
	m.reroute()
	if slices.Contains(p.Barriers, stageBoot) {
		p.Booting = m.callBarrier(barrierCall{Stage: stageBoot, Processes: []string{name}, Scenes: m.ctx.Scenes()})
		p.Epoch = p.Booting
	}
	m.admitBooted()
	return joined{p.Resume}, nil
}

func (m *Machine) checkJoining(name string, p *process) error {
	old := m.core.Processes[name]
	switch err := bus.CheckName("process", name); {
	case err != nil:
		return err
	case p.Guest && m.ctx.source != bus.GuestPrefix+name, m.ctx.source == bus.SourceHost:
		return bus.ErrForbidden.Withf("%s cannot join as %q", m.ctx.source, name)
	case old != nil && old.Guest != p.Guest:
		return fmt.Errorf("another kind of process has joined as %q", name)
	case old == nil && len(m.core.Processes) >= maxProcesses:
		return bus.ErrOverloaded.Withf("%d processes have already joined", maxProcesses)
	case len(p.Handles) > maxHandled:
		return bus.ErrTooLarge.Withf("a process can handle at most %d topics", maxHandled)
	}
	for _, stage := range p.Barriers {
		if !slices.Contains(clientStages, stage) {
			return bus.ErrBadPayload.Withf("%.80q is not a barrier: want %s", stage, strings.Join(clientStages, ", "))
		}
	}
	for _, h := range p.Handles {
		if err := m.checkHandled(name, h); err != nil {
			return err
		}
	}
	return nil
}

func (m *Machine) checkHandled(name string, h handled) error {
	kind, _ := bus.ParseKind(h.Kind)
	switch err, r := bus.CheckTopic(h.Topic), m.routes[h.Topic]; {
	case err != nil:
		return bus.ErrBadPayload.Withf("%.140q is not a topic of the form domain.verb: %v", h.Topic, err)
	case kind != bus.KindCommand && kind != bus.KindQuery && (kind != bus.KindEvent || !isGuest(m.ctx.source)):
		return bus.ErrBadPayload.Withf(`the kind of %s must be "command" or "query"`, h.Topic)
	case isReserved(h.Topic):
		return bus.ErrForbidden.Withf("%s is in a reserved domain", h.Topic)
	case r == nil, r.process == name, r.Kind == bus.KindEvent && kind == bus.KindEvent:
		return nil
	case r.process != "":
		return fmt.Errorf("the %v %s is already handled by the process %q", r.Kind, h.Topic, r.process)
	default:
		return fmt.Errorf("the game already has the %v %s", r.Kind, h.Topic)
	}
}

// checkEpoch turns away what a guest sends without having joined, and what it
// raised in a world that a load has since replaced.
func (m *Machine) checkEpoch(in *bus.Message) *bus.Error {
	name := strings.TrimPrefix(in.Source, bus.GuestPrefix)
	switch in.Topic {
	case join.Topic(), Leave.Topic(), arrive.Topic(), Pause.Topic(), taskDone.Topic(), TaskProgress.Topic():
		return nil
	}
	switch {
	case m.core.Salvaging: // the crashed session let it in
	case !m.hasGuest(name):
		return bus.ErrForbidden.Withf("the guest %q has not joined", name)
	case isGuestTimer(in): // the guest itself knows whether it still has it
	case in.Cause < m.core.Processes[name].Epoch:
		return bus.ErrRefused.Withf("%s was raised before the game was loaded", in.Topic)
	}
	return nil
}

// reloadProcesses starts a new epoch, and has every process take up the world being loaded.
func (m *Machine) reloadProcesses(j *job) {
	if !m.raiseBarrier(j, barrierCall{Stage: stageLoad, Slot: j.Slot, Scenes: j.Scenes}) {
		return
	}
	for _, name := range j.Barrier.Waiting {
		if m.hasGuest(name) {
			m.core.Processes[name].Epoch = j.Barrier.Seq
			m.abandonProcess(name, "is loading another game")
		} else {
			m.core.Processes[name].Loading = j.Barrier.Seq
		}
	}
}

func (m *Machine) leave(request *Departure) error {
	if m.core.Processes[request.Name] == nil {
		return bus.ErrNoHandler.Withf("no process has joined as %.80q", request.Name)
	}
	if request.Gone || !m.hasGuest(request.Name) {
		m.excuse(request.Name)
		return removeProcess(m, &job{Process: request.Name})
	}
	return m.request(&job{Kind: jobLeave, Process: request.Name})
}

// seeOff asks a guest for its last records. It is sent nothing more.
func seeOff(m *Machine, j *job) error {
	if p := m.core.Processes[j.Process]; p != nil {
		p.Handles = nil
		m.reroute()
		names := []string{j.Process}
		j.Barrier = &barrier{Stage: stageLeave, Waiting: names, Seq: m.callBarrier(barrierCall{Stage: stageLeave, Processes: names})}
	}
	return nil
}

func removeProcess(m *Machine, j *job) error {
	p := m.core.Processes[j.Process]
	if p == nil {
		return nil
	}
	if j.Records != nil {
		m.replaceRecordsOf(j.Process, j.Records)
	}
	j.Trouble = nil // it has left, even if it did not answer
	delete(m.core.Processes, j.Process)
	m.reroute()
	m.releasePauses(bus.GuestPrefix + j.Process)
	m.abandonProcess(j.Process, "has left")
	tell(m, ProcessLeft, Process{j.Process, p.Guest})
	return nil
}
