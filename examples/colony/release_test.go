package main

import (
	"testing"

	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/internal/testkit/processtest"
)

func TestEarlierReleasesStillLoad(t *testing.T) {
	processtest.NeedGo(t)
	gametest.CheckRelease(t, newGame(new(16)), "shapes.txt")
}
