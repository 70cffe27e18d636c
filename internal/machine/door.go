package machine

import (
	"strings"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/internal/valid"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// ErrStopped is the reply of a game that takes no more steps.
var ErrStopped = bus.ErrRefused.Withf("the game has stopped")

// admit decides whether an input may start a step, and changes nothing in the
// machine. The route is nil for an event that nobody declares.
func (h *Host) admit(in *bus.Message) (*route, any, *bus.Error) {
	if in.Topic == lifecycle.Rejected.Topic() && in.Stream != "" && in.Err != nil {
		return nil, nil, in.Err // a rejection, being replayed
	}
	in.Err, in.Deferred = nil, false
	if refusal := h.checkTiming(in); refusal != nil {
		return nil, nil, refusal
	}
	r, payload, refusal := h.address(in)
	if refusal == nil {
		refusal = h.checkStillWanted(in, payload)
	}
	return r, payload, refusal
}

func (h *Host) checkTiming(in *bus.Message) *bus.Error {
	switch {
	case in.Topic == resume.Topic() && !h.state.Stopped:
		return nil
	case h.Done():
		return ErrStopped
	case h.state.Booted == (in.Topic == boot.Topic()) && !IsOutside(in.Source):
		return bus.ErrRefused.Withf("%s must be the first input, and only the first", boot.Topic())
	case !h.state.Ready && IsOutside(in.Source):
		return bus.ErrRefused.Withf("the game is still starting")
	case h.state.Closing && IsOutside(in.Source) && !isGuest(in.Source) && !neededToQuit(in.Topic, h.state.Final):
		return bus.ErrRefused.Withf("the game is quitting")
	}
	return nil
}

// neededToQuit lets clients put their records, until the last save is cut, and pass the last barriers.
func neededToQuit(topic string, final bool) bool {
	return strings.HasPrefix(topic, "record.") && !final || topic == arrive.Topic() || topic == respond.Topic() || topic == lifecycle.Leave.Topic()
}

// checkStillWanted turns away what was overtaken on its way here.
func (h *Host) checkStillWanted(in *bus.Message, payload any) *bus.Error {
	switch {
	case isGuest(in.Source):
		return h.peers.checkEpoch(in)
	case in.Source == bus.SourceTask:
		if report, ok := payload.(*lifecycle.TaskReport); !ok || h.tasks.pending[report.Task] == nil {
			return bus.ErrRefused.Withf("no such task is pending")
		}
	case in.Source == bus.SourceHost && isPresence(in.Topic):
		return h.checkPresence(in, payload.(*lifecycle.Presence))
	case isTimer(in):
		if h.timers.behind(in) == nil {
			return bus.ErrRefused.Withf("no such timer is set")
		}
	}
	return nil
}

// address finds an input's route, checks that its sender may use it, fills in
// its kind and decodes its payload.
func (h *Host) address(in *bus.Message) (*route, any, *bus.Error) {
	r := h.routeOf(in)
	if refusal := checkAccess(in, r); refusal != nil {
		return nil, nil, refusal
	}
	if len(in.Data) > bus.MaxPayload && !isLongResponse(in) {
		return nil, nil, bus.ErrTooLarge.Withf("%s: %v", in.Topic, valid.Payload(in.Data))
	}
	if IsOutside(in.Source) && !isGuest(in.Source) {
		in.Cause, in.From, in.Blob, in.Audience = 0, state.SaveID{}, nil, ""
		if r != nil && r.Kind == bus.KindEvent && r.Access&bus.ForPlayers != 0 {
			in.Audience = bus.Everyone
		}
	}
	if r == nil {
		return nil, nil, bus.AsError(valid.Payload(in.Data))
	}
	if in.Source == bus.SourceClock { // a timer must fire, even if this build has no use for its event
		if in.Kind = bus.KindEvent; r.Kind != bus.KindEvent {
			r = nil
		}
		return r, nil, nil
	}
	if in.Kind = r.Kind; !isGuest(in.Source) {
		in.Topic = r.Topic
	}
	payload, refusal := h.decode(r, in)
	if refusal != nil {
		return nil, nil, refusal.Withf("%s: %v", in.Topic, refusal)
	}
	if r.Kind != bus.KindEvent && r.builtin == nil && r.process == "" {
		c, refusal := h.courier.receiver(r, in.To)
		if refusal == nil && c.Next <= image.PhaseRestore {
			refusal = bus.ErrRefused.Withf("%v is still starting", c)
		}
		return r, payload, refusal
	}
	return r, payload, nil
}

// routeOf finds an input's route, and gives it the present name of its topic. A guest's message
// keeps its own, since the guest knows it by that when it comes back.
func (h *Host) routeOf(in *bus.Message) *route {
	if now := h.changes.topic(in.Topic); now != in.Topic && h.routes[now] != nil {
		if !isGuest(in.Source) {
			h.renameTopic(in)
		}
		return h.routes[now]
	}
	return h.routes[in.Topic] // a guest of an earlier release may handle a former topic
}

// isNotUnderstood reports whether the door has refused an input for its topic or its payload, and not for the state of the game.
func isNotUnderstood(refusal *bus.Error, topic string) bool {
	return strings.HasPrefix(refusal.Text, nothingHandles) || refusal.Code == bus.ErrBadPayload.Code && strings.HasPrefix(refusal.Text, topic)
}

const nothingHandles = "nothing handles"

// isLongResponse reports whether an input may be above [bus.MaxPayload], since it brings a guest's answer.
func isLongResponse(in *bus.Message) bool {
	return in.Topic == respond.Topic() && isGuest(in.Source) && len(in.Data) <= maxResponse
}

func checkAccess(in *bus.Message, r *route) *bus.Error {
	if isPlayer(in.Source) {
		if r == nil || r.Kind == bus.KindEvent || r.Access&bus.ForPlayers == 0 {
			return bus.ErrForbidden.Withf("%.140q is not open to players", in.Topic)
		}
	}
	if r == nil {
		return checkUndeclared(in)
	}
	switch {
	case in.Source == bus.SourceClock:
		return nil
	case in.Kind != 0 && in.Kind != r.Kind:
		return bus.ErrBadPayload.Withf("%s is no %v: its kind is %v", r.Topic, in.Kind, r.Kind)
	case !IsOutside(in.Source), isGuest(in.Source) && guestMaySend(r):
		return nil
	case r.internal, r.Kind == bus.KindEvent && r.Access&bus.Open == 0:
		return bus.ErrForbidden.Withf("the %v %s is not open to outsiders", r.Kind, r.Topic)
	}
	return nil
}

func checkUndeclared(in *bus.Message) *bus.Error {
	if err := valid.Topic(in.Topic); err != nil {
		return bus.AsError(err)
	}
	switch {
	case in.Kind == bus.KindQuery:
		return bus.ErrNoHandler.Withf("nothing answers %s", in.Topic)
	case in.Kind != bus.KindEvent:
		return bus.ErrNoHandler.Withf(nothingHandles+" %s; to raise it as an undeclared event, add the header Reprise-Kind: event", in.Topic)
	case isReserved(in.Topic):
		return bus.ErrForbidden.Withf("%s is in a reserved domain", in.Topic)
	}
	return nil
}

// rejection stands in the log for a numbered input that was turned away, so
// that its sender learns of it from the feed and its stream has no gap.
func rejection(in *bus.Message, refusal *bus.Error) bus.Message {
	m := bus.Message{Kind: bus.KindEvent, Topic: lifecycle.Rejected.Topic(), Source: in.Source, Stream: in.Stream, N: in.N, Err: refusal}
	m.Data = []byte("{}")
	return m
}
