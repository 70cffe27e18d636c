package cli_test

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/pflag"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/cli"
	"github.com/reprise/reprise/lifecycle"
)

// A program passes the same arguments to [cli.Main], which reads the process's
// own command line.
func Example() {
	dir, _ := os.MkdirTemp("", "cli")
	defer os.RemoveAll(dir)

	game := &lifecycle.Game{Name: "tour", FirstScene: "lobby"}
	cmd := cli.Command(game,
		cli.Flags(func(flags *pflag.FlagSet) {
			flags.StringVar(&game.FirstScene, "start", game.FirstScene, "the scene that a new game starts in")
		}),
		cli.Play("play", "Say where the game is, and quit", func(_ context.Context, node *reprise.Node) error {
			fmt.Println("playing in", node.Status().Scenes)
			return nil
		}),
	)
	cmd.SetArgs([]string{"play", "--dir", dir, "--start", "cellar"})
	fmt.Println(cmd.Execute())
	// Output:
	// playing in [cellar]
	// <nil>
}
