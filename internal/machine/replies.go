package machine

import (
	"slices"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/internal/valid"
	"github.com/reprise/reprise/state"
)

// replies holds the commands and queries whose replies come in a later step.
type replies struct {
	pending map[uint64]*image.Pending // by the seq of the request
	byOwner owned[uint64, bool]
	journal *journal // putOff and forget write to it
}

// putOff defers the reply to a request. It is owed by a component, or else by
// the machine, which may be waiting for another process.
func (rs *replies) putOff(request *bus.Message, owner state.SaveID, process string) *bus.Error {
	if len(rs.pending) >= maxPending {
		return bus.ErrOverloaded.Withf("%d replies are already pending", maxPending)
	}
	p := &image.Pending{Topic: request.Topic, Owner: owner, Process: process, Player: isPlayer(request.Source)}
	if request.Kind == bus.KindQuery {
		p.Asker = request.From
	}
	if seq := request.Seq; rs.journal.isOpen() {
		rs.journal.note(func() { rs.forget(seq) })
	}
	request.Deferred = true
	rs.put(request.Seq, p)
	return nil
}

func (rs *replies) put(seq uint64, p *image.Pending) {
	rs.pending[seq] = p
	rs.byOwner.put(p.Owner, seq, true)
}

// forget ends a pending reply, and returns it if there was one.
func (rs *replies) forget(seq uint64) *image.Pending {
	p := rs.pending[seq]
	if p == nil {
		return nil
	}
	if rs.journal.isOpen() {
		rs.journal.note(func() { rs.put(seq, p) })
	}
	delete(rs.pending, seq)
	rs.byOwner.remove(p.Owner, seq)
	return p
}

// reply queues the answer to a request whose reply was put off, unless it has been given.
func (co *courier) reply(seq uint64, data []byte, refusal *bus.Error) {
	p := co.m.replies.forget(seq)
	if p == nil {
		return
	}
	if tooLong := valid.PlainAnswer(data); tooLong != nil && p.Player {
		data, refusal = nil, tooLong
	}
	co.spent += len(data)
	co.queue = append(co.queue, answerTo(&bus.Message{Seq: seq, Topic: p.Topic, From: p.Asker}, data, refusal))
}

// answerTo returns the answer to a request, addressed to the component that sent it.
func answerTo(request *bus.Message, data []byte, refusal *bus.Error) bus.Message {
	return bus.Message{Cause: request.Seq, Kind: bus.KindAnswer, Topic: request.Topic, Source: bus.SourceHost, To: request.From, Data: data, Err: refusal}
}

func letterOf(m *bus.Message) image.Letter {
	return image.Letter{Kind: m.Kind, Topic: m.Topic, From: m.From, To: m.To, Audience: m.Audience, Data: slices.Clone(m.Data)}
}
