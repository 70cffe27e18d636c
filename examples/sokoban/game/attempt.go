package game

import (
	"errors"
	"strings"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
)

// maxUndo is how many moves can be taken back. The trail is captured with every
// move, so an endless one would make a log grow with the square of its length.
const maxUndo = 1000

var directions = map[string]Point{"l": {-1, 0}, "u": {0, -1}, "r": {1, 0}, "d": {0, 1}}

// Attempt applies the rules in one level, and counts.
type Attempt struct {
	Room          lifecycle.Ref[Room]
	Moves, Pushes int
	Trail         string // the latest moves, a letter each, with pushes in upper case
}

func (a *Attempt) move(ctx *lifecycle.Context, h Heading) error {
	letter := strings.ToLower(h.Dir)
	d, known := directions[letter]
	if !known {
		return bus.ErrBadPayload.Withf(`"dir" is %.20q: want "l", "u", "r" or "d"`, h.Dir)
	}
	b, err := boardOf(ctx, a.Room)
	if err != nil {
		return err
	}
	to := b.player.At.plus(d)
	box, beyond := b.boxAt(to), to.plus(d)
	switch {
	case b.isWall(to):
		return errors.New("a wall is in the way")
	case box != nil && (b.isWall(beyond) || b.boxAt(beyond) != nil):
		return errors.New("the box cannot move that way")
	}

	Moved.Raise(ctx, Stride{letter, box != nil, to})
	b.player.At = to
	a.Moves++
	if box != nil {
		box.At = beyond
		a.Pushes++
		letter = strings.ToUpper(letter)
		if b.solved() {
			Solved.Raise(ctx, Solution{ctx.Scene(), Score{a.Moves, a.Pushes}})
		}
	}
	a.Trail = a.Trail[max(0, len(a.Trail)-maxUndo+1):] + letter
	return nil
}

func (a *Attempt) undo(ctx *lifecycle.Context, _ bus.None) error {
	if a.Trail == "" {
		return errors.New("there is no move to take back")
	}
	b, err := boardOf(ctx, a.Room)
	if err != nil {
		return err
	}
	rest, last := a.Trail[:len(a.Trail)-1], a.Trail[len(a.Trail)-1:]
	letter := strings.ToLower(last)
	d, pushed := directions[letter], last != letter

	if box := b.boxAt(b.player.At.plus(d)); pushed && box != nil {
		box.At = b.player.At
		a.Pushes--
	}
	b.player.At = b.player.At.minus(d)
	a.Moves--
	a.Trail = rest
	Undone.Raise(ctx, Stride{letter, pushed, b.player.At})
	return nil
}

func (a *Attempt) get(ctx *lifecycle.Context, _ bus.None) (Status, error) {
	b, err := boardOf(ctx, a.Room)
	if err != nil {
		return Status{}, err
	}
	status := Status{Level: ctx.Scene(), Board: b.text(), Score: Score{a.Moves, a.Pushes}, Solved: b.solved()}
	if t, ok := totals.Get(ctx); ok {
		status.TotalMoves = t.Moves
	}
	return status, nil
}
