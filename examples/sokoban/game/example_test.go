package game_test

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/examples/sokoban/game"
	"github.com/reprise/reprise/examples/sokoban/level"
)

func Example() {
	dir, _ := os.MkdirTemp("", "sokoban")
	defer os.RemoveAll(dir)
	node, err := reprise.Open(game.New(level.Builtin()), reprise.Options{Dir: dir, Offline: true})
	if err != nil {
		panic(err)
	}
	defer node.Close()

	ctx := context.Background()
	fmt.Println(game.Move.Call(ctx, node, game.Heading{Dir: "r"}))
	fmt.Println(game.Move.Call(ctx, node, game.Heading{Dir: "d"}))
	fmt.Println(game.Move.Call(ctx, node, game.Heading{Dir: "d"}))
	status, _ := game.Get.Call(ctx, node, bus.None{})
	fmt.Println(strings.Join(status.Board, "\n"))
	// Output:
	// <nil>
	// <nil>
	// a wall is in the way
	// #######
	// #     #
	// #   $ #
	// #  @#.#
	// #######
}
