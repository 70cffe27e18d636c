package game

import (
	"math"
	"math/rand/v2"
)

// The size of both scenes. The origin is at the top left.
const (
	Width  = 960
	Height = 600
)

// Vec is a place or a direction.
//
// Some processors compute a*b + c with one rounding and others with two. Every
// product here is wrapped in float64(), which forces two, so that a log from one
// processor replays on another. Of package math only Sqrt is used: it is exact.
type Vec struct {
	X float64 `json:"x"`
	Y float64 `json:"y"`
}

// Plus returns v + w.
func (v Vec) Plus(w Vec) Vec { return Vec{v.X + w.X, v.Y + w.Y} }

// Minus returns v - w.
func (v Vec) Minus(w Vec) Vec { return Vec{v.X - w.X, v.Y - w.Y} }

// Times returns v scaled by k.
func (v Vec) Times(k float64) Vec { return Vec{float64(v.X * k), float64(v.Y * k)} }

// Length returns the length of v.
func (v Vec) Length() float64 { return math.Sqrt(float64(v.X*v.X) + float64(v.Y*v.Y)) }

// Distance returns how far w is from v.
func (v Vec) Distance(w Vec) float64 { return w.Minus(v).Length() }

// Resized returns v at the given length. A zero v stays zero.
func (v Vec) Resized(length float64) Vec {
	if now := v.Length(); now > 0 {
		return Vec{v.X / now, v.Y / now}.Times(length)
	}
	return Vec{}
}

// finite reports whether v has neither a NaN nor an infinity, which the game's owner can send.
func (v Vec) finite() bool { return v.Minus(v) == Vec{} }

// toward returns where a step of the given length from v to goal ends.
func (v Vec) toward(goal Vec, step float64) Vec {
	if v.Distance(goal) <= step {
		return goal
	}
	return v.Plus(goal.Minus(v).Resized(step))
}

// inBounds returns the nearest place within the walls.
func (v Vec) inBounds() Vec {
	const wall = 24
	return Vec{min(max(v.X, wall), Width-wall), min(max(v.Y, wall), Height-wall)}
}

// around returns a random place within the walls, at most spread from v on each axis.
func (v Vec) around(random *rand.Rand, spread float64) Vec {
	return v.Plus(Vec{random.Float64() - 0.5, random.Float64() - 0.5}.Times(2 * spread)).inBounds()
}
