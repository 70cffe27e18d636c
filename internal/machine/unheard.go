package machine

import (
	"cmp"
	"errors"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// A save does not need a guest to answer. In place of its records it then holds an
// excerpt of the log: the guest's last keyframe, and all that concerns it from there
// to the cut. A guest that is later given that save goes through the excerpt as it
// would recover from the feed, and so gets the very records that it would have sent.

// These count from the last that was heard of the guest.
const (
	maxUnheardTicks    = 100_000 // later ones are left out
	maxUnheardMessages = 250_000 // past these three, the excerpt ends
	maxUnheardBytes    = 64 << 20
	maxUnheardSeqs     = 20_000_000
)

// excerptFor returns a function that makes the record of a guest's excerpt. If
// the logs no longer have the guest's keyframe, it is not whole, and has no steps.
func excerptFor(name string, p image.Process, past Steps, cut uint64) func() (state.Record, bool, error) {
	return func() (record state.Record, whole bool, err error) {
		e := &excerpter{name: name, source: bus.GuestPrefix + name, process: p, topics: map[string]bool{}}
		for _, topic := range p.Handles {
			e.topics[topic.Topic] = true
		}
		e.Resume, e.Point = p.Resume, p.Point
		from := min(p.Resume, cmp.Or(p.Needs, p.Resume))
		for step, err := range past(from) {
			if errors.Is(err, state.ErrDamaged) {
				whole = false
				break
			} else if err != nil {
				return record, false, err
			}
			if whole = whole || step.Input().Seq <= from; !whole || step.Input().Seq >= cut || !e.add(step, cut) {
				break
			}
		}
		if !whole {
			e.Excerpt = image.Excerpt{Resume: from, Short: true}
		}
		data, err := codec.Encode(&e.Excerpt)
		if err == nil {
			data, err = codec.Encode(s2.Encode(nil, data))
		}
		return state.Record{ID: unheardID(name), Type: image.UnheardType, Version: 1, Process: name, State: data}, whole, err
	}
}

func unheardID(process string) state.SaveID { return state.IDFor(image.UnheardType + "/" + process) }

// excerpter picks out of the host's steps what one guest would act on.
type excerpter struct {
	image.Excerpt
	name, source string
	process      image.Process
	topics       map[string]bool

	lastHeard              uint64
	ticks, messages, bytes int
}

// add reports whether there is room for more.
func (e *excerpter) add(step *bus.Step, cut uint64) bool {
	if in := step.Input(); in.Source == e.source || e.lastHeard == 0 {
		e.lastHeard, e.ticks, e.messages, e.bytes = in.Seq, 0, 0, 0
	}
	if e.Short = e.messages > maxUnheardMessages || e.bytes > maxUnheardBytes || step.LastSeq()-e.lastHeard > maxUnheardSeqs; e.Short {
		return false
	}
	kept := image.Moment{Time: step.Time}
	for i := range step.Messages {
		if m := &step.Messages[i]; m.Seq < cut && e.concerns(m) {
			kept.Messages = append(kept.Messages, cloneMessage(m))
			if m.Topic != lifecycle.Tick.Topic() && m.Source != e.source {
				e.messages, e.bytes = e.messages+1, e.bytes+len(m.Data)+len(m.Blob)
			}
		}
	}
	if e.End = step.Time; len(kept.Messages) > 0 {
		e.Steps = append(e.Steps, kept)
	}
	return true
}

func (e *excerpter) concerns(m *bus.Message) bool {
	switch m.Topic {
	case guestCapture.Topic(), guestKeyframe.Topic(), guestPoint.Topic():
		return m.Seq == e.Resume || m.Seq == e.Point
	case lifecycle.Tick.Topic():
		e.ticks++
		return e.process.Ticks && e.ticks <= maxUnheardTicks
	case barrierRaised.Topic():
		call, _ := barrierRaised.Payload(*m)
		return slices.Contains(call.Processes, e.name)
	case taskDone.Topic(), lifecycle.TaskProgress.Topic(), alarm.Topic():
		return m.Source == e.source
	}
	return m.Source == e.source || e.topics[m.Topic] || m.Topic == resume.Topic() || m.Kind == bus.KindEvent && isReserved(m.Topic)
}
