// Package quest is a hero on a road. It is one game with two programs: light is for
// the player, and full has the NATS server and every tool. See docs/solo.md.
package quest

import (
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// The game's messages.
var (
	Walk = bus.NewCommand[Place]("hero", "walk")        // app.hero.walk
	Look = bus.NewQuery[bus.None, Hero]("hero", "look") // app.hero.look
)

// Place is somewhere on the road.
type Place struct{ X int }

// Hero is the game's one component.
type Hero struct{ At Place }

func (h *Hero) walk(_ *lifecycle.Context, to Place) error {
	h.At = to
	return nil
}

func (h *Hero) look(*lifecycle.Context, bus.None) (Hero, error) { return *h, nil }

// Game returns the definition that both programs run.
func Game() *lifecycle.Game {
	return &lifecycle.Game{
		Name: "quest",
		Types: []lifecycle.Type{
			lifecycle.Define[Hero]("hero", lifecycle.Handle(Walk, (*Hero).walk), lifecycle.Answer(Look, (*Hero).look)),
		},
		Setup: func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, state.IDFor("hero"), &Hero{})
			return nil
		},
	}
}
