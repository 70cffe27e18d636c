package lifecycle

import (
	"fmt"
	"slices"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/state"
)

// A guest's keyframes are spaced by the messages that it hears, and further if they are large.
const (
	guestKeyframeEvery       = 20_000
	guestKeyframeBytesPerSeq = 2
)

// Report returns an input that tells the host a guest's state: its keyframe if
// one is due, or else a capture if one is wanted. It returns false if there is
// nothing to send, or if the guest is amid a job.
func (m *Machine) Report(capture bool) (message bus.Message, ok bool, err error) {
	g := m.core.Guest
	keyframe := m.core.Seq >= g.keyframeAt
	if len(m.core.Jobs) > 0 || !m.core.Ready || m.Done() || !keyframe && !capture {
		return message, false, nil
	}
	var records []state.Record
	if keyframe {
		message = driverInput(guestKeyframe, g.Source, bus.None{})
		message.Blob, err = m.packKeyframe()
		g.keyframeAt = m.core.Seq + uint64(max(guestKeyframeEvery, len(message.Blob)/guestKeyframeBytesPerSeq))
	} else if records, err = m.Capture(); len(records) > 0 {
		message = driverInput(guestCapture, g.Source, bus.None{})
		message.Blob, err = packRecords(struct{}{}, records)
	}
	message.Cause = m.core.Seq
	return message, err == nil && message.Blob != nil, err
}

// guestImage is the head of a guest's keyframe on its way through the log.
type guestImage struct {
	Seq     uint64
	Time    time.Duration
	Machine []byte
}

func (m *Machine) packKeyframe() ([]byte, error) {
	world, err := m.worldRecord(m.all(), nil)
	if err != nil {
		return nil, err
	}
	keyframe, err := m.Keyframe()
	if err != nil {
		return nil, err
	}
	return packRecords(guestImage{keyframe.Seq, keyframe.Time, keyframe.Machine}, append(keyframe.Records, world))
}

// Reported returns the records in an input that [Machine.Report] made, and
// whether they are all that the guest has. They are its state just after the seq
// that is the input's Cause. For any other input it returns neither.
func Reported(in *bus.Message) (records []state.Record, whole bool, err error) {
	switch {
	case !isGuest(in.Source):
	case in.Topic == guestCapture.Topic():
		records, err = unpackRecords(in.Blob, &struct{}{})
	case in.Topic == guestKeyframe.Topic():
		records, err = unpackRecords(in.Blob, &guestImage{})
		whole = true
	}
	return slices.DeleteFunc(records, func(r state.Record) bool { return r.Type == state.WorldType }), whole, err
}

func restoreGuest(game *Game, blob []byte) (*Machine, error) {
	var head guestImage
	records, err := unpackRecords(blob, &head)
	if err != nil {
		return nil, err
	}
	records = slices.DeleteFunc(records, func(r state.Record) bool { return r.Type == state.WorldType })
	m, err := Restore(game, &bus.Keyframe{Seq: head.Seq, Time: head.Time, Records: records, Machine: head.Machine})
	if err == nil && m.core.Guest == nil {
		return nil, fmt.Errorf("%w: the keyframe of %q is not a guest's", state.ErrDamaged, game.Name)
	}
	return m, err
}
