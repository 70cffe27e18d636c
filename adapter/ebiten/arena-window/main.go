//go:build !js

// Arena-window is the example game with a window. A double-click opens it, as does
// "arena-window play". Every command of the program without a window is here too.
package main

import (
	"cmp"
	"context"
	"slices"

	"github.com/reprise/reprise"
	adapter "github.com/reprise/reprise/adapter/ebiten"
	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/cli"
	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/examples/arena/command"
	"github.com/reprise/reprise/launch"
)

func main() {
	engine := adapter.New()
	command.Main(
		cli.Play("play", "Play in a window", func(ctx context.Context, node *reprise.Node) error { return play(ctx, engine, node.Node) }, engine),
		cli.Default("play"),
		cli.Prepare(func(o *reprise.Options) error {
			if players, _ := launch.Dir("arena"); o.Dir == players { // where nobody would notice the logs piling up
				o.Retention = cmp.Or(o.Retention, eventlog.Retention{Bytes: 100 << 20})
			}
			o.EngineTicks = slices.Contains(o.Adapters, application.Adapter(engine))
			return nil
		}),
	)
}
