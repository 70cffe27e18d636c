package main

import (
	"fmt"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

var Sing = bus.NewQuery[bus.None, Ballad]("bard", "sing")

type Ballad struct{ Verses []string }

func (b *Ballad) compose(_ *lifecycle.Context, loot Loot) error {
	b.Verses = append(b.Verses, fmt.Sprintf("Our hero found %d gold", loot.Gold))
	return nil
}

func (b *Ballad) sing(*lifecycle.Context, bus.None) (Ballad, error) { return *b, nil }

var bard = &lifecycle.Game{
	Name: "bard",
	Types: []lifecycle.Type{
		lifecycle.Define[Ballad]("ballad", lifecycle.On(Found, (*Ballad).compose), lifecycle.Answer(Sing, (*Ballad).sing)),
	},
	Setup: func(ctx *lifecycle.Context) error {
		lifecycle.Register(ctx, state.IDFor("ballad"), &Ballad{})
		return nil
	},
}
