package briscola

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
)

func TestExploringFindsNothing(t *testing.T) { gametest.Explore(t, Game, 20_000) }

func TestNobodyPlaysForTheHouse(t *testing.T) {
	g := gametest.Start(t, Game)
	gametest.Send(g, Sit, Sitting{Seat: 0, Name: "House", House: true})
	gametest.Send(g, Sit, Sitting{Seat: 1, Name: "Ann"})
	south := g.AsPlayer(Users[0])
	card := gametest.Ask(south, Get, bus.None{}).Hand.Cards[0]
	assert.ErrorContains(t, gametest.Try(south, Play, Move{Card: card}), "the house plays this seat")
}
