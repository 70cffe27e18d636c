package colony

import "math/rand/v2"

// The kinds of ground. Nobody walks on water.
const (
	Water uint8 = iota + 1
	Sand
	Grass
	Forest
	Rock
)

// Tile is one square of the map.
type Tile struct{ Ground, Height, Ore uint8 }

// Point is the place of a tile.
type Point struct{ X, Y int }

// World is the map: Side × Side tiles, row by row.
type World struct {
	Side  int
	Tiles []Tile
}

// NewWorld returns rolling land with lakes, and ore in its hills and scattered elsewhere.
// It is the same at each call.
func NewWorld(side int) *World {
	const cell = 64 // tiles between two random heights
	r, across := rand.New(rand.NewPCG(1, 1)), side/cell+2
	peaks := make([]int, across*across)
	for i := range peaks {
		peaks[i] = 1 + r.IntN(20)
	}
	w := &World{Side: side, Tiles: make([]Tile, side*side)}
	for y := range side {
		for x := range side {
			corner, right, down := y/cell*across+x/cell, x%cell, y%cell
			top := peaks[corner]*(cell-right) + peaks[corner+1]*right
			bottom := peaks[corner+across]*(cell-right) + peaks[corner+across+1]*right
			height := uint8((top*(cell-down) + bottom*down) / (cell * cell))
			tile := Tile{Ground: Water + height/4%5, Height: height}
			if height > 8 {
				tile.Ore = 2
			}
			if r.IntN(15) == 0 {
				tile.Ore += uint8(1 + r.IntN(3))
			}
			*w.At(Point{x, y}) = tile
		}
	}
	return w
}

// At returns the tile at a place on the map.
func (w *World) At(p Point) *Tile { return &w.Tiles[p.Y*w.Side+p.X] }

func (w *World) walkable(p Point) bool {
	return p.X >= 0 && p.Y >= 0 && p.X < w.Side && p.Y < w.Side && w.At(p).Ground != Water
}
