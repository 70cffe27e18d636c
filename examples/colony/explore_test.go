package main

import (
	"testing"

	"github.com/reprise/reprise/gametest"
)

func TestExploringFindsNothing(t *testing.T) { gametest.Explore(t, newGame(new(minSide)), 200) }
