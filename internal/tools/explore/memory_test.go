package explore_test

import (
	"fmt"
	"runtime"
	"runtime/metrics"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/testkit/processtest"
	"github.com/reprise/reprise/internal/tools/explore"
	"github.com/reprise/reprise/lifecycle"
)

type hoard struct {
	Dice  uint64
	Scrap []byte
}

// hoardingGame has a new state after each input, and so many bytes in each. It never raises sold.
func hoardingGame(size int) *lifecycle.Game {
	roll := func(h *hoard, ctx *lifecycle.Context, _ bus.None) error {
		h.Dice = h.Dice*31 + ctx.Rand().Uint64()
		return nil
	}
	return &lifecycle.Game{
		Name: "hoard",
		Types: []lifecycle.Type{
			lifecycle.Define[hoard]("hoard", lifecycle.Handle(light, roll), lifecycle.Handle(hum, func(h *hoard, _ *lifecycle.Context, t tune) error {
				for _, note := range t.Notes {
					h.Dice = h.Dice*31 + uint64(note)
				}
				return nil
			}), lifecycle.Raises(sold)),
		},
		Setup: func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, theSmith.SaveID, &hoard{Scrap: make([]byte, size)})
			return nil
		},
		Explore: lifecycle.Explore{State: func(ctx *lifecycle.Context) any {
			h, _ := lifecycle.First[hoard](ctx)
			return h.Dice
		}},
	}
}

func TestTheSearchKeepsWithinItsMemory(t *testing.T) {
	peak := func(limit int) (most int) {
		live := func() int {
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			return int(stats.HeapAlloc)
		}
		before := live()
		run(t, hoardingGame(4096), explore.Options{Until: sold.Topic(), Tries: 100_000, Memory: limit, Progress: func(explore.Progress) { most = max(most, live()-before) }})
		return most
	}
	const limit = 16 << 20
	assert.Less(t, peak(limit), limit/2)
	assert.Greater(t, peak(1<<30), limit, "the game does not need the limit")
}

const hoardMiB = 96

// watchfulGame ends the search once its process has outgrown hoardMiB. Go's collector may be a little late.
func watchfulGame() *lifecycle.Game {
	game := hoardingGame(4096)
	dice := game.Explore.State
	game.Explore.State = func(ctx *lifecycle.Context) any {
		if dice(ctx).(uint64)%256 == 0 {
			sizes := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
			metrics.Read(sizes)
			if taken := (sizes[0].Value.Uint64() - sizes[1].Value.Uint64()) >> 20; taken > hoardMiB*9/8 {
				panic(fmt.Sprintf("the process takes %d MiB", taken))
			}
		}
		return dice(ctx)
	}
	return game
}

func TestGarbageCountsTowardsTheMemory(t *testing.T) {
	search := func(limit int) processtest.Result {
		return bug("hoard").program(t).Run(t, "explore", "--dir", t.TempDir(), "--until", "app.forge.sold", "--tries", "200000", "--workers", "2", "--memory-mib", fmt.Sprint(limit))
	}
	within := search(hoardMiB)
	assert.Contains(t, within.Stdout, "was not reached", within.Stderr)
	assert.Contains(t, search(1024).Stderr, "the process takes", "the game does not need the limit")
}

// What is forgotten depends on how much each path takes, and that on which inputs are shared.
func TestForgettingDoesNotDependOnTheCores(t *testing.T) {
	game := hoardingGame(0)
	game.Explore.Inputs = func(_ *lifecycle.Context, try lifecycle.Sender) {
		for note := range 40 {
			hum.Send(try, tune{[]int{note}})
		}
	}
	game.Explore.State = func(ctx *lifecycle.Context) any {
		h, _ := lifecycle.First[hoard](ctx)
		return h.Dice % 20_000
	}
	course := func(workers int) (rounds []explore.Progress) {
		run(t, game, explore.Options{Until: sold.Topic(), Tries: 50_000, Memory: 1 << 20, Workers: workers, Progress: func(p explore.Progress) { rounds = append(rounds, p) }})
		return rounds
	}
	assert.Equal(t, course(1), course(16))
}
