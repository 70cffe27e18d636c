package replay

import (
	"context"
	"fmt"
	"iter"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/machine"
)

// Parting is the first message in which two logs differ.
type Parting struct {
	Seq uint64 `json:"seq"` // in the first log
	// A side is nil if its step, or its log, ends before that message.
	First  *Message `json:"first"`
	Second *Message `json:"second"`
	Note   string   `json:"note,omitempty"`

	report string
}

// String returns the report, safe for a terminal.
func (p *Parting) String() string { return p.report }

// DiffLogs compares two sessions step by step, each from its own start, and
// returns where they part, or nil. It leaves out what no two runs share: times,
// seqs, and the date and seed in the first input.
func DiffLogs(ctx context.Context, first, second *Log) (*Parting, error) {
	next, stop := iter.Pull2(second.steps(ctx, 0, 0))
	defer stop()
	parting := func(d *Divergence, note string) (*Parting, error) {
		if a, b := first.Header().Seed, second.Header().Seed; note == "" && a != b {
			note = fmt.Sprintf("their seeds differ: %d and %d", a, b)
		}
		d.Note = note
		return &Parting{d.Seq, d.Recorded, d.Replayed, note, d.report("the logs part", "first", "second", d.noteLines())}, nil
	}
	for one, err := range first.steps(ctx, 0, 0) {
		if err != nil {
			return nil, err
		}
		other, err, ok := next()
		if err != nil {
			return nil, err
		}
		if !ok {
			return parting(messageDivergence(one, one.Input().Seq, one.Input(), nil), "the second log ends here")
		}
		if i := machine.FirstDifference(one.Messages, other.Messages, alike); i >= 0 {
			d := messageDivergence(one, one.Input().Seq+uint64(i), at(one.Messages, i), at(other.Messages, i))
			if d.Replayed != nil {
				d.Replayed.Time, d.Replayed.Input = other.Time, other.Input().Seq
			}
			return parting(d, "")
		}
	}
	other, err, ok := next()
	if !ok || err != nil {
		return nil, err
	}
	d := divergedAfter(first.Info().LastSeq, first.Info().End, "")
	d.Replayed = new(messageOf(other, 0))
	return parting(d, "the first log ends here")
}

// alike compares messages of two sessions.
func alike(a, b *bus.Message) bool {
	return sameRoute(a, b) && a.Source == b.Source && a.From == b.From && a.To == b.To && a.Audience == b.Audience &&
		machine.SameError(a.Err, b.Err) && (a.Topic == bootTopic || machine.SameJSON(a.Data, b.Data))
}
