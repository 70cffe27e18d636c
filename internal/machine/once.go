package machine

import (
	"bytes"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/image"
)

// Duplicate is the error for an input that has been applied before.
type Duplicate struct {
	// Reply is what the first sending got. It is empty for a numbered input,
	// whose sender reads it from the feed.
	Reply bus.Reply
	// Pending says that the first sending, at Reply.Seq, still waits for its reply.
	Pending bool
}

func (*Duplicate) Error() string { return "the input has been applied before" }

// once makes a resent input apply once, by its id (window.go says how long that
// is kept) or by its number (streams.go). It learns from finished steps, so it
// can be told of recorded ones without running them.
type once struct {
	image.Once
	byID    map[sendingKey]*image.Sending
	waiting map[uint64]*image.Sending // by seq
	used    [len(rations)]int
}

type sendingKey struct{ source, id string }

func newOnce(known image.Once) *once {
	o := &once{Once: known, byID: map[sendingKey]*image.Sending{}, waiting: map[uint64]*image.Sending{}}
	for _, s := range o.Recent {
		o.index(s)
	}
	return o
}

func (o *once) check(in *bus.Message) error {
	if in.Stream != "" {
		return o.checkNumber(in)
	}
	if in.ID == "" {
		return nil
	}
	// An input with a later seq comes from a log, whose host no longer had the id.
	if s := o.byID[sendingKey{in.Source, in.ID}]; s != nil && in.Seq <= s.Seq {
		return &Duplicate{firstReply(s), s.Pending}
	}
	return nil
}

// remember notes a finished step's input, and the replies that it settled.
func (o *once) remember(step *bus.Step) {
	if in := step.Input(); in.Stream != "" {
		o.advance(step)
	} else if in.ID != "" {
		s := &image.Sending{Source: in.Source, ID: in.ID, Seq: in.Seq, Pending: true}
		o.Recent = append(o.Recent, s)
		o.index(s)
	}
	if len(o.waiting) == 0 {
		return
	}
	for reply := range step.Replies() {
		switch s := o.waiting[reply.Seq]; {
		case s == nil:
		case len(reply.Data) > bus.MaxPayload: // it would push all the others out
			o.setReply(s, nil, &bus.Error{Code: codeGone, Text: givenUp})
		default:
			o.setReply(s, bytes.Clone(reply.Data), reply.Err)
		}
	}
	o.trim()
}

// abandon settles the replies that a session which has ended still owed.
func (o *once) abandon() {
	stopped := bus.ErrFailed.Withf("the game stopped before it replied")
	for _, s := range o.waiting {
		o.setReply(s, nil, stopped)
	}
}

func (o *once) setReply(s *image.Sending, answer []byte, refusal *bus.Error) {
	o.count(s, -1)
	s.Answer, s.Err, s.Pending = answer, refusal, false
	o.count(s, +1)
	delete(o.waiting, s.Seq)
}

func (o *once) index(s *image.Sending) {
	o.byID[sendingKey{s.Source, s.ID}] = s
	o.count(s, +1)
	if s.Pending {
		o.waiting[s.Seq] = s
	}
}

func (o *once) unindex(s *image.Sending) {
	if key := (sendingKey{s.Source, s.ID}); o.byID[key] == s {
		delete(o.byID, key)
	}
	o.count(s, -1)
	delete(o.waiting, s.Seq)
}
