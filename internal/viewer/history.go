package viewer

import (
	"context"
	"iter"
	"slices"

	"github.com/reprise/reprise/replay"
	"github.com/reprise/reprise/state"
)

const (
	// maxEdits is how many changes are listed: those nearest to the cursor.
	maxEdits = 400
	// historyChunk is the fewest messages between two reports of progress.
	historyChunk = 200_000
)

type historyAnswer struct {
	Type     string  `json:"type"`
	Edits    []edit  `json:"edits"`
	Before   int     `json:"before"` // changes that are not listed, on each side
	After    int     `json:"after"`
	Points   []point `json:"points"`
	Thinned  bool    `json:"thinned"`
	Progress float64 `json:"progress"`
}

type edit struct {
	change
	Seq     uint64  `json:"seq"`
	Time    float64 `json:"time"`
	Subject string  `json:"subject"`
	Source  string  `json:"source"`
	Exact   bool    `json:"exact"`
	Since   uint64  `json:"since"`
}

// history sends the changes to a field, and their plot, as they are found.
func (s *session) history(r *request) error {
	ctx, cursor := r.Context(), r.seq("seq")
	part, err := s.stretch(r)
	if err != nil {
		return err
	}
	blame := replay.BlameOptions{ID: r.id("id"), Field: r.text("field"), ThisSession: true, Game: s.game}
	if blame.Field == "." {
		blame.Field = "" // each field on its own
	}
	answer := historyAnswer{Type: s.typeOf(ctx, blame.ID, cursor), Edits: []edit{}}
	curve := newPlot(part, s.log.Info())
	send := func(progress float64) error {
		answer.Points, answer.Thinned, answer.Progress = curve.points, curve.thinned, progress
		return r.send(answer)
	}
	for blame.From, blame.To = range s.chunks(part) {
		for c, err := range s.log.Blame(ctx, blame) {
			if err != nil {
				return err
			}
			answer.add(c, cursor)
			if blame.Field != "" {
				curve.add(c)
			}
		}
		if blame.To < part.last && r.due() {
			if err := send(float64(blame.To-part.first) / float64(part.messages())); err != nil {
				return err
			}
		}
	}
	return send(1)
}

// typeOf returns a component's type, or "" if the log has none at seq.
func (s *session) typeOf(ctx context.Context, id state.SaveID, seq uint64) string {
	if now, err := s.log.StateAt(ctx, seq); err == nil {
		if i := slices.IndexFunc(now.Records, func(r state.Record) bool { return r.ID == id }); i >= 0 {
			return now.Records[i].Type
		}
	}
	return ""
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

func (h *historyAnswer) add(c replay.Change, cursor uint64) {
	if len(h.Edits) == maxEdits {
		if h.Edits[maxEdits/2].Seq > cursor {
			h.After++
			return
		}
		h.Edits, h.Before = h.Edits[1:], h.Before+1
	}
	h.Edits = append(h.Edits, edit{
		change{c.Field, clip(c.From, shortText), clip(c.To, shortText)},
		c.Seq, c.Time.Seconds(), clip(replay.Subject(c.Topic), shortText), clip(c.Source, shortText), c.Exact, c.Since,
	})
}
