package game

import (
	"time"

	"github.com/reprise/reprise/lifecycle"
)

// Breed is a kind of monster.
type Breed string

// The breeds.
const (
	Rat  Breed = "rat"
	Wolf Breed = "wolf"
	Ogre Breed = "ogre"
)

var allBreeds = []Breed{Rat, Wolf, Ogre}

var breeds = map[Breed]struct {
	health, bite         int
	radius, speed, sight float64
}{
	Rat:  {health: 10, bite: 4, radius: 8, speed: 75, sight: 110},
	Wolf: {health: 25, bite: 9, radius: 12, speed: 115, sight: 160},
	Ogre: {health: 60, bite: 20, radius: 19, speed: 50, sight: 200},
}

// Radius returns the size of the breed's monsters.
func (b Breed) Radius() float64 { return breeds[b].radius }

// Health returns the health that the breed's monsters start with.
func (b Breed) Health() int { return breeds[b].health }

const (
	roamSpread = 180 // how far an idle monster goes next
	restTicks  = 70  // after a bite, in which the monster backs off
)

// Monster roams until it sees the hero. It looks at no other monster, so the
// cost of a tick grows only as fast as their number.
type Monster struct {
	Breed  Breed
	At     Vec
	Goal   Vec
	Health int
	Rest   int // ticks until it hunts again
}

var monsterType = lifecycle.Define[Monster]("monster", lifecycle.After("hero"))

// Tick moves the monster, and bites.
func (m *Monster) Tick(ctx *lifecycle.Context, dt time.Duration) error {
	breed := breeds[m.Breed]
	hero, ok := TheHero.Get(ctx)
	if !ok {
		return nil
	}
	switch distance := m.At.Distance(hero.At); {
	case m.Rest > 0:
		m.Rest--
	case distance <= breed.radius+HeroRadius:
		hero.suffer(ctx, m)
		m.Rest, m.Goal = restTicks, m.At.around(ctx.Rand(), roamSpread)
	case distance <= breed.sight:
		m.Goal = hero.At
	}
	if m.At = m.At.toward(m.Goal, float64(breed.speed*dt.Seconds())); m.At == m.Goal {
		m.Goal = m.At.around(ctx.Rand(), roamSpread)
	}
	return nil
}
