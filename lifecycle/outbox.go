package lifecycle

import (
	"bytes"
	"fmt"

	"github.com/reprise/reprise/bus"
)

// post is a guest's dispatch. The host alone announces scenes, saves and the like.
func (m *Machine) post(message bus.Message) {
	if message.Kind == bus.KindAnswer {
		reply, err := respond.Message(response{message.Cause, message.Data, message.Err})
		if err != nil {
			reply = driverInput(respond, "", response{Seq: message.Cause, Error: bus.AsError(err)})
		}
		message = reply
		message.Cause = m.cause()
	}
	if r := m.routes[message.Topic]; r != nil && !guestMaySend(r) {
		return
	}
	g := m.core.Guest
	g.Sent++
	message.Source, message.Stream, message.N = g.Source, g.Stream, g.Sent
	g.Outbox = append(g.Outbox, message)
}

// Outbox returns what a guest has raised and not yet heard back, after the given number.
func (m *Machine) Outbox(after uint64) []bus.Message {
	g := m.core.Guest
	return g.Outbox[len(g.Outbox)-int(min(g.Sent-min(after, g.Sent), uint64(len(g.Outbox)))):]
}

// cameBack takes one of the guest's own messages out of its outbox. A query that
// was rejected becomes its own answer.
func (m *Machine) cameBack(heard *bus.Message) error {
	g := m.core.Guest
	if len(g.Outbox) == 0 {
		return &Mismatch{Recorded: cloneMessage(heard)}
	}
	sent := g.Outbox[0]
	g.Outbox[0], g.Outbox = bus.Message{}, g.Outbox[1:]
	asked := sent.Kind == bus.KindQuery && sent.Cause >= g.Epoch
	switch {
	case heard.Topic == Rejected.Topic():
		if asked {
			sent.Seq = heard.Seq
			m.deliverAnswer(m.record(answerTo(&sent, nil, heard.Err)))
		}
	case heard.Topic != sent.Topic || heard.To != sent.To || heard.From != sent.From || heard.Cause != sent.Cause ||
		!bytes.Equal(heard.Data, sent.Data) || !bytes.Equal(heard.Blob, sent.Blob):
		return &Mismatch{cloneMessage(heard), &sent}
	case asked && heard.Deferred:
		m.core.Asked[heard.Seq] = letterOf(&sent)
	}
	return nil
}

// Mismatch says that the log holds another message from a guest than its code raises now.
type Mismatch struct {
	Recorded bus.Message
	Replayed *bus.Message // nil if the code raised nothing more
}

func (e *Mismatch) Error() string {
	return fmt.Sprintf("at seq %d the log has %s from %s, which this build does not raise there", e.Recorded.Seq, e.Recorded.Topic, e.Recorded.Source)
}
