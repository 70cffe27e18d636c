package game_test

import (
	"context"
	"fmt"
	"os"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/examples/arena/game"
)

// The hero walks right for one second, at the pace of the caller's frames.
func Example() {
	dir, _ := os.MkdirTemp("", "arena")
	defer os.RemoveAll(dir)
	node, err := reprise.Open(game.New(&game.Config{}), reprise.Options{Dir: dir, Offline: true, EngineTicks: true})
	if err != nil {
		panic(err)
	}
	defer node.Close()

	ctx := context.Background()
	fmt.Println(game.Drink.Call(ctx, node, bus.None{}))
	fmt.Println(game.Steer.Call(ctx, node, game.Vec{X: 1}))
	for range 60 {
		if err := node.Frame(); err != nil {
			panic(err)
		}
	}
	sight, _ := game.Look.Call(ctx, node, bus.None{})
	fmt.Printf("in the %s at %.0f\n", sight.Scene, sight.At)
	// Output:
	// the hero is not hurt
	// <nil>
	// in the pit at {340 300}
}
