// A treasure hunt. Its rules are in game.go, and this file is its front end.
package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/cli"
	"github.com/reprise/reprise/eventlog"
)

func main() {
	cli.Main(game,
		cli.Play("play", "Play in the terminal", play),
		cli.Default("play"), // what a double-click runs
		cli.Prepare(limitLogs),
	)
}

// limitLogs keeps the newest 100 MiB of a player's logs, unless a --keep-logs flag is given.
func limitLogs(o *reprise.Options) error {
	o.Retention = cmp.Or(o.Retention, eventlog.Retention{Bytes: 100 << 20})
	return nil
}

// play runs outside the game: it sends messages and shows the answers.
func play(ctx context.Context, node *reprise.Node) error {
	lines := make(chan string)
	go func() {
		defer close(lines)
		for input := bufio.NewScanner(os.Stdin); input.Scan(); {
			lines <- input.Text()
		}
	}()
	fmt.Println("Treasure is buried on the island. Type where to dig, such as 5 5. Ctrl-C saves and quits.")
	for {
		select {
		case <-ctx.Done():
			return nil
		case line, more := <-lines:
			if !more {
				return nil
			}
			fmt.Println(turn(ctx, node, line))
		}
	}
}

// turn digs where a line says, and returns what to tell the player.
func turn(ctx context.Context, game bus.Caller, line string) string {
	var at Point
	if _, err := fmt.Sscan(line, &at.X, &at.Y); err != nil {
		return "Type two numbers, such as 5 5."
	}
	if err := Dig.Call(ctx, game, at); err != nil {
		return err.Error()
	}
	tally, err := Get.Call(ctx, game, bus.None{})
	switch {
	case err != nil:
		return err.Error()
	case tally.Last.Distance > 0:
		return fmt.Sprintf("Sand. Steps to the treasure: %d.", tally.Last.Distance)
	}
	return fmt.Sprintf("Treasure! You have found %d, with %d holes. Another is buried.", tally.Found, tally.Holes)
}
