// Quest is a hero on a road.
package main

import (
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/cli"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

var (
	Walk = bus.NewCommand[Place]("hero", "walk")        // app.hero.walk
	Look = bus.NewQuery[bus.None, Hero]("hero", "look") // app.hero.look
)

type Place struct{ X int }

type Hero struct{ At Place } // exported fields are the saved state

func (h *Hero) walk(_ *lifecycle.Context, to Place) error {
	h.At = to
	return nil
}

func (h *Hero) look(*lifecycle.Context, bus.None) (Hero, error) { return *h, nil }

func main() {
	cli.Main(&lifecycle.Game{
		Name: "quest",
		Types: []lifecycle.Type{
			lifecycle.Define[Hero]("hero", lifecycle.Handle(Walk, (*Hero).walk), lifecycle.Answer(Look, (*Hero).look)),
		},
		Setup: func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, state.IDFor("hero"), &Hero{})
			return nil
		},
	})
}
