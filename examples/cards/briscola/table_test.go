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
	gametest.Send(g, Sit, Sitting{Seat: 0, Name: "Ada", Claim: "hers"})
	gametest.Send(g, Sit, Sitting{Seat: 1, Name: "Grace", House: house, Claim: "theirs"})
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
				gametest.Send(g.AsPlayer("south"), Play, Move{Card: table.Seats[0].Hand[0]})
			} else {
				g.Advance(housePause)
			}
		}
		slices.Sort(held)
		assert.Len(t, slices.Compact(held), 40)
		seats := gametest.Only[Table](g).Seats
		assert.Equal(t, 120, seats[0].Points+seats[1].Points)
		assert.Equal(t, seats[1].Points > 60, seats[1].Wins == 1)

		gametest.Send(g.AsPlayer("south"), Ready, bus.None{})
		g.Advance(time.Minute)
		assert.NotEmpty(t, gametest.Ask(g.AsPlayer("south"), Get, bus.None{}).Table.Trick[1], "the house leads the second deal")
	}
}

func TestMovesAgainstTheRulesChangeNothing(t *testing.T) {
	g := start(t, 1, false)
	before := gametest.Only[Table](g)
	theirs := Move{Card: before.Seats[1].Hand[0]}

	assert.ErrorContains(t, gametest.Try(g.AsPlayer("north"), Play, theirs), "not your turn")
	assert.ErrorContains(t, gametest.Try(g.AsPlayer("south"), Play, theirs), "you do not hold")
	assert.ErrorContains(t, gametest.Try(g.AsPlayer("south"), Play, Move{}), "you do not hold")
	assert.ErrorContains(t, gametest.Try(g.AsPlayer("south"), Ready, bus.None{}), "not over")
	assert.ErrorIs(t, gametest.Try(g.AsPlayer("west"), Play, theirs), bus.ErrForbidden)
	assert.ErrorIs(t, gametest.Try(g.AsPlayer("south"), Sit, Sitting{Seat: 1, Name: "Ada"}), bus.ErrForbidden)
	assert.ErrorContains(t, gametest.Try(g, Sit, Sitting{Seat: 1, Name: "Late"}), "full")
	require.Equal(t, before, gametest.Only[Table](g))
}

func TestTheDescriptionFitsTheLog(t *testing.T) {
	g := start(t, 1, true)
	gametest.Send(g.AsPlayer("south"), Play, Move{Card: gametest.Only[Table](g).Seats[0].Hand[0]})
	g.Advance(time.Minute)
	gametest.Ask(g.AsPlayer("south"), Get, bus.None{})
	g.Quit()
	outlinetest.Check(t, Game, g.Dir())
}

// playOne plays the first card of whoever is to play, and returns the move.
func playOne(g *gametest.Game) Move {
	table := gametest.Only[Table](g)
	move := Move{table.Seats[table.Turn].Hand[0], table.moment()}
	gametest.Send(g.AsPlayer(Users[table.Turn]), Play, move)
	return move
}

func TestAMoveIsForOneTurnOnly(t *testing.T) {
	g := start(t, 1, false)
	last := playOne(g)
	for range deckSize - 1 {
		table := gametest.Only[Table](g)
		late := Move{table.Seats[table.Turn].Hand[0], last.Moment}
		require.ErrorContains(t, gametest.Try(g.AsPlayer(Users[table.Turn]), Play, late), "another turn")
		last = playOne(g)
	}
}

func TestAnotherDealNeedsBothPlayers(t *testing.T) {
	g := start(t, 1, false)
	south, north := g.AsPlayer("south"), g.AsPlayer("north")
	for range deckSize {
		playOne(g)
	}
	gametest.Send(south, Ready, bus.None{})
	gametest.Send(south, Ready, bus.None{})
	assert.ErrorContains(t, gametest.Try(south, again, bus.None{}), "both players")
	result := gametest.Ask(north, Get, bus.None{}).Table
	assert.Equal(t, 120, result.Seats[0].Points+result.Seats[1].Points)

	gametest.Send(north, Ready, bus.None{})
	next := gametest.Ask(north, Get, bus.None{}).Table
	assert.False(t, next.Over || next.Seats[0].Ready || next.Seats[1].Ready)
	assert.Greater(t, next.Moment, result.Moment)
}

func TestOnlyItsOwnClaimMayAskForATakenSeat(t *testing.T) {
	g := start(t, 1, false)
	before := gametest.Only[Table](g)
	gametest.Send(g, Sit, Sitting{Seat: 1, Name: "Grace again", Claim: "theirs"})
	assert.ErrorContains(t, gametest.Try(g, Sit, Sitting{Seat: 1, Name: "Ada", Claim: "hers"}), "full")
	assert.Equal(t, before, gametest.Only[Table](g))
}

func TestTheFirstReleaseStillReplaysAndLoads(t *testing.T) {
	gametest.VerifyLogs(t, Game, "testdata/logs")
	gametest.CheckSaves(t, Game, "testdata/saves")
}
