package main

import (
	"testing"

	"github.com/reprise/reprise/gametest"
)

func TestEarlierReleasesStillLoad(t *testing.T) {
	gametest.CheckRelease(t, newGame(new(16)), "shapes.txt")
}
