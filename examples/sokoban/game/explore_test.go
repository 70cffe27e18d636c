package game_test

import (
	"testing"

	"github.com/reprise/reprise/examples/sokoban/game"
	"github.com/reprise/reprise/examples/sokoban/level"
	"github.com/reprise/reprise/gametest"
)

func TestExploringFindsNothing(t *testing.T) {
	gametest.Explore(t, game.New(level.Builtin()), 20_000)
}
