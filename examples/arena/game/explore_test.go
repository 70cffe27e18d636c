package game_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/examples/arena/game"
	"github.com/reprise/reprise/gametest"
)

func TestExploringFindsNothing(t *testing.T) {
	gametest.Explore(t, game.New(&game.Config{Monsters: 8}), 5000)
}

func TestOnlyFiniteNumbersAreTaken(t *testing.T) {
	g := gametest.Start(t, game.New(&game.Config{Monsters: 1}))
	assert.ErrorIs(t, gametest.Try(g, game.Steer, game.Vec{Y: math.Inf(1)}), bus.ErrBadPayload)
	assert.ErrorIs(t, gametest.Try(g, game.Rally, game.Order{Breed: game.Rat, To: game.Vec{X: math.NaN()}}), bus.ErrBadPayload)
	assert.ErrorIs(t, gametest.Try(g, game.Rally, game.Order{Breed: game.Rat, Spread: math.NaN()}), bus.ErrBadPayload)
}

func TestAGateWorksAgainAfterItsSceneHasFailedToLoad(t *testing.T) {
	g := gametest.Start(t, game.New(&game.Config{}))
	g.Hold(gametest.SceneLoader)
	gametest.Send(g, game.Steer, game.Vec{X: -1})
	g.Tick(60)
	g.Fail(gametest.SceneLoader, assert.AnError)
	g.Release()
	g.Tick(60)
	require.Equal(t, game.Camp, gametest.Ask(g, game.Look, bus.None{}).Scene)
}
