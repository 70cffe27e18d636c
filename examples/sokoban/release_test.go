package main

import (
	"testing"

	"github.com/reprise/reprise/examples/sokoban/game"
	"github.com/reprise/reprise/examples/sokoban/level"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/internal/testkit/processtest"
)

func TestEarlierReleasesStillLoad(t *testing.T) {
	processtest.NeedGo(t)
	gametest.CheckRelease(t, game.New([]level.Level{{Name: "any"}}), "shapes.txt")
}
