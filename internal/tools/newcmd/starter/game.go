package main

import (
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

const side = 10 // of the island, in cells

var (
	Dig = bus.NewCommand[Point]("island", "dig")         // app.island.dig
	Dug = bus.NewEvent[Hole]("island", "dug")            // app.island.dug
	Get = bus.NewQuery[bus.None, Tally]("island", "get") // app.island.get
)

// Point is a cell of the island, from 1 1.
type Point struct{ X, Y int }

// Hole says how many steps from the treasure a hole was dug.
type Hole struct{ Distance int }

// Tally is all that a player may know.
type Tally struct {
	Holes, Found int
	Last         Hole
}

// Island is a component. Its exported fields are its saved state.
type Island struct {
	Treasure Point
	Tally    Tally
}

// Start is a hook. It runs in a new game and after each load.
func (i *Island) Start(ctx *lifecycle.Context) error {
	if ctx.Fresh() {
		i.bury(ctx)
	}
	return nil
}

// bury draws from the context's generator, which is saved and replayed.
func (i *Island) bury(ctx *lifecycle.Context) {
	i.Treasure = Point{1 + ctx.Rand().IntN(side), 1 + ctx.Rand().IntN(side)}
}

func (i *Island) dig(ctx *lifecycle.Context, at Point) error {
	if min(at.X, at.Y) < 1 || max(at.X, at.Y) > side {
		return bus.ErrRefused.Withf("that is in the sea: dig between 1 1 and %d %d", side, side)
	}
	dx, dy := at.X-i.Treasure.X, at.Y-i.Treasure.Y
	hole := Hole{Distance: max(dx, -dx) + max(dy, -dy)}
	i.Tally.Holes++
	i.Tally.Last = hole
	if hole.Distance == 0 {
		i.Tally.Found++
		i.bury(ctx)
	}
	Dug.Raise(ctx, hole)
	return nil
}

func (i *Island) get(*lifecycle.Context, bus.None) (Tally, error) { return i.Tally, nil }

var game = &lifecycle.Game{
	Name:    "starter",
	Version: "0.1.0",
	Types: []lifecycle.Type{
		lifecycle.Define[Island]("island",
			lifecycle.Handle(Dig, (*Island).dig),
			lifecycle.Answer(Get, (*Island).get),
			lifecycle.Raises(Dug),
		),
	},
	Setup: func(ctx *lifecycle.Context) error {
		lifecycle.Register(ctx, state.IDFor("island"), &Island{})
		return nil
	},
}
