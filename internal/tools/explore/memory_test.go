package explore_test

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/tools/explore"
	"github.com/reprise/reprise/lifecycle"
)

type hoard struct {
	Dice  uint64
	Scrap [4096]byte
}

// Every state of this game is new, and each checkpoint takes 4 KiB.
func TestTheSearchKeepsWithinItsMemory(t *testing.T) {
	game := &lifecycle.Game{
		Types: []lifecycle.Type{lifecycle.Define[hoard]("hoard", lifecycle.Handle(light, func(h *hoard, ctx *lifecycle.Context, _ bus.None) error {
			h.Dice = ctx.Rand().Uint64()
			return nil
		}), lifecycle.Handle(hum, func(h *hoard, ctx *lifecycle.Context, _ tune) error {
			h.Dice = h.Dice*31 + ctx.Rand().Uint64()
			return nil
		}), lifecycle.Raises(sold))},
		Setup: func(ctx *lifecycle.Context) error { lifecycle.Register(ctx, theSmith.SaveID, &hoard{}); return nil },
		Explore: lifecycle.Explore{State: func(ctx *lifecycle.Context) any {
			h, _ := lifecycle.First[hoard](ctx)
			return h.Dice
		}},
	}
	peak := func(limit int) (most int) {
		live := func() int {
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			return int(stats.HeapAlloc)
		}
		before := live()
		run(t, game, explore.Options{Until: sold.Topic(), Tries: 100_000, Memory: limit, Progress: func(explore.Progress) { most = max(most, live()-before) }})
		return most
	}
	const limit = 16 << 20
	assert.Less(t, peak(limit), limit)
	assert.Greater(t, peak(1<<30), limit, "the game does not need the limit")
}
