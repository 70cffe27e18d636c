package game

import (
	"errors"

	"github.com/reprise/reprise/lifecycle"
)

// BagSize is how many potions the hero can carry.
const BagSize = 5

// Inventory refers to the items that the hero holds.
type Inventory struct {
	Blade   lifecycle.Ref[Item] // zero for bare hands
	Potions []lifecycle.Ref[Item]
}

func (v *Inventory) wants(ctx *lifecycle.Context, item *Item) bool {
	if item.Kind == Blade {
		return fistDamage+item.Power > v.damage(ctx)
	}
	return len(v.Potions) < BagSize
}

func (v *Inventory) damage(ctx *lifecycle.Context) int {
	if blade, ok := v.Blade.Peek(ctx); ok {
		return fistDamage + blade.Power
	}
	return fistDamage
}

// wield replaces the blade. The old one is gone for good.
func (v *Inventory) wield(ctx *lifecycle.Context, blade lifecycle.Ref[Item]) {
	ctx.Destroy(v.Blade.SaveID)
	v.Blade = blade
}

// usePotion destroys the oldest potion, and returns its power.
func (v *Inventory) usePotion(ctx *lifecycle.Context) (power int, err error) {
	if len(v.Potions) == 0 {
		return 0, errors.New("the bag is empty")
	}
	if potion, ok := v.Potions[0].Peek(ctx); ok {
		power = potion.Power
	}
	ctx.Destroy(v.Potions[0].SaveID)
	v.Potions = v.Potions[1:]
	return power, nil
}
