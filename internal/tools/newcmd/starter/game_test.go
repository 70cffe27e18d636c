package main

import (
	"testing"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
)

// Each test also replays its log when it ends, and fails if the result differs.

func TestDiggingUpTheTreasure(t *testing.T) {
	g := gametest.Start(t, game)
	gametest.Send(g, Dig, gametest.Only[Island](g).Treasure)
	gametest.Expect(g, Dug, Hole{Distance: 0})
	if tally := gametest.Ask(g, Get, bus.None{}); tally.Found != 1 {
		t.Errorf("found %d treasures, want 1", tally.Found)
	}
}

func TestNobodyDigsInTheSea(t *testing.T) {
	g := gametest.Start(t, game)
	if gametest.Try(g, Dig, Point{X: 0, Y: 1}) == nil {
		t.Error("the hole was dug")
	}
}

func TestARestartContinuesTheGame(t *testing.T) {
	g := gametest.Start(t, game)
	gametest.Send(g, Dig, Point{X: 1, Y: 1})
	before := gametest.Only[Island](g)
	g.Restart(game)
	if after := gametest.Only[Island](g); after != before {
		t.Errorf("the island is %+v, want %+v", after, before)
	}
}

// This fails if a change would lose or misread what shapes.txt has, and says what to
// declare. For each release, run `go run . release record` and commit that file.
func TestEarlierReleasesStillLoad(t *testing.T) { gametest.CheckRelease(t, game, "shapes.txt") }
