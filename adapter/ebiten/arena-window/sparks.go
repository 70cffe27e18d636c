package main

import (
	"image/color"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/hajimehoshi/ebiten/v2"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/examples/arena/game"
)

const (
	burstTime = 450 * time.Millisecond
	maxBursts = 200
)

// sparks are effects. They follow from the game's events, and are no part of
// its state: nothing saves or replays them.
type sparks struct {
	mutex  sync.Mutex
	bursts []burst
}

type burst struct {
	at    game.Vec
	tint  color.RGBA
	began time.Time
}

// observe may run on any goroutine that steps the node.
func (s *sparks) observe(step *bus.Step) {
	for _, m := range step.Messages {
		switch m.Topic {
		case game.Killed.Topic():
			if killed, err := game.Killed.Payload(m); err == nil {
				s.add(killed.At, killed.Breed.Color())
			}
		case game.Bitten.Topic():
			if bitten, err := game.Bitten.Payload(m); err == nil {
				s.add(bitten.At, blood)
			}
		case game.Taken.Topic():
			if loot, err := game.Taken.Payload(m); err == nil {
				s.add(loot.At, loot.Kind.Color())
			}
		}
	}
}

func (s *sparks) add(at game.Vec, tint color.RGBA) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if len(s.bursts) < maxBursts {
		s.bursts = append(s.bursts, burst{at, tint, time.Now()})
	}
}

func (s *sparks) draw(screen *ebiten.Image) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	now := time.Now()
	s.bursts = slices.DeleteFunc(s.bursts, func(b burst) bool { return now.Sub(b.began) >= burstTime })
	for _, b := range s.bursts {
		age := float64(now.Sub(b.began)) / float64(burstTime)
		for i := range 12 {
			sin, cos := math.Sincos(b.at.X + 2.4*float64(i))
			at := b.at.Plus(game.Vec{X: cos, Y: sin}.Times(math.Sqrt(age) * float64(16+3*i)))
			box(screen, at.X-2, at.Y-2, 4, 4, fade(b.tint, 1-age))
		}
	}
}
