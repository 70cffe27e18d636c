package main

import (
	"testing"

	"github.com/reprise/reprise/examples/arena/game"
	"github.com/reprise/reprise/gametest"
)

func TestEarlierReleasesStillLoad(t *testing.T) {
	gametest.CheckRelease(t, game.New(new(game.Config)), "shapes.txt")
}
