package machine

import (
	"bytes"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/image"
)

const (
	maxRememberedIDs   = 65_536   // the window in which a resent Nats-Msg-Id applies once
	maxRememberedBytes = 16 << 20 // of those ids and their replies
	maxStreams         = 4096     // clients and guests whose position is remembered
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

// once makes a resent input apply once. It learns from finished steps, so it
// can be told of recorded ones without running them.
type once struct {
	image.Once
	byID    map[sendingKey]*image.Sending
	waiting map[uint64]*image.Sending // by seq
	size    int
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
		var last uint64
		if s := o.Streams[in.Stream]; s != nil {
			last = s.N
		}
		switch {
		case in.N <= last:
			return &Duplicate{}
		case in.N > last+1:
			return bus.ErrRefused.Withf("input %d of stream %q came after input %d", in.N, in.Stream, last)
		}
		return nil
	}
	if in.ID == "" {
		return nil
	}
	if s := o.byID[sendingKey{in.Source, in.ID}]; s != nil {
		return &Duplicate{bus.Reply{Seq: s.Seq, Data: s.Answer, Err: s.Err}, s.Pending}
	}
	return nil
}

// remember notes a finished step's input, and the replies that it settled.
func (o *once) remember(step *bus.Step) {
	if in := step.Input(); in.Stream != "" {
		o.advance(in)
	} else if in.ID != "" {
		s := &image.Sending{Source: in.Source, ID: in.ID, Seq: in.Seq, Pending: true}
		o.Recent = append(o.Recent, s)
		o.index(s)
	}
	if len(o.waiting) == 0 {
		return
	}
	for reply := range step.Replies() {
		if s := o.waiting[reply.Seq]; s != nil {
			s.Answer, s.Err, s.Pending = bytes.Clone(reply.Data), reply.Err, false
			o.size += len(s.Answer)
			delete(o.waiting, s.Seq)
		}
	}
	for len(o.Recent) > maxRememberedIDs || o.size > maxRememberedBytes {
		s := o.Recent[0]
		o.Recent[0], o.Recent = nil, o.Recent[1:]
		o.size -= len(s.ID) + len(s.Answer)
		delete(o.byID, sendingKey{s.Source, s.ID})
		delete(o.waiting, s.Seq)
	}
}

func (o *once) index(s *image.Sending) {
	o.byID[sendingKey{s.Source, s.ID}] = s
	o.size += len(s.ID) + len(s.Answer)
	if s.Pending {
		o.waiting[s.Seq] = s
	}
}

// abandon settles the replies that a session which has ended still owed.
func (o *once) abandon() {
	for _, s := range o.waiting {
		s.Pending, s.Err = false, bus.ErrFailed.Withf("the game stopped before it replied")
	}
	clear(o.waiting)
}

func (o *once) advance(in *bus.Message) {
	s := o.Streams[in.Stream]
	if s == nil {
		if len(o.Streams) >= maxStreams {
			o.forgetIdlestStream()
		}
		s = &image.Stream{Guest: isGuest(in.Source)}
		o.Streams[in.Stream] = s
	}
	s.N, s.Seq = in.N, in.Seq
}

// forgetIdlestStream spares guests unless they have most of the streams. A client
// can number its inputs anew, and a guest cannot.
func (o *once) forgetIdlestStream() {
	guests := 0
	for _, s := range o.Streams {
		if s.Guest {
			guests++
		}
	}
	ofGuest := guests > len(o.Streams)/2
	idlest, since := "", ^uint64(0)
	for name, s := range o.Streams {
		if s.Guest == ofGuest && s.Seq < since {
			idlest, since = name, s.Seq
		}
	}
	delete(o.Streams, idlest)
}
