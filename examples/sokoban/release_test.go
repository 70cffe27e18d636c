package main

import (
	"testing"

	"github.com/reprise/reprise/examples/sokoban/game"
	"github.com/reprise/reprise/examples/sokoban/level"
	"github.com/reprise/reprise/gametest"
)

func TestEarlierReleasesStillLoad(t *testing.T) {
	gametest.CheckRelease(t, game.New([]level.Level{{Name: "any"}}), "shapes.txt")
}
