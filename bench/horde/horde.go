// Package horde is the game that the benchmarks play: monsters that are told to move.
package horde

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// The game's messages.
var (
	// Move is addressed to a monster, which moves by X and Y and raises Moved with its new place.
	Move  = bus.NewCommand[Motion]("horde", "move")
	Moved = bus.NewEvent[Motion]("horde", "moved")
	// Sighted comes from outside, and the [Keeper] counts it.
	Sighted = bus.NewEvent[Motion]("horde", "sighted", bus.Open)
	// Sightings asks for that count.
	Sightings = bus.NewQuery[bus.None, int]("horde", "sightings")
)

// Motion is about 100 bytes of JSON.
type Motion struct {
	Entity  string  `json:"entity"`
	X       float64 `json:"x"`
	Y       float64 `json:"y"`
	Heading float64 `json:"heading"`
	Speed   float64 `json:"speed"`
	State   string  `json:"state"`
}

// Monster is about 200 bytes as JSON.
type Monster struct {
	Name, State          string
	X, Y, Heading, Speed float64
	Health, Mana         int
	Items                []string
	Target               state.SaveID
}

var (
	states = []string{"walking", "running", "fleeing", "hunting"}
	items  = []string{"sword", "shield", "potion", "torch", "rope", "key"}
)

func name(i int) string { return fmt.Sprint("monster-", i) }

// ID returns the SaveID of the monster with the number i.
func ID(i int) state.SaveID { return state.IDFor(name(i)) }

// Monsters returns the monsters with which a game of n begins.
func Monsters(n int) []Monster {
	r := rand.New(rand.NewPCG(1, 1))
	all := make([]Monster, n)
	for i := range all {
		all[i] = Monster{
			Name: name(i), State: pick(r, states), X: upTo(r, 1000), Y: upTo(r, 1000), Heading: upTo(r, 360), Speed: upTo(r, 10),
			Health: r.IntN(100), Mana: r.IntN(1000), Items: []string{pick(r, items), pick(r, items)}, Target: ID(r.IntN(n)),
		}
	}
	return all
}

// Apply moves the monster, and returns what it then reports.
func (m *Monster) Apply(by Motion) Motion {
	m.X, m.Y = round(math.Mod(m.X+by.X, 1000)), round(math.Mod(m.Y+by.Y, 1000))
	m.Heading, m.Speed, m.State = by.Heading, by.Speed, by.State
	return Motion{m.Name, m.X, m.Y, m.Heading, m.Speed, m.State}
}

func (m *Monster) move(ctx *lifecycle.Context, by Motion) error {
	Moved.Raise(ctx, m.Apply(by))
	return nil
}

// Order is a [Move] and the monster that it is for.
type Order struct {
	Monster int
	To      state.SaveID
	Motion
}

// Orders returns n orders for a game of that many monsters, the same at each call.
func Orders(n, monsters int) []Order {
	r := rand.New(rand.NewPCG(2, 2))
	all := make([]Order, n)
	for i := range all {
		m := r.IntN(monsters)
		all[i] = Order{m, ID(m), Motion{name(m), upTo(r, 1000), upTo(r, 1000), upTo(r, 360), upTo(r, 10), pick(r, states)}}
	}
	return all
}

// Keeper spawns the monsters of a new game, and counts sightings.
type Keeper struct{ Monsters, Sightings int }

// Start spawns the monsters.
func (k *Keeper) Start(ctx *lifecycle.Context) error {
	if ctx.Fresh() {
		for i, m := range Monsters(k.Monsters) {
			lifecycle.SpawnAs(ctx, ID(i), &m)
		}
	}
	return nil
}

func (k *Keeper) sighted(*lifecycle.Context, Motion) error {
	k.Sightings++
	return nil
}

func (k *Keeper) sightings(*lifecycle.Context, bus.None) (int, error) { return k.Sightings, nil }

// Game returns the game with that many monsters.
func Game(monsters int) *lifecycle.Game {
	return &lifecycle.Game{
		Name: "horde",
		Types: []lifecycle.Type{
			lifecycle.Define[Keeper]("keeper", lifecycle.On(Sighted, (*Keeper).sighted), lifecycle.Answer(Sightings, (*Keeper).sightings)),
			lifecycle.Define[Monster]("monster", lifecycle.Handle(Move, (*Monster).move), lifecycle.Raises(Moved)),
		},
		Setup: func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, state.IDFor("keeper"), &Keeper{Monsters: monsters})
			return nil
		},
	}
}

func pick(r *rand.Rand, from []string) string { return from[r.IntN(len(from))] }

func upTo(r *rand.Rand, limit float64) float64 { return round(r.Float64() * limit) }

func round(x float64) float64 { return math.Round(x*1000) / 1000 }
