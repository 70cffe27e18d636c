package gametest_test

import (
	"errors"
	"fmt"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

var (
	Light    = bus.NewCommand[bus.None]("bomb", "light")
	Exploded = bus.NewEvent[string]("bomb", "exploded")
)

type Bomb struct{ Lit bool }

func (b *Bomb) light(ctx *lifecycle.Context, _ bus.None) error {
	if b.Lit {
		return errors.New("it is lit already")
	}
	b.Lit = true
	lifecycle.Schedule(ctx, Exploded, "boom", lifecycle.Timer{After: time.Hour})
	return nil
}

var bombGame = &lifecycle.Game{
	Name:  "bomb",
	Types: []lifecycle.Type{lifecycle.Define[Bomb]("bomb", lifecycle.Handle(Light, (*Bomb).light), lifecycle.Raises(Exploded))},
	Setup: func(ctx *lifecycle.Context) error {
		lifecycle.Register(ctx, state.IDFor("bomb"), &Bomb{})
		return nil
	},
}

func Example() {
	complaints := standalone(func(t gametest.TB) { // in a test, t is its *testing.T
		g := gametest.Start(t, bombGame)
		gametest.Send(g, Light, bus.None{})
		fmt.Println(gametest.Try(g, Light, bus.None{}))

		g.Advance(59 * time.Minute)
		gametest.Expect(g, Exploded) // not yet

		g.Restart(bombGame) // the fuse is saved
		g.Advance(time.Minute)
		fmt.Println(gametest.Heard(g, Exploded), gametest.Only[Bomb](g))
	})
	fmt.Printf("complaints: %q\n", complaints)
	// Output:
	// it is lit already
	// [boom] {true}
	// complaints: ""
}
