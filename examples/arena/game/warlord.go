package game

import (
	"math/rand/v2"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// Tactic is a way to use a breed.
type Tactic string

// The tactics.
const (
	Rush     Tactic = "rush"     // straight at the hero
	Surround Tactic = "surround" // all around the hero
	Ambush   Tactic = "ambush"   // at the loot that the hero wants, or else at the gate
)

var allTactics = []Tactic{Rush, Surround, Ambush}

const (
	planEvery = 400 * time.Millisecond

	// Merit starts in the middle of its range, and never rules a tactic out.
	maxMerit   = 100
	biteReward = 8
	lossCost   = 1
)

var plan = bus.NewEvent[bus.None]("warlord", "plan")

// Warlord is the monsters' AI. It tries tactics at random, and comes to favour
// those that draw blood and cost few monsters. It lives in the guest "ai", and
// knows the game only through messages.
type Warlord struct {
	Merit  map[Tactic]int   `json:"merit"`
	Using  map[Breed]Tactic `json:"using"`
	Orders int              `json:"orders"`
}

var warlordGuest = &lifecycle.Game{
	Name:    "ai",
	Version: "1.1.0",
	Types: []lifecycle.Type{lifecycle.Define[Warlord]("warlord",
		lifecycle.On(plan, (*Warlord).plan),
		lifecycle.OnAnswer(Look, (*Warlord).order),
		lifecycle.On(Bitten, (*Warlord).bitten),
		lifecycle.On(Killed, (*Warlord).killed),
		lifecycle.Answer(Recall, (*Warlord).recall),
	)},
	Setup: func(ctx *lifecycle.Context) error {
		w := &Warlord{Merit: map[Tactic]int{}, Using: map[Breed]Tactic{}}
		for _, tactic := range allTactics {
			w.Merit[tactic] = maxMerit / 2
		}
		lifecycle.Register(ctx, state.IDFor("arena/warlord"), w)
		return nil
	},
}

// Start sets the warlord thinking. A load brings the timer back.
func (*Warlord) Start(ctx *lifecycle.Context) error {
	if ctx.Fresh() {
		lifecycle.Schedule(ctx, plan, bus.None{}, lifecycle.Timer{Every: planEvery})
	}
	return nil
}

// plan asks the host what the hero sees. The answer arrives at order.
func (*Warlord) plan(ctx *lifecycle.Context, _ bus.None) error {
	Look.Request(ctx, bus.None{})
	return nil
}

func (w *Warlord) order(ctx *lifecycle.Context, sight Sight, err error) error {
	if err != nil || sight.Monsters == 0 {
		return err
	}
	breed, tactic := allBreeds[w.Orders%len(allBreeds)], w.choose(ctx.Rand())
	w.Using[breed] = tactic
	w.Orders++
	order := Order{Breed: breed, To: sight.At, Spread: 30}
	switch {
	case tactic == Surround:
		order.Spread = 260
	case tactic == Ambush && sight.Item != nil:
		order.To, order.Spread = *sight.Item, 80
	case tactic == Ambush:
		order.To, order.Spread = sight.Gate, 120
	}
	Rally.Send(ctx, order)
	return nil
}

// choose draws a tactic, with odds in proportion to merit.
func (w *Warlord) choose(random *rand.Rand) Tactic {
	total := 0
	for _, tactic := range allTactics {
		total += w.Merit[tactic]
	}
	roll := random.IntN(total)
	for _, tactic := range allTactics {
		if roll -= w.Merit[tactic]; roll < 0 {
			return tactic
		}
	}
	return Rush
}

func (w *Warlord) bitten(_ *lifecycle.Context, e Encounter) error {
	w.learn(e.Breed, biteReward)
	return nil
}

func (w *Warlord) killed(_ *lifecycle.Context, e Encounter) error {
	w.learn(e.Breed, -lossCost)
	return nil
}

func (w *Warlord) learn(breed Breed, change int) {
	if tactic, led := w.Using[breed]; led {
		w.Merit[tactic] = min(max(w.Merit[tactic]+change, 1), maxMerit)
	}
}

func (w *Warlord) recall(*lifecycle.Context, bus.None) (Warlord, error) { return *w, nil }
