package machine

import (
	"fmt"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/erased"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/lifecycle"
)

// A letter is a message that was on its way to another process at a save. This file keeps those that nothing understands any more.

// noteLetters tells a guest that the next messages which it raises are letters.
func (m *Machine) noteLetters(count int) {
	if r, ok := m.role.(guestRole); ok && count > 0 && !m.format1 {
		r.g.own.FirstLetter, r.g.own.LastLetter = r.g.own.Sent+1, r.g.own.Sent+uint64(count)
	}
}

// understandsLetter says what the sender can tell. Of a command, the host has the last word: see [Guest.keepIfUnknown].
func (s *sorter) understandsLetter(l *image.Letter) bool {
	var cause string
	asker := s.byName[s.owners[l.From]]
	switch data, err := s.readPayload(l.Topic, l.Data); {
	case isReserved(l.Topic):
		return true
	case err != nil:
		cause = err.Error()
	case l.Kind == bus.KindEvent && s.routes[l.Topic] == nil:
		cause = "no type listens to it or lists it in Raises"
	case l.Kind == bus.KindQuery && asker != nil && asker.Answers[l.Topic] == nil:
		cause = fmt.Sprintf("type %q has no OnAnswer for it", asker.Name)
	default:
		l.Data = data
		return true
	}
	s.note("message", l.Topic, l.From, cause)
	return false
}

// keepIfUnknown is told that the head of the outbox has come back. If that is a letter which the
// host does not understand, it is kept for the next load. A query's asker gets the error instead.
func (g *Guest) keepIfUnknown(heard *bus.Message) {
	own := &g.own
	if heard.Topic != lifecycle.Rejected.Topic() || heard.Err == nil || len(own.Outbox) == 0 || heard.N < own.FirstLetter || heard.N > own.LastLetter {
		return
	}
	if sent := &own.Outbox[0]; sent.Kind != bus.KindQuery && !isReserved(sent.Topic) && isNotUnderstood(heard.Err, sent.Topic) && !g.changes.isRemoved(erased.ThingTopic, sent.Topic) {
		g.state.World.KeptLetters = append(g.state.World.KeptLetters, letterOf(sent))
		g.reportLeftovers([]image.Leftover{leftover("message", sent.Topic, sent.From, heard.Err.Text)})
	}
}
