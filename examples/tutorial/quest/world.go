package main

import (
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

var (
	Found  = bus.NewEvent[Loot]("world", "found")
	Robbed = bus.NewEvent[Loot]("world", "robbed")
)

type Loot struct{ Gold int }

type Chest struct{ At Place }

func (c *Chest) open(ctx *lifecycle.Context, at Place) error {
	if at == c.At {
		Found.Raise(ctx, Loot{Gold: 1 + ctx.Rand().IntN(6)})
		ctx.Destroy(ctx.Self())
	}
	return nil
}

type Troll struct{ At Place }

func (t *Troll) rob(ctx *lifecycle.Context, at Place) error {
	if at == t.At {
		Robbed.Raise(ctx, Loot{Gold: 10})
	}
	return nil
}

var (
	chestType = lifecycle.Define[Chest]("chest", lifecycle.On(Arrived, (*Chest).open))
	trollType = lifecycle.Define[Troll]("troll", lifecycle.On(Arrived, (*Troll).rob))
)

var scenes = lifecycle.NamedScenes(map[string]func(*lifecycle.Context) error{
	"meadow": func(ctx *lifecycle.Context) error {
		lifecycle.Register(ctx, state.IDFor("meadow/chest"), &Chest{At: Place{3}})
		return nil
	},
	"cave": func(ctx *lifecycle.Context) error {
		lifecycle.Register(ctx, state.IDFor("cave/chest"), &Chest{At: Place{7}})
		lifecycle.Register(ctx, state.IDFor("cave/troll"), &Troll{At: Place{5}})
		return nil
	},
})
