package machine

import (
	"fmt"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
)

// post is a guest's dispatch. The host alone announces scenes, saves and the like.
func (g *Guest) post(message bus.Message) {
	if message.Kind == bus.KindAnswer {
		if g.recording != nil {
			g.recording.answered[g.own.Sent+1] = message.Topic
		}
		message = response{message.Cause, message.Data, message.Err}.message(g.types)
		message.Cause = g.courier.cause()
	}
	if r := g.routes[message.Topic]; r != nil && !guestMaySend(r) {
		return
	}
	g.own.Sent++
	message.Source, message.Stream, message.N = g.own.Source, g.own.Stream, g.own.Sent
	g.own.Outbox = append(g.own.Outbox, message)
}

// Outbox returns what a guest has raised and not yet heard back, after the given number.
func (g *Guest) Outbox(after uint64) []bus.Message {
	return g.own.Outbox[len(g.own.Outbox)-int(min(g.own.Sent-min(after, g.own.Sent), uint64(len(g.own.Outbox)))):]
}

// cameBack takes one of the guest's own messages out of its outbox. A query that
// was rejected becomes its own answer.
func (g *Guest) cameBack(heard *bus.Message) error {
	if len(g.own.Outbox) == 0 {
		return &Mismatch{Recorded: cloneMessage(heard)}
	}
	sent := g.own.Outbox[0]
	g.own.Outbox[0], g.own.Outbox = bus.Message{}, g.own.Outbox[1:]
	if g.recording != nil && heard.Topic != lifecycle.Rejected.Topic() && !SameMessage(heard, asTaken(&sent, heard)) {
		heard = g.recording.Message(heard, &sent)
	}
	if g.recording != nil {
		delete(g.recording.answered, sent.N)
	}
	asked := sent.Kind == bus.KindQuery && sent.Cause >= g.own.Epoch
	switch {
	case heard.Topic == lifecycle.Rejected.Topic():
		if asked {
			sent.Seq = heard.Seq
			g.courier.deliverAnswer(g.courier.record(answerTo(&sent, nil, heard.Err)))
		}
	case !SameMessage(heard, asTaken(&sent, heard)):
		return &Mismatch{cloneMessage(heard), &sent}
	case asked && heard.Deferred:
		g.state.Asked[heard.Seq] = letterOf(&sent)
	}
	return nil
}

// asTaken gives a message what the host added when it took it.
func asTaken(sent, heard *bus.Message) *bus.Message {
	sent.Seq, sent.Err, sent.Deferred = heard.Seq, heard.Err, heard.Deferred
	return sent
}

// Mismatch says that the log holds another message from a guest than its code raises now.
type Mismatch struct {
	Recorded bus.Message
	Replayed *bus.Message // nil if the code raised nothing more
}

func (e *Mismatch) Error() string {
	return fmt.Sprintf("at seq %d the log has %s from %s, which this build does not raise there", e.Recorded.Seq, e.Recorded.Topic, e.Recorded.Source)
}
