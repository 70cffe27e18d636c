package main

import (
	"testing"

	"github.com/reprise/reprise/gametest"
)

func TestATrollTakesNoMoreThanTheHeroHas(t *testing.T) {
	g := gametest.Start(t, game)
	gametest.Send(g, Walk, Place{3})
	g.LoadScene("cave")
	gametest.Send(g, Walk, Place{5})
	if gold := gametest.Only[Hero](g).Gold; gold != 0 {
		t.Errorf("the hero has %d gold, want 0", gold)
	}
}
