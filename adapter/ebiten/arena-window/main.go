// Arena-window is the example game with a window. "arena-window play" opens it;
// every command of the program without a window is here too.
package main

import (
	"context"
	"slices"

	"github.com/hajimehoshi/ebiten/v2"

	"github.com/reprise/reprise"
	adapter "github.com/reprise/reprise/adapter/ebiten"
	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/cli"
	"github.com/reprise/reprise/examples/arena/command"
	"github.com/reprise/reprise/examples/arena/game"
)

func main() {
	engine := adapter.New()
	play := func(ctx context.Context, node *reprise.Node) error {
		ebiten.SetWindowTitle("Arena")
		ebiten.SetWindowSize(game.Width, game.Height)
		ebiten.SetWindowResizingMode(ebiten.WindowResizingModeEnabled)
		w := &window{ctx: ctx, node: node}
		defer node.Observe(w.sparks.observe)()
		return engine.Run(node, w)
	}
	command.Main(
		cli.Play("play", "Play in a window", play, engine),
		cli.Prepare(func(o *reprise.Options) error {
			o.EngineTicks = slices.Contains(o.Adapters, application.Adapter(engine))
			return nil
		}),
	)
}
