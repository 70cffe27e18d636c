package replay

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/state"
)

// State is every component just after the step that holds Seq, as far as that is known.
type State struct {
	Seq     uint64
	Time    time.Duration
	Through uint64 // the last seq of the step

	// Parts says how sure the records are: the host's, and then those of each
	// guest that is in the game. Basis is the weakest of theirs, and Exact says that it is exact.
	Parts []Part
	Basis Basis
	Exact bool
	// Since and AsOf are those of the host's part.
	Since, AsOf uint64

	Records []state.Record // globals first, then by scene, in order of registration

	// Before and After hold the records that changed from each part's Since to its AsOf,
	// as they were and as they became, and perhaps others that are alike in both.
	// With a capture after every step, or from a [Player], those seqs are this one step.
	Before, After []state.Record
}

// Part returns the part that holds the records with that [state.Record.Process].
func (s *State) Part(process string) Part {
	return s.Parts[max(0, slices.IndexFunc(s.Parts, func(p Part) bool { return p.Process == process }))]
}

// share is what one process adds to a [State].
type share struct {
	Part
	records, before, after []state.Record
}

// stateOf puts the shares together. A guest's own share replaces the host's
// copy of its records, which trails it.
func stateOf(seq uint64, step *bus.Step, host share, guests []share) *State {
	own := func(list []state.Record) []state.Record {
		return slices.DeleteFunc(slices.Clone(list), func(r state.Record) bool {
			return r.Process != "" && slices.ContainsFunc(guests, func(g share) bool { return g.Process == r.Process })
		})
	}
	s := &State{
		Seq: seq, Time: step.Time, Through: step.LastSeq(), Parts: []Part{host.Part}, Basis: host.Basis, Since: host.Since, AsOf: host.AsOf,
		Records: own(host.records), Before: own(host.before), After: own(host.after),
	}
	for _, g := range guests {
		s.Parts, s.Basis = append(s.Parts, g.Part), s.Basis.Weaker(g.Basis)
		s.Records, s.Before, s.After = append(s.Records, g.records...), append(s.Before, g.before...), append(s.After, g.after...)
	}
	s.Exact = s.Basis.Exact()
	sortRecords(s.Records)
	return s
}

// StateAt returns the state just after the step that holds seq, from keyframes,
// captures and what guests have reported. It needs no game code.
func (l *Log) StateAt(ctx context.Context, seq uint64) (*State, error) {
	step, err := l.Step(seq)
	if err != nil {
		return nil, err
	}
	host, joined, err := l.captured(ctx, step)
	if err != nil {
		return nil, err
	}
	var guests []share
	for _, name := range joined.names() {
		guest, err := l.reportedAt(ctx, name, step.LastSeq())
		if err != nil {
			return nil, err
		}
		guests = append(guests, guest)
	}
	return stateOf(seq, step, host, guests), nil
}

// captured returns what the log has of the host after a step, and the guests that were then in the game.
func (l *Log) captured(ctx context.Context, last *bus.Step) (s share, joined roster, err error) {
	start, err := l.Keyframe(last.Input().Seq - 1)
	if err != nil {
		return s, nil, err
	}
	through, set := last.LastSeq(), records.SetOf(start.Records)
	s.Since, s.AsOf, joined = start.Seq+1, start.Seq, rosterIn(start)
	for step, err := range l.steps(ctx, start.Seq+1, through) {
		if err != nil {
			return s, nil, err
		}
		if joined.note(step); step.Captured {
			s.Since, s.AsOf = s.AsOf+1, step.LastSeq()
			s.apply(step.Capture, set)
		}
	}
	s.records = set.List()

	if s.AsOf < through && keyframeAt(l.Keyframes(), through) {
		end, err := l.Keyframe(through)
		if err != nil {
			return s, nil, err
		}
		s.Since, s.AsOf = s.AsOf+1, through
		s.before, s.after, s.records = s.records, end.Records, end.Records
	}
	s.Basis = recordedBy(s.AsOf, through)
	return s, joined, nil
}

// recordedBy is the basis, at one seq, of what was recorded at another.
func recordedBy(asOf, seq uint64) Basis {
	if asOf == seq {
		return Recorded
	}
	return Earlier
}

// apply puts a capture into set, and notes what it replaced.
func (s *share) apply(capture []state.Record, set records.Set) {
	pick := func(list []state.Record) []state.Record {
		for i := range capture {
			if r, ok := set[capture[i].ID]; ok {
				list = append(list, r)
			}
		}
		return list
	}
	s.before = pick(s.before[:0])
	set.Apply(capture)
	s.after = pick(s.after[:0])
}

func sortRecords(records []state.Record) {
	slices.SortFunc(records, func(a, b state.Record) int {
		return cmp.Or(cmp.Compare(a.Scene, b.Scene), cmp.Compare(a.Process, b.Process), cmp.Compare(a.Order, b.Order), a.ID.Compare(b.ID))
	})
}
