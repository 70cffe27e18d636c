package logfile

import (
	"encoding/binary"
	"io"
	"math/rand/v2"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/block"
	"github.com/reprise/reprise/internal/records"
)

// Visitor is given the keyframes and steps of a log, in order. They are read-only, and not to be kept.
type Visitor interface {
	Keyframe(k *records.Keyframe, whole bool) error
	Step(*bus.Step) error
}

// Visit goes through the whole log. It ends at the first damage, or at the visitor's first error.
func (r *Reader) Visit(visitor Visitor) error {
	v, next := r.seen.Load(), 0
	keyframesTo := func(seq uint64) error {
		for ; next < len(v.marks) && v.marks[next].Seq <= seq; next++ {
			k, err := r.rebuild(v, next)
			if err == nil {
				err = visitor.Keyframe(k.keyframe, !r.isDifference(v, next))
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	if err := keyframesTo(v.marks[0].Seq); err != nil {
		return err
	}
	for step, err := range r.Steps(0) {
		if err == nil {
			err = visitor.Step(step)
		}
		if err == nil {
			err = keyframesTo(step.LastSeq())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Stream writes a log to something that is no file, from start to end. It is a [Visitor],
// which keeps the keyframes that it is given.
type Stream struct {
	to     io.Writer
	out    output
	series series
	open   block.Builder
	steps  int  // in open
	plain  bool // the format has no packed frames
	buf    []byte
}

// NewStream begins a log with a header, whose format it keeps. A whole keyframe must come first.
func NewStream(to io.Writer, h eventlog.Header) (*Stream, error) {
	s := &Stream{to: to, out: output{chain: chain{salt: salt(rand.Uint32())}}, plain: h.Format == 1}
	start, err := s.out.appendStart(nil, storedHeader{Header: h})
	if err != nil {
		return nil, err
	}
	binary.LittleEndian.PutUint32(start[formatAt:], uint32(h.Format)) // no checksum covers it
	return s, s.write(start)
}

func (s *Stream) write(frames []byte) error {
	_, err := s.to.Write(frames)
	s.buf = frames[:0]
	return err
}

// Step adds a step.
func (s *Stream) Step(step *bus.Step) error {
	s.open.Add(step)
	if s.steps++; s.open.Size() < blockSize {
		return nil
	}
	return s.endBlock()
}

func (s *Stream) endBlock() error {
	if s.steps == 0 {
		return nil
	}
	worthPacking := s.open.WorthPacking() && !s.plain
	b, k := s.open.Seal(), kindBlock
	if s.steps = 0; worthPacking {
		b, k = s.series.pack(b)
	}
	return s.write(s.out.appendBlock(s.buf, k, b))
}

// Keyframe adds the machine as it is after the last step.
func (s *Stream) Keyframe(k *records.Keyframe, whole bool) error {
	if err := s.endBlock(); err != nil {
		return err
	}
	stored, err := s.series.store(k, whole || s.plain)
	if err != nil {
		return err
	}
	return s.write(s.out.appendKeyframe(s.buf, kindKeyframe, stored))
}

// End ends the log as another has ended: with a seal if that has one.
func (s *Stream) End(like eventlog.Info) error {
	if err := s.endBlock(); err != nil || !like.Sealed {
		return err
	}
	return s.write(s.out.appendFrame(s.buf, kindSeal, s.out.index.seal(like.Next)))
}
