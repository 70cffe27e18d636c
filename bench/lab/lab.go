// Package lab is a game with no point but to use each feature at any size.
package lab

import (
	"context"
	"fmt"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// Each command takes a number n.
var (
	Grow   = bus.NewCommand[int]("lab", "grow")   // gives the lab n tiles
	Dig    = bus.NewCommand[int]("lab", "dig")    // changes tile n
	Chain  = bus.NewCommand[int]("lab", "chain")  // raises n events, each in the listener of the last
	Timers = bus.NewCommand[int]("lab", "timers") // sets n timers, which are due once the game has run for a moment
	Tasks  = bus.NewCommand[int]("lab", "tasks")  // starts n tasks
	Breed  = bus.NewCommand[int]("lab", "breed")  // spawns n mice
	Churn  = bus.NewCommand[int]("lab", "churn")  // destroys the n oldest mice, and spawns as many
	Shout  = bus.NewCommand[int]("lab", "shout")  // raises n events, to which every mouse listens
)

var (
	// Echo raises Echoed with its payload.
	Echo = bus.NewCommand[[]Tile]("lab", "echo")
	// Echoed carries that payload.
	Echoed = bus.NewEvent[[]Tile]("lab", "echoed")
	// Done asks how many links, timers, tasks and knocks have been handled.
	Done = bus.NewQuery[bus.None, int]("lab", "done")

	link    = bus.NewEvent[int]("lab", "link")
	rang    = bus.NewEvent[int]("lab", "rang")
	shouted = bus.NewEvent[int]("lab", "shouted")
	double  = lifecycle.NewTask("double", func(_ context.Context, n int) (int, error) { return 2 * n, nil })
)

// ID is the SaveID of the [Lab].
var ID = state.IDFor("lab")

// TileSize is about how many bytes a tile takes, in a payload or in a slot.
const TileSize = 32

// Tile is a piece of a large component or payload.
type Tile struct {
	Kind   string
	Height float64
}

// Tiles returns n tiles.
func Tiles(n int) []Tile {
	tiles := make([]Tile, n)
	for i := range tiles {
		tiles[i] = Tile{[]string{"grass", "rock", "water"}[i*i%7%3], float64(i*7919%10007) / 100}
	}
	return tiles
}

// Lab is the component that handles every command.
type Lab struct {
	Tiles []Tile
	Done  int
}

// Mouse is a small component.
type Mouse struct{ Heard int }

// Knock returns the command on one of the game's many subjects.
func Knock(i int) bus.Command[int] { return bus.NewCommand[int]("door", fmt.Sprint("n", i)) }

// Scene returns the name of one of the game's scenes, each of which has ten mice.
func Scene(i int) string { return fmt.Sprint("room-", i) }

// Game returns the game with that many knocks and scenes.
func Game(knocks, scenes int) *lifecycle.Game {
	options := []lifecycle.Option{
		lifecycle.Raises(Echoed),
		lifecycle.Handle(Echo, func(_ *Lab, ctx *lifecycle.Context, tiles []Tile) error { Echoed.Raise(ctx, tiles); return nil }),
		lifecycle.Answer(Done, func(l *Lab, _ *lifecycle.Context, _ bus.None) (int, error) { return l.Done, nil }),
		lifecycle.Handle(Grow, func(l *Lab, _ *lifecycle.Context, n int) error { l.Tiles = Tiles(n); return nil }),
		lifecycle.Handle(Dig, func(l *Lab, _ *lifecycle.Context, n int) error { l.Tiles[n].Height--; return nil }),
		lifecycle.Handle(Chain, func(_ *Lab, ctx *lifecycle.Context, n int) error { link.Raise(ctx, n); return nil }),
		lifecycle.On(link, (*Lab).link),
		repeat(Timers, func(ctx *lifecycle.Context, i int) {
			lifecycle.Schedule(ctx, rang, i, lifecycle.Timer{Name: fmt.Sprint(i), After: time.Millisecond + time.Duration(i)})
		}),
		lifecycle.On(rang, (*Lab).count),
		repeat(Tasks, double.Start),
		lifecycle.OnDone(double, func(l *Lab, _ *lifecycle.Context, _ int, err error) error { l.Done++; return err }),
		repeat(Breed, func(ctx *lifecycle.Context, _ int) { lifecycle.Spawn(ctx, &Mouse{}) }),
		repeat(Churn, churn),
		repeat(Shout, func(ctx *lifecycle.Context, i int) { shouted.Raise(ctx, i) }),
	}
	for i := range knocks {
		options = append(options, lifecycle.Handle(Knock(i), (*Lab).count))
	}
	game := &lifecycle.Game{
		Name: "lab",
		Types: []lifecycle.Type{
			lifecycle.Define[Lab]("lab", options...),
			lifecycle.Define[Mouse]("mouse", lifecycle.On(shouted, func(m *Mouse, _ *lifecycle.Context, _ int) error { m.Heard++; return nil })),
		},
		Setup: func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, ID, &Lab{})
			return nil
		},
	}
	if scenes > 0 {
		builders := map[string]func(*lifecycle.Context) error{}
		for i := range scenes {
			builders[Scene(i)] = furnish
		}
		game.Scenes, game.FirstScene = lifecycle.NamedScenes(builders), Scene(0)
	}
	return game
}

// repeat handles a command by doing something as often as it says.
func repeat(command bus.Command[int], do func(ctx *lifecycle.Context, i int)) lifecycle.Option {
	return lifecycle.Handle(command, func(_ *Lab, ctx *lifecycle.Context, n int) error {
		for i := range n {
			do(ctx, i)
		}
		return nil
	})
}

func (l *Lab) count(*lifecycle.Context, int) error {
	l.Done++
	return nil
}

func (l *Lab) link(ctx *lifecycle.Context, left int) error {
	if l.Done++; left > 1 {
		link.Raise(ctx, left-1)
	}
	return nil
}

func churn(ctx *lifecycle.Context, _ int) {
	for oldest := range lifecycle.PeekAll[Mouse](ctx) {
		ctx.Destroy(oldest.SaveID)
		break
	}
	lifecycle.Spawn(ctx, &Mouse{})
}

func furnish(ctx *lifecycle.Context) error {
	for i := range 10 {
		lifecycle.Register(ctx, state.IDFor(fmt.Sprint(ctx.Scene(), "/", i)), &Mouse{})
	}
	return nil
}
