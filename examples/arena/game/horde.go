package game

import (
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
)

const (
	reinforceEvery = 700 * time.Millisecond
	reinforceShare = 20 // each time, one in this many of a full pit is replaced
)

var reinforce = bus.NewEvent[bus.None]("arena", "reinforce")

// horde keeps the pit full, drops loot in it, and passes the warlord's orders on.
type horde struct{ Spawned, Rallies int }

var hordeType = lifecycle.Define[horde]("horde",
	lifecycle.On(reinforce, (*horde).reinforce),
	lifecycle.On(Killed, (*horde).dropLoot),
	lifecycle.Handle(Rally, (*horde).rally),
)

// Start fills the pit on the first visit. Later, the monsters and the timer
// come back with the scene.
func (h *horde) Start(ctx *lifecycle.Context) error {
	if ctx.Fresh() {
		h.spawn(ctx, capacity(ctx))
		lifecycle.Schedule(ctx, reinforce, bus.None{}, lifecycle.Timer{Every: reinforceEvery})
	}
	return nil
}

func capacity(ctx *lifecycle.Context) int {
	if grounds, ok := groundsOf(ctx.Scene()).Peek(ctx); ok {
		return grounds.Monsters
	}
	return 0
}

func (h *horde) reinforce(ctx *lifecycle.Context, _ bus.None) error {
	full := capacity(ctx)
	h.spawn(ctx, min(full-lifecycle.Count[Monster](ctx), max(full/reinforceShare, 1)))
	return nil
}

// spawn adds monsters at the far end of the pit.
func (h *horde) spawn(ctx *lifecycle.Context, count int) {
	odds := [...]Breed{Rat, Rat, Rat, Wolf, Wolf, Ogre}
	for range count {
		breed := odds[ctx.Rand().IntN(len(odds))]
		at := Vec{Width - Height/2, Height / 2}.around(ctx.Rand(), Height/2-30)
		lifecycle.Spawn(ctx, &Monster{Breed: breed, At: at, Goal: at, Health: breed.Health(), Rest: restTicks})
		h.Spawned++
	}
}

func (h *horde) rally(ctx *lifecycle.Context, order Order) error {
	if _, known := breeds[order.Breed]; !known {
		return bus.ErrBadPayload.Withf("%.40q is no breed: give one of %v", order.Breed, allBreeds)
	}
	if !order.To.finite() {
		return bus.ErrBadPayload.Withf("%v is no place: give finite numbers", order.To)
	}
	if !(order.Spread >= 0 && order.Spread <= Width) {
		return bus.ErrBadPayload.Withf("the spread is %v: give 0 to %d", order.Spread, Width)
	}
	h.Rallies++
	for _, monster := range lifecycle.All[Monster](ctx) {
		if monster.Breed == order.Breed {
			monster.Goal = order.To.around(ctx.Rand(), order.Spread)
		}
	}
	return nil
}
