package main

import (
	"fmt"
	"slices"

	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// Ground is what a tile is made of. It spells itself as text, so saves survive a change to these numbers.
type Ground uint8

// Colonists walk on grass and floor, and dig rock into floor.
const (
	Rock Ground = iota
	Grass
	Floor
	Water
)

var groundNames = []string{"rock", "grass", "floor", "water"}

// MarshalText implements [encoding.TextMarshaler].
func (g Ground) MarshalText() ([]byte, error) { return []byte(groundNames[g]), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (g *Ground) UnmarshalText(name []byte) error {
	i := slices.Index(groundNames, string(name))
	if i < 0 {
		return fmt.Errorf("there is no ground %q: the kinds are %v", name, groundNames)
	}
	*g = Ground(i)
	return nil
}

// Tile is one square of the map.
type Tile struct {
	Ground Ground
	Gems   uint8
}

// Point is the place of a tile.
type Point struct {
	X int `json:"x" reprise:"required"`
	Y int `json:"y" reprise:"required"`
}

func (p Point) neighbours() [4]Point {
	return [4]Point{{p.X + 1, p.Y}, {p.X - 1, p.Y}, {p.X, p.Y + 1}, {p.X, p.Y - 1}}
}

// Land is the map. One plain slice is all that a million tiles need.
type Land struct {
	Side  int
	Tiles []Tile // row by row

	// routes is the path cache. It is not saved, so it must not affect play: see [Land.routeTo].
	routes map[Point]route `reprise:"transient"`
}

var (
	landType = lifecycle.Define[Land]("land")
	theLand  = lifecycle.RefTo[Land](state.IDFor("land"))
)

// Start makes the map of a new game: rock with pools in it, and a meadow around the camp.
func (l *Land) Start(ctx *lifecycle.Context) error {
	if !ctx.Fresh() {
		return nil
	}
	l.Tiles = make([]Tile, l.Side*l.Side)
	for i := range l.Tiles {
		x, y := i%l.Side-l.camp().X, i/l.Side-l.camp().Y
		switch chance := ctx.Rand().IntN(100); {
		case x*x+y*y < 20:
			l.Tiles[i].Ground = Grass
		case chance < 4:
			l.Tiles[i].Ground = Water
		case chance < 12:
			l.Tiles[i].Gems = uint8(1 + chance%3)
		}
	}
	return nil
}

func (l *Land) camp() Point { return Point{l.Side / 2, l.Side / 2} }

// at returns a tile. Beyond the map there is only water.
func (l *Land) at(p Point) Tile {
	if p.X < 0 || p.Y < 0 || p.X >= l.Side || p.Y >= l.Side {
		return Tile{Ground: Water}
	}
	return l.Tiles[p.Y*l.Side+p.X]
}

func (l *Land) open(p Point) bool { return l.at(p).Ground == Grass || l.at(p).Ground == Floor }

// dig turns a tile into floor, and returns the gems that it held.
func (l *Land) dig(p Point) (gems uint8) {
	gems, l.Tiles[p.Y*l.Side+p.X] = l.at(p).Gems, Tile{Ground: Floor}
	l.Rebuild() // there may be shorter ways now
	return gems
}
