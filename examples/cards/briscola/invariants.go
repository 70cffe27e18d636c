package briscola

import (
	"fmt"
	"slices"

	"github.com/reprise/reprise/lifecycle"
)

const deckPoints = 120

// invariants hold after every step. Tests, `cards replay verify` and `cards explore` check them.
var invariants = map[string]func(*lifecycle.Context) error{
	"no point is made or lost": func(ctx *lifecycle.Context) error {
		t, ok := lifecycle.First[Table](ctx)
		if !ok || t.Deals == 0 {
			return nil
		}
		points := t.Seats[0].Points + t.Seats[1].Points
		for _, card := range slices.Concat(t.Stock, t.Seats[0].Hand, t.Seats[1].Hand, []Card{t.led()}) {
			if card != "" {
				points += card.points()
			}
		}
		if points != deckPoints {
			return fmt.Errorf("the table has %d points", points)
		}
		return nil
	},
}
