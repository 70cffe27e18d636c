package reprise_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

var Earn = bus.NewCommand[int]("purse", "earn")

type Purse struct{ Coins int }

func (p *Purse) earn(_ *lifecycle.Context, coins int) error {
	p.Coins += coins
	return nil
}

// A game is saved when it quits, and goes on from there when it is opened again.
func ExampleOpen() {
	game := &lifecycle.Game{
		Name:  "purse",
		Types: []lifecycle.Type{lifecycle.Define[Purse]("purse", lifecycle.Handle(Earn, (*Purse).earn))},
		Setup: func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, state.IDFor("purse"), &Purse{})
			return nil
		},
	}
	must := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	dir, err := os.MkdirTemp("", "purse")
	must(err)
	defer os.RemoveAll(dir)

	for range 2 {
		node, err := reprise.Open(game, reprise.Options{Dir: dir})
		must(err)
		must(Earn.Call(context.Background(), node, 5))
		must(node.View(func(ctx *lifecycle.Context) {
			purse, _ := lifecycle.First[Purse](ctx)
			fmt.Println(purse.Coins)
		}))
		must(node.Close())
	}
	// Output:
	// 5
	// 10
}
