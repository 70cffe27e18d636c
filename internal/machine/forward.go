package machine

import (
	"encoding/json"
	"maps"
	"reflect"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/valid"
)

// response is a process's reply to a command or query.
type response struct {
	Seq    uint64          `json:"seq"`
	Answer json.RawMessage `json:"answer,omitzero"`
	Error  *bus.Error      `json:"error,omitzero"`
}

// maxResponse has room for the longest answer, and for the rest of a [response].
const maxResponse = bus.MaxAnswer + 100

// message is a guest's response as an input, which may be longer than any other.
func (r response) message(types *codec.Catalog) bus.Message {
	data, err := codec.EncodePayload(types.Payload(reflect.TypeOf(r)), r)
	if err != nil {
		return ownCommand(respond, "", response{Seq: r.Seq, Error: bus.ErrFailed.Withf("%v", err)})
	}
	return bus.Message{Kind: bus.KindCommand, Topic: respond.Topic(), Data: data}
}

// reroute works out the routes to other processes.
func (ps *peers) reroute() {
	h := ps.h
	maps.DeleteFunc(h.routes, func(_ string, r *route) bool { return r.foreign })
	h.guestsTick = false
	h.watchers.setting.end()
	for _, name := range sortedKeys(h.state.Processes) {
		p := h.state.Processes[name]
		h.guestsTick = h.guestsTick || p.Ticks
		for _, topic := range p.Handles {
			if h.routes[topic.Topic] != nil {
				continue
			}
			kind, _ := valid.Kind(topic.Kind)
			r := h.route(bus.Declaration{Topic: topic.Topic, Kind: kind, Access: topic.Access, Latches: topic.Latches})
			if r.foreign = true; kind != bus.KindEvent {
				r.process, r.forward = name, func(i int) { ps.awaitProcess(i, name) }
			}
		}
	}
}

// awaitProcess leaves the step's i'th message to another process. Nobody waits
// for the reply to a component's command, so that has no deadline.
func (ps *peers) awaitProcess(i int, name string) {
	h := ps.h
	request := &h.courier.step.Messages[i]
	if request.Kind == bus.KindCommand && (request.Source == bus.SourceHost || isGuest(request.Source)) {
		return
	}
	if refusal := h.replies.putOff(request, nobody, name); refusal != nil {
		h.courier.refuse(i, refusal)
		return
	}
	h.setAlarm(alarmCall{forReply, request.Seq}, h.state.BarrierDeadline)
	if request.Source == bus.SourceHost && !request.From.IsZero() {
		h.state.Asked[request.Seq] = letterOf(request)
	}
}

func (ps *peers) respond(r *response) error {
	p := ps.h.replies.pending[r.Seq]
	switch {
	case p == nil || p.Process == "":
	case hasGuest(&ps.h.state, p.Process) && ps.h.scope.source != bus.GuestPrefix+p.Process:
		return bus.ErrForbidden.Withf("seq %d is for the guest %q to answer", r.Seq, p.Process)
	case r.Error == nil:
		ps.reply(r.Seq, r.Answer, nil)
	case r.Error.Code < 400 || r.Error.Code > 599:
		ps.reply(r.Seq, nil, bus.ErrRefused.Withf("%s", r.Error.Text))
	default:
		ps.reply(r.Seq, nil, r.Error)
	}
	return nil
}

func (ps *peers) missReply(seq uint64) {
	if p := ps.h.replies.pending[seq]; p != nil {
		ps.reply(seq, nil, bus.ErrTimeout.Withf("the process %q did not answer %s within %v", p.Process, p.Topic, ps.h.state.BarrierDeadline))
	}
}

// abandonProcess ends every wait for a process's answers.
func (ps *peers) abandonProcess(name, why string) {
	for _, seq := range sortedKeys(ps.h.replies.pending) {
		if ps.h.replies.pending[seq].Process == name {
			ps.reply(seq, nil, bus.ErrFailed.Withf("the process %q %s", name, why))
		}
	}
}

// reply ends the wait for a process's answer.
func (ps *peers) reply(seq uint64, data []byte, refusal *bus.Error) {
	ps.h.cancelAlarm(alarmCall{forReply, seq})
	ps.h.courier.reply(seq, data, refusal)
}
