// Sokoban is the warehouse puzzle, played in a terminal or over NATS.
//
//	sokoban play [--levels FILE_OR_FOLDER]
//	sokoban run --dir data
package main

import (
	"context"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/adapter/terminal"
	"github.com/reprise/reprise/cli"
	"github.com/reprise/reprise/examples/sokoban/game"
	"github.com/reprise/reprise/examples/sokoban/level"
)

func main() {
	var path string
	levels := level.Builtin()
	sokoban := game.New(levels)
	term := terminal.New()

	cli.Main(sokoban,
		cli.Flags(func(flags *pflag.FlagSet) {
			flags.StringVar(&path, "levels", "", "play the levels in this `file or folder`, and not the built-in ones")
		}),
		cli.Prepare(func(*reprise.Options) (err error) {
			if path == "" {
				return nil
			}
			if levels, err = level.Load(path); err == nil {
				*sokoban = *game.New(levels)
			}
			return err
		}),
		cli.Play("play", "Play in the terminal", func(ctx context.Context, node *reprise.Node) error {
			screen, err := term.Start()
			if err != nil {
				return fmt.Errorf("%w; to play over NATS, use sokoban run", err)
			}
			defer term.Close()
			return play(ctx, node, levels, screen, term.Events())
		}, term),
	)
}
