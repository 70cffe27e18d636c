package game

import (
	"cmp"

	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// Totals counts the whole game. Neither an undo nor a restart lowers it.
type Totals struct{ Moves, Pushes int }

var totals = lifecycle.RefTo[Totals](state.IDFor("totals"))

func (t *Totals) count(_ *lifecycle.Context, s Stride) error {
	t.Moves++
	if s.Pushed {
		t.Pushes++
	}
	return nil
}

// Scores keeps the best solution of each level: fewest moves, then fewest
// pushes. It is apart from [Totals] so that a move does not log it.
type Scores struct{ Best map[string]Score }

func (s *Scores) note(_ *lifecycle.Context, solution Solution) error {
	best, solved := s.Best[solution.Level]
	if !solved || cmp.Or(solution.Moves-best.Moves, solution.Pushes-best.Pushes) < 0 {
		s.Best[solution.Level] = solution.Score
	}
	return nil
}

func (s *Scores) best(*lifecycle.Context, bus.None) (map[string]Score, error) { return s.Best, nil }

// breaks stops the play time while the game is out of focus.
type breaks struct{}

func (*breaks) focus(ctx *lifecycle.Context, c application.Change) error {
	if c.HasFocus {
		ctx.Resume()
	} else {
		ctx.Pause()
	}
	return nil
}
