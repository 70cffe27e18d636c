package colony_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bench/colony"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/lifecycle"
)

const frame = time.Second / 60

func TestTheColonyHasTheStatedShape(t *testing.T) {
	p, r := colony.NewPlain(colony.Side), rand.New(rand.NewPCG(3, 3))
	require.Equal(t, 3<<20, len(p.World.Tiles)*int(unsafe.Sizeof(colony.Tile{})))
	require.InEpsilon(t, 10*colony.Side*colony.Side, colony.LargeSide*colony.LargeSide, 0.001)
	require.Len(t, p.Colonists, 2000)

	const seconds = 60
	for range seconds * 60 {
		p.Tick(r, frame)
	}
	require.InDelta(t, 200, (p.Ledger.Walks+p.Ledger.Jobs)/seconds, 20, "events a second")
	require.False(t, slices.Equal(p.World.Tiles, colony.NewWorld(colony.Side).Tiles), "the colonists alter tiles")

	var hunger []float64
	for _, c := range p.Colonists {
		hunger = append(hunger, c.Hunger)
	}
	p.Tick(r, frame)
	for i, c := range p.Colonists {
		require.NotEqual(t, hunger[i], c.Hunger, "every colonist changes on every tick")
	}
}

func BenchmarkPlainTick(b *testing.B) {
	p, r := colony.NewPlain(colony.Side), rand.New(rand.NewPCG(3, 3))
	for b.Loop() {
		p.Tick(r, frame)
	}
}

func TestTheGamePlaysAndReplays(t *testing.T) {
	g := gametest.Start(t, colony.Game(128))
	g.Tick(10)
	g.View(func(ctx *lifecycle.Context) {
		live := colony.Live(ctx)
		require.Len(t, live.Colonists, colony.Colonists)
		require.Positive(t, live.Ledger.Jobs)
	})
}
