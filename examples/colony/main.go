// Colony is a small simulation with the state that real games have: a tile map,
// items behind an interface, pointers that are shared, and a cache. Its
// colonists dig by themselves, and take orders over NATS.
//
//	colony run --dir data [--side 1024]
//	colony view data
package main

import (
	"context"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/cli"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

const defaultSide, minSide, maxSide = 64, 16, 4096

func main() {
	side := defaultSide
	cli.Main(newGame(&side),
		cli.Flags(func(flags *pflag.FlagSet) {
			flags.IntVar(&side, "side", side, "the width and height of a new game's map, in `tiles`")
		}),
		cli.Prepare(func(*reprise.Options) error {
			if side < minSide || side > maxSide {
				return fmt.Errorf("--side %d: give %d to %d", side, minSide, maxSide)
			}
			return nil
		}),
	)
}

// newGame reads side only as it loads the scene. A scene's data is logged, so a replay needs no flag.
func newGame(side *int) *lifecycle.Game {
	return &lifecycle.Game{
		Name:  "colony",
		Types: []lifecycle.Type{landType, colonyType},
		Cases: []state.Cases{itemCases},
		Scenes: lifecycle.LoadedScenes(
			func(context.Context, string) (int, error) { return *side, nil },
			func(ctx *lifecycle.Context, _ string, side int) error {
				lifecycle.Register(ctx, theLand.SaveID, &Land{Side: side})
				lifecycle.Register(ctx, state.IDFor("colony"), &Colony{})
				return nil
			}),
		FirstScene: "valley",
		TickRate:   10,
		Picture:    picture,
		Invariants: invariants,
	}
}
