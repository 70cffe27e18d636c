// Ledger is the game of package ledgertest as a program. With LEDGER_VERSION=1.1
// in its environment, an entry is worth twice as much.
package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/cli"
	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/testkit/ledgertest"
)

func main() {
	version, rules := cmp.Or(os.Getenv("LEDGER_VERSION"), "1.0"), ledgertest.Rules{Deadline: time.Minute}
	if version == "1.1" {
		rules.Worth = 1
	}
	cli.Main(ledgertest.Game(version, rules), cli.Commands(&cobra.Command{
		Use:   "clerk DIR",
		Short: "Add entries without end, and print the number of each that is acknowledged",
		Args:  cobra.ExactArgs(1),
		RunE:  func(cmd *cobra.Command, args []string) error { return clerk(cmd.Context(), args[0]) },
	}))
}

// clerk signs with its pid, since a forerunner's last entries may still be on their way.
func clerk(ctx context.Context, dir string) error {
	c, err := client.Connect("", client.Options{Name: "clerk", Locate: func() (string, error) { return reprise.URL(dir) }})
	if err != nil {
		return err
	}
	defer c.Close()
	if _, err := ledgertest.Get.Call(ctx, c, bus.None{}); err != nil {
		return err
	}
	name := fmt.Sprint(os.Getpid())
	for n := 1; ; n++ {
		if err := client.Send(c, ledgertest.Add, ledgertest.Entry{By: name, N: n}); err != nil {
			return err
		}
		if n%8 == 0 {
			if err := c.Flush(ctx); err != nil {
				return err
			}
			fmt.Println(n)
		}
	}
}
