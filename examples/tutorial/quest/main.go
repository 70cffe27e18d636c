// Quest is a hero, two scenes and a troll.
package main

import (
	"github.com/reprise/reprise/cli"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

var game = &lifecycle.Game{
	Name:  "quest",
	Types: []lifecycle.Type{heroType, chestType, trollType},
	Setup: func(ctx *lifecycle.Context) error {
		lifecycle.Register(ctx, state.IDFor("hero"), &Hero{})
		return nil
	},
	Scenes:     scenes,
	FirstScene: "meadow",
	Guests:     []*lifecycle.Game{bard},
}

func main() { cli.Main(game) }
