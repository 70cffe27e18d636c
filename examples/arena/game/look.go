package game

import (
	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
)

func (h *Hero) look(ctx *lifecycle.Context, _ bus.None) (Sight, error) { return h.Sight(ctx), nil }

// Sight returns the answer to [Look]. A view may call it, which logs nothing.
func (h *Hero) Sight(ctx *lifecycle.Context) Sight {
	sight := Sight{
		Scene: h.Scene, Paused: ctx.Paused(), Volume: application.Volume(ctx, channel),
		At: h.At, Health: h.Health, Damage: h.Inventory.damage(ctx), CanStrike: h.Cooldown == 0,
		Potions: len(h.Inventory.Potions), Kills: h.Kills, Falls: h.Falls,
		Monsters: lifecycle.Count[Monster](ctx),
	}
	if grounds, ok := groundsOf(h.Scene).Get(ctx); ok {
		sight.Gate = grounds.Gate
	}
	for _, monster := range lifecycle.All[Monster](ctx) {
		sight.Monster = h.nearer(sight.Monster, monster.At)
	}
	for _, item := range lifecycle.All[Item](ctx) {
		if !item.Held && h.Inventory.wants(ctx, item) {
			sight.Item = h.nearer(sight.Item, item.At)
		}
	}
	return sight
}

func (h *Hero) nearer(best *Vec, other Vec) *Vec {
	if best == nil || h.At.Distance(other) < h.At.Distance(*best) {
		return new(other)
	}
	return best
}
