package machine

import (
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/image"
)

// maxStreams is how many streams of numbered inputs have their position remembered.
const maxStreams = 4096

// Position returns how far one of a source's streams has got. If the host does
// not know the stream, that is zero. Either the stream then has no input yet, or
// it was forgotten, and has none after the seq forgotten.
func (h *Host) Position(source, stream string) (at image.Stream, forgotten uint64) {
	if s := h.once.Streams[stream]; s != nil {
		return *s, 0
	}
	if len(h.once.Streams) < maxStreams || isGuest(source) && h.once.guestStreams() < maxStreams/2 {
		return at, 0
	}
	_, since := h.once.idlestStream(isGuest(source))
	return at, min(since-1, h.state.Seq)
}

func (o *once) checkNumber(in *bus.Message) error {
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

func (o *once) advance(step *bus.Step) {
	in := step.Input()
	s := o.Streams[in.Stream]
	if s == nil {
		if len(o.Streams) >= maxStreams {
			o.forgetIdlestStream()
		}
		s = &image.Stream{Guest: isGuest(in.Source)}
		o.Streams[in.Stream] = s
	}
	s.N, s.Seq = in.N, in.Seq
	if !simplyApplied(step) {
		s.Noted = in.N
	}
}

// simplyApplied reports whether a step replies to its input with nothing but the seq.
func simplyApplied(step *bus.Step) bool {
	for reply := range step.Replies() {
		if reply.Seq == step.Input().Seq {
			return len(reply.Data) == 0 && reply.Err == nil
		}
	}
	return false
}

// forgetIdlestStream spares guests unless they have most of the streams. A client
// can number its inputs anew, and a guest cannot.
func (o *once) forgetIdlestStream() {
	idlest, _ := o.idlestStream(o.guestStreams() > len(o.Streams)/2)
	delete(o.Streams, idlest)
}

func (o *once) guestStreams() (guests int) {
	for _, s := range o.Streams {
		if s.Guest {
			guests++
		}
	}
	return guests
}

func (o *once) idlestStream(ofGuest bool) (idlest string, since uint64) {
	since = ^uint64(0)
	for name, s := range o.Streams {
		if s.Guest == ofGuest && s.Seq < since {
			idlest, since = name, s.Seq
		}
	}
	return idlest, since
}
