package briscola

import (
	"cmp"
	"slices"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
)

// housePause gives a person the time to see a trick before the house plays on.
const housePause = 1100 * time.Millisecond

func (t *Table) moveForHouse(ctx *lifecycle.Context, _ bus.None) error {
	t.lay(ctx, choose(t.Seats[t.Turn].Hand, t.led(), t.Trump))
	return nil
}

// choose plays the card that gains most in this trick, and is slow to spend a
// trump. It sees no more than a player does.
func choose(hand []Card, led, trump Card) Card {
	worth := func(c Card) int {
		gain := -c.points()
		if led != "" && c.beats(led, trump) {
			gain = c.points() + 2*led.points()
		}
		if c.suit() == trump.suit() {
			gain -= 5 + 2*c.points()
		}
		return gain
	}
	return slices.MaxFunc(hand, func(a, b Card) int { return cmp.Compare(worth(a), worth(b)) })
}
