package bot_test

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/examples/arena/bot"
	"github.com/reprise/reprise/examples/arena/game"
)

// The bot hunts the pit's one monster, with a turn before each frame.
func ExampleTurn() {
	dir, _ := os.MkdirTemp("", "arena")
	defer os.RemoveAll(dir)
	options := reprise.Options{Dir: dir, Offline: true, EngineTicks: true, Seed: new(uint64(1))}
	node, err := reprise.Open(game.New(&game.Config{Monsters: 1}), options)
	if err != nil {
		panic(err)
	}
	defer node.Close()

	ctx := context.Background()
	var sight game.Sight
	for frame := 0; err == nil && sight.Kills == 0 && frame < 3600; frame++ {
		if err = errors.Join(bot.Turn(ctx, node), node.Frame()); err == nil {
			sight, err = game.Look.Call(ctx, node, bus.None{})
		}
	}
	fmt.Println("kills:", sight.Kills, "error:", err)
	// Output: kills: 1 error: <nil>
}
