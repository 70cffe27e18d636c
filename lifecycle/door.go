package lifecycle

import (
	"strings"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/state"
)

// admit decides whether an input may start a step, and changes nothing in the
// machine. The route is nil for an event that nobody declares.
func (m *Machine) admit(in *bus.Message) (*route, any, *bus.Error) {
	if in.Topic == Rejected.Topic() && in.Stream != "" && in.Err != nil {
		return nil, nil, in.Err // a rejection, being replayed
	}
	in.Err, in.Deferred = nil, false
	if refusal := m.checkTiming(in); refusal != nil {
		return nil, nil, refusal
	}
	r, payload, refusal := m.address(in)
	if refusal == nil {
		refusal = m.checkStillWanted(in, payload)
	}
	return r, payload, refusal
}

func (m *Machine) checkTiming(in *bus.Message) *bus.Error {
	switch {
	case in.Topic == resume.Topic() && !m.core.Stopped:
		return nil
	case m.Done():
		return bus.ErrRefused.Withf("the game has stopped")
	case m.core.Booted == (in.Topic == boot.Topic()) && isInside(in.Source):
		return bus.ErrRefused.Withf("%s must be the first input, and only the first", boot.Topic())
	case !m.core.Ready && !isInside(in.Source):
		return bus.ErrRefused.Withf("the game is still starting")
	case m.core.Closing && !isInside(in.Source) && !isGuest(in.Source) && !m.neededToQuit(in.Topic):
		return bus.ErrRefused.Withf("the game is quitting")
	}
	return nil
}

// neededToQuit lets clients put their records, until the last save is cut, and pass the last barriers.
func (m *Machine) neededToQuit(topic string) bool {
	return strings.HasPrefix(topic, "record.") && !m.core.Final || topic == arrive.Topic() || topic == respond.Topic() || topic == Leave.Topic()
}

// checkStillWanted turns away what was overtaken on its way here.
func (m *Machine) checkStillWanted(in *bus.Message, payload any) *bus.Error {
	switch {
	case isGuest(in.Source):
		return m.checkEpoch(in)
	case in.Source == bus.SourceTask:
		if report, ok := payload.(*TaskReport); !ok || m.core.Tasks[report.Task] == nil {
			return bus.ErrRefused.Withf("no such task is pending")
		}
	case in.Source == bus.SourceClock && in.Topic != Tick.Topic():
		if m.timerOf(in) == nil {
			return bus.ErrRefused.Withf("no such timer is set")
		}
	}
	return nil
}

// address finds an input's route, checks that its sender may use it, fills in
// its kind and decodes its payload.
func (m *Machine) address(in *bus.Message) (*route, any, *bus.Error) {
	r := m.routes[in.Topic]
	if refusal := checkAccess(in, r); refusal != nil {
		return nil, nil, refusal
	}
	if !isInside(in.Source) && !isGuest(in.Source) {
		in.Cause, in.From, in.Blob, in.Audience = 0, state.SaveID{}, nil, ""
		if r != nil && r.Kind == bus.KindEvent && r.Access&bus.ForPlayers != 0 {
			in.Audience = bus.Everyone
		}
	}
	if r == nil {
		return nil, nil, bus.AsError(bus.CheckPayload(in.Data))
	}
	if in.Source == bus.SourceClock { // a timer must fire, even if this build has no use for its event
		if in.Kind = bus.KindEvent; r.Kind != bus.KindEvent {
			r = nil
		}
		return r, nil, nil
	}
	in.Kind, in.Topic = r.Kind, r.Topic
	payload, refusal := r.decode(in.Data)
	if refusal != nil {
		return nil, nil, refusal.Withf("%s: %v", in.Topic, refusal)
	}
	if r.Kind != bus.KindEvent && r.builtin == nil && r.process == "" {
		c, refusal := m.receiver(r, in.To)
		if refusal == nil && c.Next <= phaseRestore {
			refusal = bus.ErrRefused.Withf("%v is still starting", c)
		}
		return r, payload, refusal
	}
	return r, payload, nil
}

func checkAccess(in *bus.Message, r *route) *bus.Error {
	if strings.HasPrefix(in.Source, bus.PlayerPrefix) {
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
	case isInside(in.Source), isGuest(in.Source) && guestMaySend(r):
		return nil
	case r.internal, r.Kind == bus.KindEvent && r.Access&bus.Open == 0:
		return bus.ErrForbidden.Withf("the %v %s is not open to outsiders", r.Kind, r.Topic)
	}
	return nil
}

func checkUndeclared(in *bus.Message) *bus.Error {
	if err := bus.CheckTopic(in.Topic); err != nil {
		return bus.AsError(err)
	}
	switch {
	case in.Kind == bus.KindQuery:
		return bus.ErrNoHandler.Withf("nothing answers %s", in.Topic)
	case in.Kind != bus.KindEvent:
		return bus.ErrNoHandler.Withf("nothing handles %s; to raise it as an undeclared event, add the header Reprise-Kind: event", in.Topic)
	case isReserved(in.Topic):
		return bus.ErrForbidden.Withf("%s is in a reserved domain", in.Topic)
	}
	return nil
}

func (r *route) decode(data []byte) (any, *bus.Error) {
	if r.payload.decode == nil {
		return nil, bus.AsError(bus.CheckPayload(data))
	}
	payload, err := r.payload.decode(data, r.spare)
	if r.payload.flat && r.builtin == nil { // the game's handlers get copies
		r.spare = payload
	}
	return payload, bus.AsError(err)
}

// receiver finds the one component that handles a command or query.
func (m *Machine) receiver(r *route, to state.SaveID) (*component, *bus.Error) {
	if !to.IsZero() {
		if c := m.byID[to]; c != nil && c.active() && r.handlers != nil && r.handlers[c.kind.index] != nil {
			return c, nil
		}
		return nil, bus.ErrNoHandler.Withf("no running component %v handles %s", to, r.Topic)
	}
	switch n := r.receivers.count(); n {
	case 0:
		return nil, bus.ErrNoHandler.Withf("no running component handles %s", r.Topic)
	case 1:
		return r.receivers.inOrder()[0], nil
	default:
		return nil, bus.ErrBadPayload.Withf("%d components handle %s: address one by its SaveID (Reprise-To)", n, r.Topic)
	}
}

// rejection stands in the log for a numbered input that was turned away, so
// that its sender learns of it from the feed and its stream has no gap.
func rejection(in *bus.Message, refusal *bus.Error) bus.Message {
	m := bus.Message{Kind: bus.KindEvent, Topic: Rejected.Topic(), Source: in.Source, Stream: in.Stream, N: in.N, Err: refusal}
	m.Data = []byte("{}")
	return m
}

// isInside reports whether a source is the machine's own driver.
func isInside(source string) bool {
	return source == bus.SourceHost || source == bus.SourceClock || source == bus.SourceTask
}

func isGuest(source string) bool { return strings.HasPrefix(source, bus.GuestPrefix) }
