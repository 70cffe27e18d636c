package game

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/lifecycle"
)

// A guest's code needs no change to run as a module of the host.
func TestWarlordLeadsEachBreedAndLearnsFromBites(t *testing.T) {
	arena := New(&Config{Monsters: 10})
	arena.Modules = []lifecycle.Module{{Name: "ai", Types: warlordGuest.Types, Setup: warlordGuest.Setup}}
	g := gametest.Start(t, arena)
	g.Advance(30 * planEvery)

	warlord := gametest.Ask(g, Recall, bus.None{})
	assert.Equal(t, 30, warlord.Orders)
	assert.Equal(t, 30, gametest.Only[horde](g).Rallies)
	assert.Len(t, warlord.Using, len(allBreeds))
	assert.NotEmpty(t, gametest.Heard(g, Bitten))
	assert.Greater(t, warlord.Merit[Rush]+warlord.Merit[Surround]+warlord.Merit[Ambush], 3*maxMerit/2)
}
