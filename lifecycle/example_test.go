package lifecycle_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

type Point struct{ X, Y int }

var (
	Move  = bus.NewCommand[Point]("player", "move")
	Where = bus.NewQuery[bus.None, Point]("player", "get")
)

// Player is a component. Its exported fields are saved.
type Player struct{ At Point }

func (p *Player) Start(ctx *lifecycle.Context) error {
	fmt.Println("starting at", p.At, "in a new game:", ctx.Fresh())
	return nil
}

func (p *Player) move(_ *lifecycle.Context, by Point) error {
	if p.At.X+by.X < 0 {
		return errors.New("there is a wall")
	}
	p.At = Point{p.At.X + by.X, p.At.Y + by.Y}
	return nil
}

func (p *Player) where(*lifecycle.Context, bus.None) (Point, error) { return p.At, nil }

var walk = &lifecycle.Game{
	Name: "walk",
	Types: []lifecycle.Type{
		lifecycle.Define[Player]("player", lifecycle.Handle(Move, (*Player).move), lifecycle.Answer(Where, (*Player).where)),
	},
	Setup: func(ctx *lifecycle.Context) error {
		lifecycle.Register(ctx, state.IDFor("player"), &Player{})
		return nil
	},
}

// A game is played twice in one folder. The second time it continues from its autosave.
func Example() {
	dir, _ := os.MkdirTemp("", "walk")
	defer os.RemoveAll(dir)
	ctx := context.Background()
	for range 2 {
		node, err := reprise.Open(walk, reprise.Options{Dir: dir, Offline: true})
		if err != nil {
			log.Print(err)
			return
		}
		fmt.Println(Move.Call(ctx, node, Point{X: -1}))
		fmt.Println(Move.Call(ctx, node, Point{X: 3}))
		fmt.Println(Where.Call(ctx, node, bus.None{}))
		node.Close()
	}
	// Output:
	// starting at {0 0} in a new game: true
	// there is a wall
	// <nil>
	// {3 0} <nil>
	// starting at {3 0} in a new game: false
	// <nil>
	// <nil>
	// {5 0} <nil>
}

// Version 1 of the type had other names for its fields. A record of that version goes through the migration when it is loaded.
func ExampleMigrate() {
	type PlayerV1 struct{ Column, Row int }
	old := &lifecycle.Game{
		Name: "walk", Types: []lifecycle.Type{lifecycle.Define[PlayerV1]("player")},
		Setup: func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, state.IDFor("player"), &PlayerV1{4, 2})
			return nil
		},
	}
	updated := *walk
	updated.Types = []lifecycle.Type{lifecycle.Define[Player]("player",
		lifecycle.Migrate(func(old PlayerV1) (Player, error) { return Player{Point{old.Column, old.Row}}, nil }),
	)}

	dir, _ := os.MkdirTemp("", "walk")
	defer os.RemoveAll(dir)
	for _, build := range []*lifecycle.Game{old, &updated} {
		node, err := reprise.Open(build, reprise.Options{Dir: dir, Offline: true})
		if err != nil {
			log.Print(err)
			return
		}
		node.Close()
	}
	// Output: starting at {4 2} in a new game: false
}
