// Package command is Arena's command line. The program with a window and the
// one without both have all of it.
package command

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/pflag"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/cli"
	"github.com/reprise/reprise/examples/arena/bot"
	"github.com/reprise/reprise/examples/arena/game"
	"github.com/reprise/reprise/lifecycle"
)

// Main runs the command line, with further options, and exits.
func Main(more ...cli.Option) {
	var (
		config  game.Config
		limit   time.Duration
		options reprise.Options
	)
	cli.Main(game.New(&config), append([]cli.Option{
		cli.Flags(func(flags *pflag.FlagSet) {
			flags.IntVar(&config.Monsters, "monsters", game.DefaultMonsters, "keep `n` monsters alive in the pit")
			flags.DurationVar(&limit, "for", 0, "quit after this long, such as 30s (default never)")
		}),
		cli.Prepare(func(o *reprise.Options) error {
			if limit < 0 {
				return errors.New("--for cannot be negative")
			}
			if limit > 0 {
				o.Adapters = append(o.Adapters, timeLimit(limit))
			}
			options = *o
			return config.Check()
		}),
		cli.Play("demo", "Watch a bot play, in this process", demo),
		cli.Play("trio", "Run the host here, and the monsters' AI and a bot in two more processes",
			func(ctx context.Context, node *reprise.Node) error { return trio(ctx, node, options) }),
		cli.Commands(botCommand()),
	}, more...)...)
}

// timeLimit is an adapter that quits the game after a while.
type timeLimit time.Duration

func (l timeLimit) Attach(ctx context.Context, game bus.Caller) error {
	select {
	case <-time.After(time.Duration(l)):
		return application.PublishQuit(ctx, game)
	case <-ctx.Done():
		return nil
	}
}

func demo(ctx context.Context, node *reprise.Node) error {
	go commentate(ctx, node)
	return bot.Play(ctx, node)
}

// commentate prints a line each second on standard error, until ctx ends.
func commentate(ctx context.Context, node *reprise.Node) {
	seconds := time.NewTicker(time.Second)
	defer seconds.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-seconds.C:
		}
		var line string
		if node.View(func(ctx *lifecycle.Context) { line = score(ctx) }) == nil {
			fmt.Fprint(os.Stderr, line)
		}
	}
}

func score(ctx *lifecycle.Context) string {
	hero, ok := game.TheHero.Get(ctx)
	if !ok {
		return ""
	}
	return fmt.Sprintf("%6v  %-4s  health %3d  potions %d  kills %d  falls %d  monsters %d\n", ctx.GameTime().Round(time.Second),
		hero.Scene, hero.Health, len(hero.Inventory.Potions), hero.Kills, hero.Falls, lifecycle.Count[game.Monster](ctx))
}
