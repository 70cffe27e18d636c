package machine

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/delta"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/state"
)

// A guest keeps nothing on disk. It reports its state to the host, whose log
// keeps it: captures for the tools, and keyframes for its own recovery. Most
// keyframes are sent as a difference from the last whole one.
const (
	maxPoints   = 120 // differences that follow one whole keyframe
	pointsShare = 2   // and together they may be this many times its size
)

// base is the last whole keyframe that a guest has sent. The zero value asks for a new one.
type base struct {
	blob          []byte
	seq           uint64
	points, bytes int // of the differences that have been sent since
}

// pointOf is the payload of a difference.
type pointOf struct {
	Base uint64 `json:"base"` // the seq that the whole keyframe was taken at
}

// guestHead is the head of a guest's keyframe on its way through the log.
type guestHead struct {
	Seq     uint64
	Time    time.Duration
	Machine []byte
}

// Settled reports whether the guest can report its state: it is running, and not amid a job.
func (g *Guest) Settled() bool { return g.jobs.current() == nil && g.state.Ready && !g.Done() }

// NeedsPoint reports whether the guest has passed a barrier or a change of
// session since its last keyframe, or has sent none.
func (g *Guest) NeedsPoint() bool { return g.base.blob == nil }

// ReportPoint returns the input that gives the host a keyframe of a settled guest.
func (g *Guest) ReportPoint() (bus.Message, error) {
	b, f := &g.base, g.freeze()
	world, err := g.worldRecord(nil)
	if err := cmp.Or(f.err, err); err != nil {
		return bus.Message{}, err
	}
	keyframe := f.Keyframe()
	blob, err := packRecords(guestHead{keyframe.Seq, keyframe.Time, keyframe.Machine}, append(keyframe.Records, world))
	if b.blob != nil && b.points < maxPoints && b.bytes < pointsShare*len(b.blob) {
		difference := delta.Diff(b.blob, blob)
		b.points, b.bytes = b.points+1, b.bytes+len(difference)
		return g.reporting(ownCommand(guestPoint, g.own.Source, pointOf{b.seq}), difference), err
	}
	g.table.untouch()
	markCaptured(g.table.all(), keyframe.Records)
	*b = base{blob: blob, seq: keyframe.Seq}
	return g.reporting(ownCommand(guestKeyframe, g.own.Source, bus.None{}), blob), err
}

// ReportCapture returns the input that gives the host a capture of a settled guest. It has no Blob if nothing has changed.
func (g *Guest) ReportCapture() (bus.Message, error) {
	capture, err := g.Capture()
	if len(capture) == 0 {
		return bus.Message{}, err
	}
	blob, err := packRecords(struct{}{}, capture)
	return g.reporting(ownCommand(guestCapture, g.own.Source, bus.None{}), blob), err
}

func (g *Guest) reporting(in bus.Message, blob []byte) bus.Message {
	in.Cause, in.Blob = g.state.Seq, blob
	return in
}

// Reported returns the records in a guest's capture or whole keyframe, and
// whether they are all that the guest has. They are its state just after the seq
// that is the input's Cause. For any other input it returns neither.
func Reported(in *bus.Message) (list []state.Record, whole bool, err error) {
	switch {
	case !isGuest(in.Source):
	case in.Topic == guestCapture.Topic():
		list, err = unpackRecords(in.Blob, &struct{}{})
	case in.Topic == guestKeyframe.Topic():
		list, err = unpackRecords(in.Blob, &guestHead{})
		whole = true
	}
	return slices.DeleteFunc(list, isWorld), whole, err
}

func isWorld(r state.Record) bool { return r.Type == image.WorldType }

// unpackKeyframe reads a guest's whole keyframe, after applying a difference if there is one.
func unpackKeyframe(blob, difference []byte) (im *image.Machine, keyframe *records.Keyframe, err error) {
	if difference != nil {
		if blob, err = delta.Apply(nil, blob, difference, maxTaskResult); err != nil {
			return nil, nil, err
		}
	}
	var head guestHead
	list, err := unpackRecords(blob, &head)
	if err != nil {
		return nil, nil, err
	}
	keyframe = &records.Keyframe{Seq: head.Seq, Time: head.Time, Records: slices.DeleteFunc(list, isWorld), Machine: head.Machine}
	if im, err = decodeImage(keyframe); err == nil && im.Guest == nil {
		err = damagedKeyframe(keyframe, errors.New("it is not a guest's"))
	}
	return im, keyframe, err
}
