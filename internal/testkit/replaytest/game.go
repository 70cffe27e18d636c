// Package replaytest is a small game into which faults can be planted, and the
// means to record sessions of it, for the tests of the replay tools.
package replaytest

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// Amount is the payload of most of the game's messages.
type Amount struct {
	N int `json:"n"`
}

// Item is one piece of loot.
type Item struct {
	Name string `json:"name"`
}

// The game's messages.
var (
	Hit  = bus.NewCommand[Amount]("cave", "hit")    // hurts the troll, which cries out; N below 1 is refused
	Walk = bus.NewCommand[Amount]("cave", "walk")   // moves the hero, and raises nothing
	Loot = bus.NewCommand[Amount]("cave", "loot")   // raises Found for each of N items
	Rest = bus.NewCommand[bus.None]("cave", "rest") // notes the date
	Grow = bus.NewCommand[Amount]("cave", "grow")   // stores e to the power of N/100
	Arm  = bus.NewCommand[bus.None]("cave", "arm")  // sets the trap, which scores five walks later
	Ring = bus.NewCommand[bus.None]("cave", "ring") // raises Rules.Chimes
	Fall = bus.NewCommand[bus.None]("cave", "fall") // ends the process, if Rules.Fatal
	Slow = bus.NewCommand[bus.None]("cave", "slow") // is answered at the next walk
	Look = bus.NewQuery[bus.None, View]("cave", "look", bus.ForPlayers)

	Hurt  = bus.NewEvent[Amount]("cave", "hurt")
	Cried = bus.NewEvent[bus.None]("cave", "cried")
	Found = bus.NewEvent[Item]("cave", "found")
	Chime = bus.NewEvent[Item]("cave", "chime")
)

// The game's components.
var (
	HeroID  = state.IDFor("hero")
	TrollID = state.IDFor("troll")
	TrapID  = state.IDFor("trap")
)

// FatalStatus is the exit status of a process that [Fall] has ended.
const FatalStatus = 42

// Rules are the ways in which a build of the game can differ, or be wrong.
type Rules struct {
	Version string
	Armour  int      // taken off every hit
	Stride  int      // added to every walk
	Chimes  []string // by default a, b and c

	MapOrder  bool          // loot is raised in the order of a map
	WallClock bool          // rest reads the computer's clock
	Global    *atomic.Int64 // the trap's fuse is kept here
	Unsaved   bool          // the trap's fuse is kept in a field that is not saved
	Fatal     bool
}

// View answers [Look].
type View struct {
	X      int    `json:"x"`
	Health int    `json:"health"`
	Asker  string `json:"asker"`
}

// Hero is the player's component.
type Hero struct {
	At      struct{ X, Y int }
	Rested  int64
	Growth  float64
	Score   int
	Waiting []lifecycle.Pending
}

// Troll is what the hero hits.
type Troll struct{ Health int }

// Trap has no handler: the hero reaches into it.
type Trap struct {
	Fuse int64
	fuse int64 `reprise:"transient"`
}

// Game returns a build of the game.
func (r Rules) Game() *lifecycle.Game {
	return &lifecycle.Game{
		Name: "cave", Version: r.Version,
		Types: []lifecycle.Type{
			lifecycle.Define[Hero]("hero",
				lifecycle.Handle(Walk, r.walk), lifecycle.Handle(Loot, r.loot), lifecycle.Handle(Rest, r.rest),
				lifecycle.Handle(Grow, (*Hero).grow), lifecycle.Handle(Arm, r.arm), lifecycle.Handle(Ring, r.ring),
				lifecycle.Handle(Fall, r.fall), lifecycle.Handle(Slow, (*Hero).slow), lifecycle.Answer(Look, (*Hero).look),
				lifecycle.Raises(Found, Chime)),
			lifecycle.Define[Troll]("troll", lifecycle.Handle(Hit, r.hit), lifecycle.On(Hurt, (*Troll).cry), lifecycle.Raises(Cried)),
			lifecycle.Define[Trap]("trap"),
		},
		Setup: func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, HeroID, &Hero{})
			lifecycle.Register(ctx, TrollID, &Troll{Health: 1000})
			lifecycle.Register(ctx, TrapID, &Trap{})
			return nil
		},
		Picture: func(ctx *lifecycle.Context) string {
			hero, _ := lifecycle.First[Hero](ctx)
			return fmt.Sprintf("%*s", hero.At.X+1, "@")
		},
	}
}

func (r Rules) hit(t *Troll, ctx *lifecycle.Context, a Amount) error {
	if a.N < 1 {
		return errors.New("a miss")
	}
	t.Health -= a.N - r.Armour
	Hurt.Raise(ctx, Amount{a.N - r.Armour})
	return nil
}

func (*Troll) cry(ctx *lifecycle.Context, _ Amount) error {
	Cried.Raise(ctx, bus.None{})
	return nil
}

func (r Rules) walk(h *Hero, ctx *lifecycle.Context, a Amount) error {
	h.At.X += a.N + r.Stride
	for _, pending := range h.Waiting {
		ctx.Reply(pending, Amount{h.At.X}, nil)
	}
	h.Waiting = nil
	r.withFuse(ctx, func(fuse *int64) {
		if *fuse == 1 {
			h.Score += 10
		}
		*fuse = max(*fuse-1, 0)
	})
	return nil
}

func (r Rules) arm(_ *Hero, ctx *lifecycle.Context, _ bus.None) error {
	r.withFuse(ctx, func(fuse *int64) { *fuse = 5 })
	return nil
}

func (r Rules) withFuse(ctx *lifecycle.Context, use func(*int64)) {
	trap, _ := lifecycle.RefTo[Trap](TrapID).Get(ctx)
	switch {
	case r.Global != nil:
		fuse := r.Global.Load()
		use(&fuse)
		r.Global.Store(fuse)
	case r.Unsaved:
		use(&trap.fuse)
	default:
		use(&trap.Fuse)
	}
}

func (r Rules) loot(_ *Hero, ctx *lifecycle.Context, a Amount) error {
	items := map[string]bool{}
	for i := range a.N {
		items[fmt.Sprint("item-", i)] = true
	}
	names := slices.Collect(maps.Keys(items))
	if !r.MapOrder {
		slices.Sort(names)
	}
	for _, name := range names {
		Found.Raise(ctx, Item{name})
	}
	return nil
}

func (r Rules) rest(h *Hero, ctx *lifecycle.Context, _ bus.None) error {
	if h.Rested = ctx.Date().UnixNano(); r.WallClock {
		h.Rested = time.Now().UnixNano()
	}
	return nil
}

func (h *Hero) grow(_ *lifecycle.Context, a Amount) error {
	h.Growth = math.Exp(float64(a.N) / 100)
	return nil
}

func (r Rules) ring(_ *Hero, ctx *lifecycle.Context, _ bus.None) error {
	if r.Chimes == nil {
		r.Chimes = []string{"a", "b", "c"}
	}
	for _, name := range r.Chimes {
		Chime.Raise(ctx, Item{name})
	}
	return nil
}

func (r Rules) fall(*Hero, *lifecycle.Context, bus.None) error {
	if r.Fatal {
		os.Exit(FatalStatus)
	}
	return nil
}

func (h *Hero) slow(ctx *lifecycle.Context, _ bus.None) error {
	h.Waiting = append(h.Waiting, ctx.Defer())
	return nil
}

func (h *Hero) look(ctx *lifecycle.Context, _ bus.None) (View, error) {
	troll, _ := lifecycle.RefTo[Troll](TrollID).Get(ctx)
	return View{h.At.X, troll.Health, ctx.Sender()}, nil
}
