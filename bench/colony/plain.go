package colony

import (
	"math/rand/v2"
	"time"

	"github.com/reprise/reprise/lifecycle"
)

// Plain is the whole colony in plain Go, with no log and no saves.
type Plain struct {
	World     *World
	Colonists []*Colonist
	Ledger    Ledger
}

// NewPlain returns a new colony on a map of side × side tiles.
func NewPlain(side int) *Plain {
	world := NewWorld(side)
	return &Plain{World: world, Colonists: Settlers(world)}
}

// Tick is one frame.
func (p *Plain) Tick(r *rand.Rand, dt time.Duration) {
	for _, c := range p.Colonists {
		if report, ok := c.live(p.World, r, dt); ok {
			p.Ledger.count(report)
		}
	}
}

// Live returns a running [Game] as a Plain, which shares its memory.
func Live(ctx *lifecycle.Context) *Plain {
	world, _ := TheWorld.Peek(ctx)
	ledger, _ := TheLedger.Peek(ctx)
	p := &Plain{World: world, Ledger: *ledger}
	for _, c := range lifecycle.PeekAll[Colonist](ctx) {
		p.Colonists = append(p.Colonists, c)
	}
	return p
}
