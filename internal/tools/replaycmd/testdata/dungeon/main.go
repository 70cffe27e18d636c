// Dungeon is the game of docs/debugging.md. It has a bug on purpose.
package main

import (
	"context"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/cli"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

type Blow struct {
	Damage uint8 `json:"damage"`
}

var (
	Hit  = bus.NewCommand[Blow]("dungeon", "hit")
	Hurt = bus.NewEvent[Blow]("dungeon", "hurt")
	Died = bus.NewEvent[bus.None]("dungeon", "died")
	Get  = bus.NewQuery[bus.None, Troll]("dungeon", "get")
)

type Troll struct{ Health uint8 }

func (t *Troll) hit(ctx *lifecycle.Context, blow Blow) error {
	t.Health -= blow.Damage
	Hurt.Raise(ctx, blow)
	if t.Health == 0 {
		Died.Raise(ctx, bus.None{})
	}
	return nil
}

func (t *Troll) get(*lifecycle.Context, bus.None) (Troll, error) { return *t, nil }

var game = &lifecycle.Game{
	Name:    "dungeon",
	Version: "1.0.0",
	Types: []lifecycle.Type{lifecycle.Define[Troll]("troll",
		lifecycle.Handle(Hit, (*Troll).hit), lifecycle.Answer(Get, (*Troll).get), lifecycle.Raises(Hurt, Died))},
	Setup: func(ctx *lifecycle.Context) error {
		lifecycle.Register(ctx, state.IDFor("troll"), &Troll{Health: 40})
		return nil
	},
}

// fight plays the part of the player.
func fight(ctx context.Context, node *reprise.Node) error {
	for _, damage := range []uint8{12, 9, 14, 10, 11} {
		if err := Hit.Call(ctx, node, Blow{damage}); err != nil {
			return err
		}
	}
	return nil
}

func main() { cli.Main(game, cli.Play("fight", "Fight the troll", fight)) }
