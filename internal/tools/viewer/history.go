package viewer

import (
	"errors"
	"iter"
	"time"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/erased"
	"github.com/reprise/reprise/internal/tools/lookup"
	"github.com/reprise/reprise/replay"
	"github.com/reprise/reprise/state"
)

// maxEdits is how many changes are listed: those nearest to the cursor.
const maxEdits = 400

// historyChunk is the fewest messages between two reports of progress. Tests lower it.
var historyChunk uint64 = 50_000

type historyAnswer struct {
	Type   string `json:"type"`
	Edits  []edit `json:"edits"`
	Before int    `json:"before"` // changes that are not listed, on each side
	After  int    `json:"after"`
	plot
	// Basis is the least sure that the field is in the stretch. Unless it is exact, changes may be missing.
	Basis     replay.Basis `json:"basis"`
	Exact     bool         `json:"exact"`
	Meaning   string       `json:"meaning"`
	Trouble   string       `json:"trouble,omitempty"`
	Progress  float64      `json:"progress"`
	Replaying bool         `json:"replaying"`
}

type edit struct {
	change
	Seq     uint64       `json:"seq"`
	Time    float64      `json:"time"`
	Subject string       `json:"subject"`
	Source  string       `json:"source"`
	Exact   bool         `json:"exact"`
	Basis   replay.Basis `json:"basis"`
	Since   uint64       `json:"since"`
}

// history sends the changes to a field, and their plot, as they are found.
//
// Replaying a long session takes a while. Its captures are therefore read first,
// and what they show stands in until the game's code has filled the gaps.
func (s *session) history(r *request) error {
	part, err := s.stretch(r)
	if err != nil {
		return err
	}
	blame := replay.BlameOptions{ID: r.id("id"), Field: r.text("field"), ThisSession: true, MaxValue: shortText}
	if blame.Field == "." {
		blame.Field = "" // each field on its own
	}
	report := func(sofar historyAnswer) error { return r.send(sofar) }
	if s.game != nil && part.messages() > historyChunk {
		recorded, err := s.trace(r, part, blame, report)
		if err != nil {
			return err
		}
		report = func(sofar historyAnswer) error {
			recorded.Replaying, recorded.Progress = true, sofar.Progress
			return r.send(recorded)
		}
		if err := report(historyAnswer{}); err != nil {
			return err
		}
	}
	blame.Game = s.game
	whole, err := s.trace(r, part, blame, report)
	if err != nil {
		return err
	}
	return r.send(whole)
}

// trace goes through a stretch once, and now and then reports what it has so far.
func (s *session) trace(r *request, part stretch, blame replay.BlameOptions, report func(historyAnswer) error) (historyAnswer, error) {
	ctx, cursor := r.Context(), r.seq("seq")
	h := historyAnswer{Type: lookup.TypeAt(ctx, s.log, blame.ID, cursor), Edits: []edit{}, plot: newPlot(part, s.log.Info())}
	h.doubt(replay.Recorded)
	blame.OnBasis = func(seq uint64, at time.Duration, basis replay.Basis) {
		h.turn(seq, at, basis)
		h.doubt(basis)
	}
	for blame.From, blame.To = range s.chunks(part) {
		for c, err := range s.log.Blame(ctx, blame) {
			if errors.Is(err, state.ErrDamaged) { // what lies before the damage stands
				h.doubt(replay.Unknown)
				h.cut()
				h.Trouble, h.Progress = textOf(err), 1
				return h, nil
			} else if err != nil {
				return h, err
			}
			if h.list(c, cursor); blame.Field != "" && c.Field == codec.Prefix(blame.Field) {
				h.add(c)
			}
		}
		if h.Progress = float64(blame.To-part.first) / float64(part.messages()); blame.To < part.last && r.due() {
			if err := report(h); err != nil {
				return h, err
			}
		}
	}
	h.Progress = 1
	return h, nil
}

func (h *historyAnswer) doubt(basis replay.Basis) {
	h.Basis = h.Basis.Weaker(basis)
	h.Exact, h.Meaning = h.Basis.Exact(), h.Basis.Explain()
}

// chunks cuts a stretch at keyframes, where a search can start at no extra cost.
func (s *session) chunks(part stretch) iter.Seq2[uint64, uint64] {
	return func(yield func(from, to uint64) bool) {
		from := part.first
		for _, mark := range s.log.Keyframes() {
			if mark.Seq >= from+historyChunk && mark.Seq < part.last {
				if !yield(from, mark.Seq) {
					return
				}
				from = mark.Seq + 1
			}
		}
		if from <= part.last {
			yield(from, part.last)
		}
	}
}

func (h *historyAnswer) list(c replay.Change, cursor uint64) {
	if len(h.Edits) == maxEdits {
		if h.Edits[maxEdits/2].Seq > cursor {
			h.After++
			return
		}
		h.Edits, h.Before = h.Edits[1:], h.Before+1
	}
	values := change{Field: c.Field}
	if whole := *erased.Open(&c); whole != nil {
		values = changeOf(*whole, shortText)
	} else {
		values.From, values.To = clipPair(c.From, c.To, shortText)
	}
	h.Edits = append(h.Edits, edit{
		values,
		c.Seq, c.Time.Seconds(), clip(c.Subject, shortText), clip(c.Source, shortText), c.Exact, c.Basis, c.Since,
	})
}
