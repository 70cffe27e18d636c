// Package bot plays Arena through its messages. It needs only a [bus.Caller], so
// the same code plays a node in its process, a host over NATS, and a test.
package bot

import (
	"context"
	"errors"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/examples/arena/game"
)

// Pace is the time from one turn to the next.
const Pace = 100 * time.Millisecond

// Play takes turns until ctx ends or the game cannot be reached.
func Play(ctx context.Context, arena bus.Caller) error {
	pace := time.NewTicker(Pace)
	defer pace.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-pace.C:
			if err := Turn(ctx, arena); err != nil && ctx.Err() == nil {
				return err
			}
		}
	}
}

// Turn looks, and acts on what it sees. The game moves on meanwhile, so a
// refusal is no error.
func Turn(ctx context.Context, arena bus.Caller) error {
	if err := turn(ctx, arena); !errors.Is(err, bus.ErrRefused) {
		return err
	}
	return nil
}

func turn(ctx context.Context, arena bus.Caller) error {
	sight, err := game.Look.Call(ctx, arena, bus.None{})
	if err != nil || sight.Paused {
		return err
	}
	if err := game.Steer.Call(ctx, arena, goal(sight).Minus(sight.At)); err != nil {
		return err
	}
	switch {
	case sight.Potions > 0 && sight.Health < game.FullHealth/2:
		return game.Drink.Call(ctx, arena, bus.None{})
	case sight.CanStrike && inReach(sight):
		return game.Strike.Call(ctx, arena, bus.None{})
	}
	return nil
}

// goal returns where the hero should walk.
func goal(sight game.Sight) game.Vec {
	switch {
	case sight.Scene == game.Camp && sight.Health < game.FullHealth:
		return sight.At
	case sight.Scene == game.Camp, sight.Potions == 0 && sight.Health < game.FullHealth/3:
		return sight.Gate
	case sight.Item != nil:
		return *sight.Item
	case sight.Monster != nil && !inReach(sight):
		return *sight.Monster
	}
	return sight.At
}

func inReach(sight game.Sight) bool {
	return sight.Monster != nil && sight.At.Distance(*sight.Monster) <= game.StrikeRadius
}
