package lifecycle

import (
	"maps"
	"slices"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/state"
)

// Pending names a reply that was put off. A component keeps it in a field until
// it calls [Context.Reply].
type Pending uint64

// Defer puts off the reply to the command being handled. If the component ends
// before it replies, the sender gets an error.
func (ctx *Context) Defer() Pending {
	c, m := ctx.owner("defer a reply"), ctx.m
	if ctx.source == "" || ctx.message == noMessage || m.handling().Kind != bus.KindCommand || !c.active() {
		abort("only the handler of a command can defer its reply")
	}
	if err := m.putOff(ctx.message, c, ""); err != nil {
		abort("%w", err)
	}
	return Pending(m.handling().Seq)
}

// Reply settles a reply that the game deferred, with an answer (or nil) or an
// error. It does nothing if the reply is settled already, as it is after a load.
func (ctx *Context) Reply(to Pending, answer any, err error) {
	m := ctx.writable("reply")
	if p := m.core.Pending[uint64(to)]; p == nil || p.Owner.IsZero() {
		return
	}
	var data []byte
	if answer != nil && err == nil {
		if data, err = bus.Encode(answer); err != nil {
			abort("the reply: %w", err)
		}
	}
	m.reply(uint64(to), data, err)
}

// pending is a command or query whose reply comes in a later step.
type pending struct {
	Topic   string
	Asker   state.SaveID // the component that gets the answer to a query
	Owner   state.SaveID // the component that owes the reply, or zero for the machine
	Process string       // the process that the machine waits for
}

// letter is a message that may have to be sent again.
type letter struct {
	Kind     bus.Kind
	Topic    string
	From, To state.SaveID
	Audience string `cbor:",omitempty"`
	Data     []byte
}

func letterOf(m *bus.Message) letter {
	return letter{m.Kind, m.Topic, m.From, m.To, m.Audience, slices.Clone(m.Data)}
}

func (l *letter) message() bus.Message {
	return bus.Message{Kind: l.Kind, Topic: l.Topic, From: l.From, To: l.To, Audience: l.Audience, Data: l.Data}
}

// putOff defers the reply to the step's i'th message.
func (m *Machine) putOff(i int, owner *component, process string) *bus.Error {
	if len(m.core.Pending) >= maxPending {
		return bus.ErrOverloaded.Withf("%d replies are already pending", maxPending)
	}
	request := &m.step.Messages[i]
	p := &pending{Topic: request.Topic, Owner: owner.ID, Process: process}
	if request.Kind == bus.KindQuery {
		p.Asker = request.From
	}
	request.Deferred, m.core.Pending[request.Seq] = true, p
	ensure(&owner.holdings().replies)
	owner.holds.replies[request.Seq] = true
	return nil
}

// forget ends a pending reply, and returns it if there was one.
func (m *Machine) forget(seq uint64) *pending {
	p := m.core.Pending[seq]
	if p == nil {
		return nil
	}
	delete(m.core.Pending, seq)
	if owner := m.holder(p.Owner); owner != nil {
		delete(owner.holdings().replies, seq)
	}
	if p.Process != "" {
		m.cancelAlarm(alarmCall{forReply, seq})
	}
	return p
}

// undefer takes back the deferral of a message that its handler then refused.
func (m *Machine) undefer(message *bus.Message) {
	if message.Deferred && m.forget(message.Seq) != nil {
		message.Deferred = false
	}
}

func (m *Machine) reply(seq uint64, data []byte, err error) {
	if p := m.forget(seq); p != nil {
		m.queue = append(m.queue, answerTo(&bus.Message{Seq: seq, Topic: p.Topic, From: p.Asker}, data, bus.AsError(err)))
	}
}

func (m *Machine) abandonReplies(c *component) {
	for _, seq := range slices.Sorted(maps.Keys(c.holds.replies)) {
		m.reply(seq, nil, bus.ErrFailed.Withf("%v ended before it replied", c))
	}
}
