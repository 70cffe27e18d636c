package game

import (
	"errors"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// The hero's numbers. Times are in ticks.
const (
	FullHealth   = 100
	HeroRadius   = 13
	StrikeRadius = 68
	StrikeTicks  = 22 // from one strike to the next

	heroSpeed  = 190 // a second
	guardTicks = 30  // after a bite, in which no other lands
	fistDamage = 10
	knockback  = 26
)

// TheHero refers to the one hero, who is global.
var TheHero = lifecycle.RefTo[Hero](state.IDFor("arena/hero"))

// Hero is the player's character.
type Hero struct {
	Scene   string
	At      Vec
	Heading Vec // of length 1, or zero at rest
	Leaving bool

	Health   int
	Cooldown int // ticks until the next strike
	Guard    int // ticks until a bite can land

	Inventory    Inventory
	Kills, Falls int
}

// heroV1 is version 1 of the saved hero, with five hearts and no inventory.
type heroV1 struct {
	Scene  string
	At     Vec
	Hearts int
	Kills  int
}

func heroFromV1(old heroV1) (Hero, error) {
	return Hero{Scene: old.Scene, At: old.At, Health: old.Hearts * FullHealth / 5, Kills: old.Kills}, nil
}

var heroType = lifecycle.Define[Hero]("hero",
	lifecycle.Required(),
	lifecycle.Migrate(heroFromV1),
	lifecycle.Handle(Steer, (*Hero).steer),
	lifecycle.Handle(Strike, (*Hero).strike),
	lifecycle.Handle(Drink, (*Hero).drink),
	lifecycle.Answer(Look, (*Hero).look),
	lifecycle.On(lifecycle.SceneFailed, (*Hero).stay),
	lifecycle.Raises(Bitten, Fell),
)

var errPaused = errors.New("the game is paused")

// SceneReady puts the hero at the entrance of a new scene. After a load the
// scene is not new, and the hero stays put.
func (h *Hero) SceneReady(ctx *lifecycle.Context, scene string) error {
	if grounds, ok := groundsOf(scene).Peek(ctx); ok && scene != h.Scene {
		h.Scene, h.At = scene, grounds.Entrance
	}
	h.Leaving = false
	return nil
}

// stay sends the hero back from a gate whose scene could not be loaded, free to try again.
func (h *Hero) stay(ctx *lifecycle.Context, _ lifecycle.SceneFailure) error {
	if grounds, ok := groundsOf(h.Scene).Peek(ctx); ok && h.Leaving {
		h.Leaving, h.At = false, grounds.Entrance
	}
	return nil
}

// Tick walks, heals in the camp and passes through gates.
func (h *Hero) Tick(ctx *lifecycle.Context, dt time.Duration) error {
	h.Cooldown, h.Guard = max(h.Cooldown-1, 0), max(h.Guard-1, 0)
	h.At = h.At.Plus(h.Heading.Times(heroSpeed * dt.Seconds())).inBounds()
	grounds, ok := groundsOf(h.Scene).Peek(ctx)
	if !ok {
		return nil
	}
	if grounds.Safe {
		h.heal(1)
	}
	if !h.Leaving && h.At.Distance(grounds.Gate) < GateRadius {
		h.Leaving = true
		lifecycle.LoadScene.Send(ctx, lifecycle.SceneRequest{Scene: grounds.Beyond})
	}
	return nil
}

func (h *Hero) steer(_ *lifecycle.Context, direction Vec) error {
	if !direction.finite() {
		return bus.ErrBadPayload.Withf("%v is no direction: give finite numbers", direction)
	}
	h.Heading = direction.Resized(1)
	return nil
}

func (h *Hero) strike(ctx *lifecycle.Context, _ bus.None) error {
	switch {
	case ctx.Paused():
		return errPaused
	case h.Cooldown > 0:
		return errors.New("the last strike is not over")
	}
	h.Cooldown = StrikeTicks
	damage := h.Inventory.damage(ctx)
	for ref, monster := range lifecycle.PeekAll[Monster](ctx) {
		if monster.At.Distance(h.At) > StrikeRadius+monster.Breed.Radius() {
			continue
		}
		monster, _ = ref.Get(ctx) // only those within reach change
		monster.At = monster.At.Plus(monster.At.Minus(h.At).Resized(knockback)).inBounds()
		if monster.Health -= damage; monster.Health <= 0 {
			h.Kills++
			Killed.Raise(ctx, Encounter{monster.Breed, monster.At})
			ctx.Destroy(ref.SaveID)
		}
	}
	return nil
}

func (h *Hero) drink(ctx *lifecycle.Context, _ bus.None) error {
	switch {
	case ctx.Paused():
		return errPaused
	case h.Health == FullHealth:
		return errors.New("the hero is not hurt")
	}
	power, err := h.Inventory.usePotion(ctx)
	h.heal(power)
	return err
}

func (h *Hero) heal(points int) { h.Health = min(h.Health+points, FullHealth) }

// suffer takes a bite. A hero who falls loses the blade, and starts again.
func (h *Hero) suffer(ctx *lifecycle.Context, from *Monster) {
	if h.Guard > 0 {
		return
	}
	h.Guard = guardTicks
	Bitten.Raise(ctx, Encounter{from.Breed, h.At})
	if h.Health -= breeds[from.Breed].bite; h.Health > 0 {
		return
	}
	h.Falls++
	h.Health, h.Guard = FullHealth, 4*guardTicks
	h.Inventory.wield(ctx, lifecycle.Ref[Item]{})
	if grounds, ok := groundsOf(h.Scene).Peek(ctx); ok {
		h.At = grounds.Entrance
	}
	Fell.Raise(ctx, bus.None{})
}
