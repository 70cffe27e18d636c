package main

import (
	"testing"

	"github.com/reprise/reprise/examples/cards/briscola"
	"github.com/reprise/reprise/gametest"
)

func TestEarlierReleasesStillLoad(t *testing.T) {
	gametest.CheckRelease(t, briscola.Game, "shapes.txt")
}
