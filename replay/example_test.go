package replay_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
	"github.com/reprise/reprise/state"
)

type Purse struct{ Gold int }

var (
	Earn    = bus.NewCommand[int]("purse", "earn")
	purseID = state.IDFor("purse")
)

// purseGame returns a build of a game that takes a tax on what is earned.
func purseGame(tax int) *lifecycle.Game {
	earn := func(p *Purse, _ *lifecycle.Context, gold int) error {
		p.Gold += gold - tax
		return nil
	}
	return &lifecycle.Game{
		Name:  "purse",
		Types: []lifecycle.Type{lifecycle.Define[Purse]("purse", lifecycle.Handle(Earn, earn))},
		Setup: func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, purseID, &Purse{})
			return nil
		},
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "purse")
	check(err)
	defer os.RemoveAll(dir)
	node, err := reprise.Open(purseGame(0), reprise.Options{Dir: dir, Offline: true})
	check(err)
	check(Earn.Call(ctx, node, 40))
	check(node.Close())

	session, err := replay.Open(dir)
	check(err)
	defer session.Close()

	// The log alone says which input gave a field its value.
	for change, err := range session.Blame(ctx, replay.BlameOptions{ID: purseID, Field: ".Gold"}) {
		if check(err); change.From != nil {
			fmt.Printf("%s: %s to %s\n", change.Subject, change.From, change.To)
		}
	}

	// A build with other rules is caught at the field.
	result, err := replay.Verify(ctx, purseGame(5), session, replay.VerifyOptions{})
	check(err)
	d := result.Divergence.State()
	fmt.Printf("%s%s was %s, and is %s\n", d.Type, d.Field, d.Recorded, d.Replayed)

	// Output:
	// app.purse.earn: 0 to 40
	// purse.Gold was 40, and is 35
}
