// Counter is a game for testing the command line. It can hang in a handler, and
// wait during start-up until a file exists. $COUNTER_DEFAULT names its default command.
package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/spf13/pflag"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/cli"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

var (
	add       = bus.NewCommand[bus.None]("counter", "add")
	hang      = bus.NewCommand[bus.None]("counter", "hang")
	get       = bus.NewQuery[bus.None, int]("counter", "get")
	added     = bus.NewEvent[bus.None]("counter", "added")
	unloading = bus.NewEvent[bus.None]("counter", "unloading")
	destroyed = bus.NewEvent[bus.None]("counter", "destroyed")
	heard     = bus.NewQuery[bus.None, int]("echo", "get")
)

type counter struct{ N int }

func (c *counter) add(ctx *lifecycle.Context, _ bus.None) error {
	c.N++
	added.Raise(ctx, bus.None{})
	return nil
}

func (*counter) hang(*lifecycle.Context, bus.None) error {
	fmt.Println("hanging")
	time.Sleep(time.Hour)
	return nil
}

func (c *counter) get(*lifecycle.Context, bus.None) (int, error) { return c.N, nil }

func (*counter) SceneUnloading(ctx *lifecycle.Context, _ string) error {
	unloading.Raise(ctx, bus.None{})
	return nil
}

func (*counter) Destroy(ctx *lifecycle.Context) error {
	destroyed.Raise(ctx, bus.None{})
	return nil
}

type echo struct{ N int }

var guest = &lifecycle.Game{
	Name: "echo",
	Types: []lifecycle.Type{lifecycle.Define[echo]("echo",
		lifecycle.On(added, func(e *echo, _ *lifecycle.Context, _ bus.None) error { e.N++; return nil }),
		lifecycle.Answer(heard, func(e *echo, _ *lifecycle.Context, _ bus.None) (int, error) { return e.N, nil }),
	)},
	Setup: func(ctx *lifecycle.Context) error {
		lifecycle.Register(ctx, state.IDFor("echo"), &echo{})
		return nil
	},
}

func main() {
	gate := "."
	load := func(context.Context, string) (bool, error) {
		fmt.Println("loading")
		for _, err := os.Stat(gate); err != nil; _, err = os.Stat(gate) {
			time.Sleep(5 * time.Millisecond)
		}
		return true, nil
	}
	build := func(ctx *lifecycle.Context, _ string, _ bool) error {
		lifecycle.Register(ctx, state.IDFor("counter"), &counter{})
		return nil
	}
	cli.Main(&lifecycle.Game{
		Name:    "counter",
		Version: "2.5.0",
		Types: []lifecycle.Type{lifecycle.Define[counter]("counter",
			lifecycle.Handle(add, (*counter).add),
			lifecycle.Handle(hang, (*counter).hang),
			lifecycle.Answer(get, (*counter).get),
			lifecycle.Raises(added, unloading, destroyed),
		)},
		Scenes:     lifecycle.LoadedScenes(load, build),
		FirstScene: "main",
		Guests:     []*lifecycle.Game{guest},
	}, cli.Flags(func(flags *pflag.FlagSet) {
		flags.StringVar(&gate, "gate", gate, "start once this file exists")
	}), cli.Play("panic", "Panic in the front end", func(context.Context, *reprise.Node) error {
		panic("no sprites")
	}), cli.Default(os.Getenv("COUNTER_DEFAULT")))
}
