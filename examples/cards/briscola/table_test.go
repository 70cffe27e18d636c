package briscola

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/internal/testkit/outlinetest"
)

func start(t *testing.T, seed uint64, house bool) *gametest.Game {
	g := gametest.Start(t, Game, gametest.Seed(seed))
	gametest.Send(g, Sit, Sitting{Seat: 0, Name: "Ada"})
	gametest.Send(g, Sit, Sitting{Seat: 1, Name: "Grace", House: house})
	return g
}

func TestWhichCardTakesATrick(t *testing.T) {
	const trump = "2S"
	for _, trick := range []struct {
		led, second Card
		takes       bool
	}{{"KH", "3H", true}, {"AH", "3H", false}, {"7H", "JH", true}, {"2H", "AD", false}, {"AH", "4S", true}, {"4S", "AH", false}, {"QS", "JS", false}} {
		assert.Equal(t, trick.takes, trick.second.beats(trick.led, trump), "%s on %s", trick.second, trick.led)
	}
}

func TestEveryDealHandsOutEachCardAndPointOnce(t *testing.T) {
	for seed := range uint64(5) {
		g := start(t, seed, true)
		var held []Card
		for table := gametest.Only[Table](g); !table.over(); table = gametest.Only[Table](g) {
			held = slices.Concat(held, table.Seats[0].Hand, table.Seats[1].Hand)
			if table.Turn == 0 {
				gametest.Send(g.AsPlayer("south"), Play, Move{table.Seats[0].Hand[0]})
			} else {
				g.Advance(housePause)
			}
		}
		slices.Sort(held)
		assert.Len(t, slices.Compact(held), 40)
		seats := gametest.Only[Table](g).Seats
		assert.Equal(t, 120, seats[0].Points+seats[1].Points)
		assert.Equal(t, seats[1].Points > 60, seats[1].Wins == 1)

		gametest.Send(g.AsPlayer("south"), Again, bus.None{})
		g.Advance(time.Minute)
		assert.NotEmpty(t, gametest.Ask(g.AsPlayer("south"), Get, bus.None{}).Table.Trick[1], "the house leads the second deal")
	}
}

func TestMovesAgainstTheRulesChangeNothing(t *testing.T) {
	g := start(t, 1, false)
	before := gametest.Only[Table](g)
	theirs := Move{before.Seats[1].Hand[0]}

	assert.ErrorContains(t, gametest.Try(g.AsPlayer("north"), Play, theirs), "not your turn")
	assert.ErrorContains(t, gametest.Try(g.AsPlayer("south"), Play, theirs), "you do not hold")
	assert.ErrorContains(t, gametest.Try(g.AsPlayer("south"), Play, Move{}), "you do not hold")
	assert.ErrorContains(t, gametest.Try(g.AsPlayer("south"), Again, bus.None{}), "not over")
	assert.ErrorIs(t, gametest.Try(g.AsPlayer("west"), Play, theirs), bus.ErrForbidden)
	assert.ErrorIs(t, gametest.Try(g.AsPlayer("south"), Sit, Sitting{Seat: 1, Name: "Ada"}), bus.ErrForbidden)
	assert.ErrorContains(t, gametest.Try(g, Sit, Sitting{Seat: 1, Name: "Late"}), "full")
	require.Equal(t, before, gametest.Only[Table](g))
}

func TestTheDescriptionFitsTheLog(t *testing.T) {
	g := start(t, 1, true)
	gametest.Send(g.AsPlayer("south"), Play, Move{gametest.Only[Table](g).Seats[0].Hand[0]})
	g.Advance(time.Minute)
	gametest.Ask(g.AsPlayer("south"), Get, bus.None{})
	g.Quit()
	outlinetest.Check(t, Game, g.Dir())
}
