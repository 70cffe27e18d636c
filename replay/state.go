package replay

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/state"
)

// State is every component just after the step that holds Seq.
type State struct {
	Seq  uint64
	Time time.Duration

	// Exact is false if that step has no capture. Records are then as they were
	// just after AsOf, and lack what the seqs after it, up to Through, changed.
	Exact   bool
	AsOf    uint64
	Through uint64 // the last seq of the step

	Records []state.Record // globals first, then by scene, in order of registration

	// Before and After hold the records that the seqs from Since to AsOf changed,
	// as they were and as they became, and perhaps others that are alike in both.
	// With a capture after every step, or from a [Player], those seqs are this one step.
	Since         uint64
	Before, After []state.Record
}

// StateAt returns the state just after the step that holds seq, from keyframes
// and captures. It needs no game code.
func (l *Log) StateAt(ctx context.Context, seq uint64) (*State, error) {
	last, err := l.Step(seq)
	if err != nil {
		return nil, err
	}
	start, err := l.Keyframe(last.Input().Seq - 1)
	if err != nil {
		return nil, err
	}
	s := &State{Seq: seq, Time: last.Time, AsOf: start.Seq, Through: last.LastSeq(), Since: start.Seq + 1}
	set := records.SetOf(start.Records)
	for step, err := range l.steps(ctx, start.Seq+1, seq) {
		if err != nil {
			return nil, err
		}
		if step.Captured {
			s.Since, s.AsOf = s.AsOf+1, step.LastSeq()
			s.apply(step.Capture, set)
		}
	}
	s.Records = set.List()

	if s.AsOf < s.Through && keyframeAt(l.Keyframes(), s.Through) {
		end, err := l.Keyframe(s.Through)
		if err != nil {
			return nil, err
		}
		s.Since, s.AsOf = s.AsOf+1, s.Through
		s.Before, s.After, s.Records = s.Records, end.Records, slices.Clone(end.Records)
	}
	s.Exact = s.AsOf == s.Through
	sortRecords(s.Records)
	return s, nil
}

// apply puts a capture into set, and notes what it replaced.
func (s *State) apply(capture []state.Record, set records.Set) {
	pick := func(list []state.Record) []state.Record {
		for i := range capture {
			if r, ok := set[capture[i].ID]; ok {
				list = append(list, r)
			}
		}
		return list
	}
	s.Before = pick(s.Before[:0])
	set.Apply(capture)
	s.After = pick(s.After[:0])
}

func sortRecords(records []state.Record) {
	slices.SortFunc(records, func(a, b state.Record) int {
		return cmp.Or(cmp.Compare(a.Scene, b.Scene), cmp.Compare(a.Process, b.Process), cmp.Compare(a.Order, b.Order), a.ID.Compare(b.ID))
	})
}
