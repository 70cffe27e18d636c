package replay

import (
	"bytes"
	"context"
	"encoding/json"
	"iter"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// A guest's state reaches the log in reports, each logged a little after the moment that it is about.
// No report says that nothing has changed, so the log alone is exact only at those moments.
const (
	// How many seqs around a moment are searched for the last report up to it.
	reportsAhead = 4096
	reportsBack  = 1 << 16
)

// roster has the guests that are in the game, each with the seq of an input from which it can be replayed.
type roster map[string]uint64

func rosterIn(keyframe *records.Keyframe) roster {
	joined := roster{}
	if im, err := image.Decode(keyframe.Machine); err == nil { // the records are of use without it
		for name, p := range im.Processes {
			if p != nil && p.Guest {
				joined[name] = p.Resume
			}
		}
	}
	return joined
}

// note follows the guests that a step brings in or takes out.
func (r roster) note(step *bus.Step) {
	if name, ok := strings.CutPrefix(step.Input().Source, bus.GuestPrefix); ok && machine.BeginsGuest(step, name) {
		r[name] = step.Input().Seq
	}
	for i := 0; i < len(step.Messages) && len(r) > 0; i++ {
		switch m := &step.Messages[i]; m.Topic {
		case lifecycle.ProcessLeft.Topic():
			left, _ := lifecycle.ProcessLeft.Payload(*m)
			delete(r, left.Name)
		case "lifecycle.barrier":
			r.noteBarrier(m.Data)
		case lifecycle.Stopped.Topic():
			maps.DeleteFunc(r, func(_ string, from uint64) bool { return from == dismissed })
		}
	}
}

// dismissed is in a roster for a guest that quits with the game. The host has its last report
// before it stops, which is not so for one that has been lost.
const dismissed = math.MaxUint64

func (r roster) noteBarrier(payload []byte) {
	var call struct {
		Stage     string
		Processes []string
	}
	if json.Unmarshal(payload, &call) != nil || call.Stage != "quit" {
		return
	}
	for _, name := range call.Processes {
		if _, joined := r[name]; joined {
			r[name] = dismissed
		}
	}
}

func (r roster) names() []string { return slices.Sorted(maps.Keys(r)) }

func (l *Log) rosterAt(ctx context.Context, seq uint64) (roster, error) {
	start, err := l.Keyframe(max(seq, l.Info().FirstSeq) - 1)
	if err != nil {
		return nil, err
	}
	joined := rosterIn(start)
	for step, err := range l.steps(ctx, start.Seq+1, max(seq, 1)) {
		if err != nil || step.Input().Seq > seq {
			return joined, err
		}
		joined.note(step)
	}
	return joined, nil
}

// reported is a guest's state just after a seq, as it was recorded.
type reported struct {
	seq     uint64
	records []state.Record
	whole   bool // or else they are those that have changed
}

// reports yields those of a guest that were logged in a range of seqs. Its
// callers read ahead with it, so damage only ends it.
func (l *Log) reports(ctx context.Context, name string, from, to uint64) iter.Seq2[reported, error] {
	return func(yield func(reported, error) bool) {
		source := bus.GuestPrefix + name
		for step, err := range l.steps(ctx, from, to) {
			var r reported
			if isDamage(err) {
				return
			}
			if err == nil && step.Input().Source == source {
				in := *step.Input()
				in.Blob, r.seq = bytes.Clone(in.Blob), in.Cause
				r.records, r.whole, err = machine.Reported(&in)
			}
			if (err != nil || r.whole || len(r.records) > 0) && !yield(r, err) {
				return
			}
		}
	}
}

// inbox hands out a guest's reports as a walk through the log reaches their moments.
type inbox struct {
	next func() (reported, error, bool)
	stop func()
	held *reported // read, and not yet due
}

func (l *Log) inbox(name string, from, to uint64) *inbox {
	in := new(inbox)
	in.next, in.stop = iter.Pull2(l.reports(context.Background(), name, from, to)) // it outlives the call that makes it
	return in
}

// due yields the reports about seq and all before it, each once.
func (in *inbox) due(seq uint64) iter.Seq2[reported, error] {
	return func(yield func(reported, error) bool) {
		for in.held == nil || in.held.seq <= seq {
			if r := in.held; r != nil {
				if in.held = nil; !yield(*r, nil) {
					return
				}
			}
			r, err, ok := in.next()
			if err != nil {
				yield(r, err)
			}
			if err != nil || !ok {
				return
			}
			in.held = &r
		}
	}
}

func (in *inbox) close() {
	if in != nil {
		in.stop()
	}
}

// reportedAt returns a guest as of its last report up to the step that ends with through.
func (l *Log) reportedAt(ctx context.Context, name string, through uint64) (share, error) {
	first := l.Info().FirstSeq - 1
	for back := uint64(1); ; back *= 16 {
		start, err := l.Keyframe(through - min(back, through-first))
		if err != nil {
			return share{}, err
		}
		s, count, err := l.addUpReports(ctx, name, start, through)
		if err != nil || count > 1 || start.Seq == first || back >= reportsBack { // it takes two to say since when
			return s, err
		}
		back = max(back, through-start.Seq)
	}
}

// orReported returns the guest's report of that very moment, if there is one, and otherwise what was replayed.
func (l *Log) orReported(ctx context.Context, replayed share, through uint64) (share, error) {
	s, err := l.reportedAt(ctx, replayed.Process, through)
	if s.Diverges = replayed.Diverges; s.Basis == Recorded {
		return s, err
	}
	return replayed, err
}

// addUpReports applies a guest's reports to the host's copy of its records in a keyframe, and counts them.
func (l *Log) addUpReports(ctx context.Context, name string, start *records.Keyframe, through uint64) (s share, count int, err error) {
	set := records.SetOf(slices.DeleteFunc(start.Records, func(r state.Record) bool { return r.Process != name || r.Type == image.WorldType }))
	s.Part = Part{Process: name, Basis: Unknown}
	for r, err := range l.reports(ctx, name, start.Seq+1, through+reportsAhead) {
		if err != nil {
			return s, 0, l.wrap(err)
		}
		if r.seq > through {
			break
		}
		if r.seq == s.AsOf { // a keyframe that repeats the capture before it
			continue
		}
		s.Basis, s.Since, s.AsOf = recordedBy(r.seq, through), min(max(s.AsOf+1, l.Info().FirstSeq), r.seq), r.seq
		if count++; r.whole {
			s.before, set = set.List(), records.SetOf(r.records)
			s.after = set.List()
		} else {
			s.apply(r.records, set)
		}
	}
	s.records = set.List()
	return s, count, nil
}
