package nodetest

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// These tests crash a game, and start a build whose rules have really changed.

var (
	farmWork = bus.NewCommand[bus.None]("farm", "work")
	farmFeed = bus.NewCommand[bus.None]("farm", "feed")
	farmRipe = bus.NewEvent[bus.None]("farm", "ripe")
)

// soil makes a game too large for a recovery point after every step.
type soil struct{ Grains []byte }

// farmGame has soil, and one global component that starts as first.
func farmGame[T any](version string, first T, options []lifecycle.Option, others ...lifecycle.Type) *lifecycle.Game {
	return &lifecycle.Game{
		Name: "farm", Version: version, Types: append(others, lifecycle.Define[T]("farm", options...), lifecycle.Define[soil]("soil")),
		Setup: func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, state.IDFor("farm"), new(first))
			lifecycle.Register(ctx, state.IDFor("soil"), &soil{make([]byte, 2<<20)})
			return nil
		},
	}
}

// crashAndUpdate plays from a recovery point on. The update must apply every input.
func crashAndUpdate(t *testing.T, old, update *lifecycle.Game, play func(*gametest.Game)) *gametest.Game {
	g := gametest.Start(t, old, gametest.Lenient())
	g.Save("point")
	play(g)
	g.Crash()
	g.Restart(update)
	assert.Empty(t, gametest.Heard(g, lifecycle.Unapplied))
	return g
}

type (
	oldMarket struct{ Price int }
	newMarket struct {
		Price int
		Sold  map[string]int
	}
)

func (m *newMarket) Init(*lifecycle.Context) error {
	m.Sold = map[string]int{}
	return nil
}

func TestAnUpdateStartsUnsavedGlobalsAfresh(t *testing.T) {
	sell := lifecycle.Handle(farmWork, func(m *newMarket, _ *lifecycle.Context, _ bus.None) error { m.Sold["egg"]++; return nil })
	g := crashAndUpdate(t,
		farmGame("1", oldMarket{Price: 10}, []lifecycle.Option{lifecycle.Unsaved()}),
		farmGame("2", newMarket{Price: 20}, []lifecycle.Option{lifecycle.Unsaved(), sell}), func(*gametest.Game) {})

	gametest.Send(g, farmWork, bus.None{})
	assert.Equal(t, newMarket{Price: 20, Sold: map[string]int{"egg": 1}}, gametest.Only[newMarket](g))
}

type (
	farm       struct{ Crops int }
	brokenFarm farm
)

func (*brokenFarm) Start(*lifecycle.Context) error { return errors.New("a bug") }

var harvest = lifecycle.Handle(farmWork, func(f *farm, _ *lifecycle.Context, _ bus.None) error { f.Crops++; return nil })

func TestAnUpdateMendsAProfileComponentThatHadFailed(t *testing.T) {
	g := crashAndUpdate(t,
		farmGame("1", brokenFarm{}, []lifecycle.Option{lifecycle.Profile()}),
		farmGame("2", farm{}, []lifecycle.Option{lifecycle.Profile(), harvest}), func(*gametest.Game) {})

	assert.NoError(t, gametest.Try(g, farmWork, bus.None{}))
}

func TestAnUpdateKeepsTheProfileThatWasNotYetWritten(t *testing.T) {
	options := []lifecycle.Option{lifecycle.Profile(), harvest}
	g := crashAndUpdate(t, farmGame("1", farm{}, options), farmGame("2", farm{}, options), func(g *gametest.Game) {
		for range 3 {
			gametest.Send(g, farmWork, bus.None{})
			g.Advance(20 * time.Second) // past a recovery point
		}
	})

	assert.Equal(t, 3, gametest.Only[farm](g).Crops)
}

func TestTimersFireWhereTheyDidWhateverTheirNewLengthOrName(t *testing.T) {
	build := func(version string, timer lifecycle.Timer) *lifecycle.Game {
		sow := func(_ *farm, ctx *lifecycle.Context, _ bus.None) error {
			lifecycle.Schedule(ctx, farmRipe, bus.None{}, timer)
			return nil
		}
		reap := func(f *farm, ctx *lifecycle.Context, _ bus.None) error { f.Crops++; return sow(f, ctx, bus.None{}) }
		return farmGame(version, farm{}, []lifecycle.Option{lifecycle.Handle(farmWork, sow), lifecycle.On(farmRipe, reap)})
	}
	old := build("1", lifecycle.Timer{Name: "wheat", After: 100 * time.Millisecond})
	for _, timer := range []lifecycle.Timer{
		{Name: "wheat", After: time.Hour}, {Name: "wheat", After: 60 * time.Millisecond}, {Name: "rye", After: 100 * time.Millisecond},
	} {
		g := crashAndUpdate(t, old, build("2", timer), func(g *gametest.Game) {
			gametest.Send(g, farmWork, bus.None{})
			g.Advance(500 * time.Millisecond)
		})
		assert.Equal(t, 5, gametest.Only[farm](g).Crops, timer)
	}
}

type hen struct{ Meals int }

func TestLaterInputsFindTheirComponentsWhenAnUpdateSpawnsMoreOrFewer(t *testing.T) {
	build := func(perCommand int) *lifecycle.Game {
		buy := lifecycle.Handle(farmWork, func(_ *farm, ctx *lifecycle.Context, _ bus.None) error {
			for range perCommand {
				lifecycle.Spawn(ctx, &hen{})
			}
			return nil
		})
		eat := lifecycle.Handle(farmFeed, func(h *hen, _ *lifecycle.Context, _ bus.None) error { h.Meals++; return nil })
		return farmGame(fmt.Sprint(perCommand), farm{}, []lifecycle.Option{buy}, lifecycle.Define[hen]("hen", eat))
	}
	for _, perCommand := range []int{1, 3} {
		var fed state.SaveID
		g := crashAndUpdate(t, build(2), build(perCommand), func(g *gametest.Game) {
			gametest.Send(g, farmWork, bus.None{})
			gametest.Send(g, farmWork, bus.None{})
			fed = gametest.IDs[hen](g)[2] // the first of the second pair
			gametest.Send(g, farmFeed.To(fed), bus.None{})
		})
		assert.Len(t, gametest.IDs[hen](g), 2*perCommand)
		assert.Equal(t, fed, gametest.IDs[hen](g)[perCommand])
		assert.Equal(t, 1, gametest.State[hen](g, fed).Meals)
	}
}
