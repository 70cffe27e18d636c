package game

import (
	"fmt"
	"slices"

	"github.com/reprise/reprise/lifecycle"
)

// invariants hold after every step. Tests, `arena replay verify` and `arena explore` check them.
var invariants = map[string]func(*lifecycle.Context) error{
	"the hero is alive and within the walls": func(ctx *lifecycle.Context) error {
		if hero, ok := TheHero.Peek(ctx); ok && (hero.Health < 1 || hero.Health > FullHealth || hero.At != hero.At.inBounds()) {
			return fmt.Errorf("the hero is at %v with health %d", hero.At, hero.Health)
		}
		return nil
	},
	"monsters are alive and within the walls": func(ctx *lifecycle.Context) error {
		for _, monster := range lifecycle.PeekAll[Monster](ctx) {
			if monster.Health < 1 || monster.At != monster.At.inBounds() {
				return fmt.Errorf("a %s is at %v with health %d", monster.Breed, monster.At, monster.Health)
			}
		}
		return nil
	},
	"the hero has each held item once": func(ctx *lifecycle.Context) error {
		hero, ok := TheHero.Peek(ctx)
		if !ok {
			return nil
		}
		listed := append(slices.Clone(hero.Inventory.Potions), hero.Inventory.Blade)
		for ref, item := range lifecycle.PeekAll[Item](ctx) {
			if i := slices.Index(listed, ref); item.Held != (i >= 0) || slices.Contains(listed[i+1:], ref) {
				return fmt.Errorf("the inventory is wrong about a %s", item.Kind)
			}
		}
		return nil
	},
}
