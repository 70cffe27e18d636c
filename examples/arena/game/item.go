package game

import (
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
)

// ItemKind says what an item is for.
type ItemKind string

// The kinds of item.
const (
	Potion ItemKind = "potion" // heals by its Power
	Blade  ItemKind = "blade"  // adds its Power to each strike
)

const (
	pickUpRadius = 26
	rotAfter     = 12 * time.Second
)

var rot = bus.NewEvent[bus.None]("arena", "rot")

// Item belongs to its scene while it lies on the ground, and is global once it
// is held. It keeps its SaveID all the way.
type Item struct {
	Kind  ItemKind
	Power int
	At    Vec
	Held  bool
}

var itemType = lifecycle.Define[Item]("item",
	lifecycle.After("hero"),
	lifecycle.On(rot, (*Item).rot),
	lifecycle.Raises(Dropped, Taken),
)

// dropLoot leaves an item in the horde's scene, three times in ten.
func (*horde) dropLoot(ctx *lifecycle.Context, killed Encounter) error {
	item := &Item{At: killed.At}
	switch roll := ctx.Rand().IntN(10); {
	case roll < 2:
		item.Kind, item.Power = Potion, 30+ctx.Rand().IntN(21)
	case roll < 3:
		item.Kind, item.Power = Blade, 1+ctx.Rand().IntN(killed.Breed.Health()/2)
	default:
		return nil
	}
	Dropped.Raise(ctx, Loot{lifecycle.Spawn(ctx, item).SaveID, item.Kind, item.At})
	return nil
}

// Start gives a new item its time on the ground.
func (*Item) Start(ctx *lifecycle.Context) error {
	if ctx.Fresh() {
		lifecycle.Schedule(ctx, rot, bus.None{}, lifecycle.Timer{After: rotAfter})
	}
	return nil
}

func (*Item) rot(ctx *lifecycle.Context, _ bus.None) error {
	ctx.Destroy(ctx.Self())
	return nil
}

// Tick hands the item to a hero who stands on it and wants it.
func (i *Item) Tick(ctx *lifecycle.Context, _ time.Duration) error {
	hero, ok := TheHero.Get(ctx)
	if !ok || i.Held || i.At.Distance(hero.At) > pickUpRadius || !hero.Inventory.wants(ctx, i) {
		return nil
	}
	i.Held = true
	ctx.CancelTimer(rot.Topic())
	if self := lifecycle.RefTo[Item](ctx.Self()); i.Kind == Blade {
		hero.Inventory.wield(ctx, self)
	} else {
		hero.Inventory.Potions = append(hero.Inventory.Potions, self)
	}
	Taken.Raise(ctx, Loot{ctx.Self(), i.Kind, i.At})
	return ctx.Move(ctx.Self(), "")
}
