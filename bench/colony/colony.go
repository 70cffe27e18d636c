// Package colony is a colony simulation as a newcomer writes it, with no tuning
// for the library: one component for the whole map, and one for each colonist.
// [Game] plays it in Reprise, and [Plain] plays the same rules in plain Go.
package colony

import (
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

const (
	// Side is the usual width and height of the map.
	Side = 1024
	// LargeSide gives ten times as many tiles.
	LargeSide = 3238
	// Colonists is how many live on a map of any size.
	Colonists = 2000
)

// The colonists raise about 100 of each a second.
var (
	Arrived = bus.NewEvent[Report]("colony", "arrived")
	Worked  = bus.NewEvent[Report]("colony", "worked")
)

// The components that are alone of their kind.
var (
	TheWorld  = lifecycle.RefTo[World](state.IDFor("world"))
	TheLedger = lifecycle.RefTo[Ledger](state.IDFor("ledger"))
)

// Game returns the colony on a map of side × side tiles.
func Game(side int) *lifecycle.Game {
	return &lifecycle.Game{
		Name: "colony",
		Types: []lifecycle.Type{
			lifecycle.Define[World]("world"),
			lifecycle.Define[Colonist]("colonist"),
			lifecycle.Define[Ledger]("ledger", lifecycle.On(Arrived, (*Ledger).hear), lifecycle.On(Worked, (*Ledger).hear)),
		},
		Cases: []state.Cases{state.CasesOf(map[string]Item{"tool": &Tool{}, "food": Food{}, "ore": Ore{}})},
		Setup: func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, TheWorld.SaveID, &World{Side: side})
			lifecycle.Register(ctx, TheLedger.SaveID, &Ledger{})
			return nil
		},
	}
}

// Start makes the map of a new game, and settles it.
func (w *World) Start(ctx *lifecycle.Context) error {
	if ctx.Fresh() {
		*w = *NewWorld(w.Side)
		for _, c := range Settlers(w) {
			lifecycle.Spawn(ctx, c)
		}
	}
	return nil
}

// Tick is a hook.
func (c *Colonist) Tick(ctx *lifecycle.Context, dt time.Duration) error {
	world, _ := TheWorld.Get(ctx)
	switch report, ok := c.live(world, ctx.Rand(), dt); {
	case !ok:
	case report.Work == "":
		Arrived.Raise(ctx, report)
	default:
		Worked.Raise(ctx, report)
	}
	return nil
}

// Ledger counts what the colonists report.
type Ledger struct{ Walks, Jobs int }

func (l *Ledger) hear(_ *lifecycle.Context, report Report) error {
	l.count(report)
	return nil
}

func (l *Ledger) count(report Report) {
	if report.Work == "" {
		l.Walks++
	} else {
		l.Jobs++
	}
}
