package lifecycle

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/reprise/reprise/bus"
)

var respond = bus.NewCommand[response]("lifecycle", "respond")

// response is a process's reply to a command or query.
type response struct {
	Seq    uint64          `json:"seq"`
	Answer json.RawMessage `json:"answer,omitzero"`
	Error  *bus.Error      `json:"error,omitzero"`
}

// reroute works out the routes to other processes.
func (m *Machine) reroute() {
	maps.DeleteFunc(m.routes, func(_ string, r *route) bool { return r.foreign })
	m.guestsTick = false
	for _, name := range slices.Sorted(maps.Keys(m.core.Processes)) {
		p := m.core.Processes[name]
		m.guestsTick = m.guestsTick || p.Ticks
		for _, h := range p.Handles {
			if m.routes[h.Topic] != nil {
				continue
			}
			kind, _ := bus.ParseKind(h.Kind)
			r := newRoute(bus.Declaration{Topic: h.Topic, Kind: kind, Access: h.Access, Latches: h.Latches})
			if r.foreign = true; kind != bus.KindEvent {
				r.process = name
			}
			m.routes[h.Topic] = r
		}
	}
}

// awaitProcess leaves the step's i'th message to another process. Nobody waits
// for the reply to a component's command, so that has no deadline.
func (m *Machine) awaitProcess(i int, name string) {
	request := &m.step.Messages[i]
	if request.Kind == bus.KindCommand && (request.Source == bus.SourceHost || isGuest(request.Source)) {
		return
	}
	if refusal := m.putOff(i, &m.own, name); refusal != nil {
		m.refuse(i, refusal)
		return
	}
	m.setAlarm(alarmCall{forReply, request.Seq}, m.core.BarrierDeadline)
	if request.Source == bus.SourceHost && !request.From.IsZero() {
		m.core.Asked[request.Seq] = letterOf(request)
	}
}

func (m *Machine) respond(r *response) error {
	p := m.core.Pending[r.Seq]
	switch {
	case p == nil || p.Process == "":
	case m.hasGuest(p.Process) && m.ctx.source != bus.GuestPrefix+p.Process:
		return bus.ErrForbidden.Withf("seq %d is for the guest %q to answer", r.Seq, p.Process)
	case r.Error == nil:
		m.reply(r.Seq, r.Answer, nil)
	case r.Error.Code < 400 || r.Error.Code > 599:
		m.reply(r.Seq, nil, bus.ErrRefused.Withf("%s", r.Error.Text))
	default:
		m.reply(r.Seq, nil, r.Error)
	}
	return nil
}

func (m *Machine) missReply(seq uint64) {
	if p := m.core.Pending[seq]; p != nil {
		m.reply(seq, nil, bus.ErrTimeout.Withf("the process %q did not answer %s within %v", p.Process, p.Topic, m.core.BarrierDeadline))
	}
}

// abandonProcess ends every wait for a process's answers.
func (m *Machine) abandonProcess(name, why string) {
	for _, seq := range slices.Sorted(maps.Keys(m.core.Pending)) {
		if m.core.Pending[seq].Process == name {
			m.reply(seq, nil, bus.ErrFailed.Withf("the process %q %s", name, why))
		}
	}
}

// lettersInFlight returns what a save must send again when it is loaded.
func (m *Machine) lettersInFlight() []letter {
	var letters []letter
	for _, seq := range slices.Sorted(maps.Keys(m.core.Asked)) {
		letters = append(letters, m.core.Asked[seq])
	}
	if g := m.core.Guest; g != nil {
		for i := range g.Outbox {
			if sent := &g.Outbox[i]; sent.Cause >= g.Epoch && !strings.HasPrefix(sent.Topic, "lifecycle.") && sent.Topic != Absent.Topic() {
				letters = append(letters, letterOf(sent))
			}
		}
	}
	return letters
}
