package colony

import (
	"fmt"
	"math/rand/v2"
	"time"
)

const (
	reach     = 15  // how far away, in tiles, a colonist looks for work
	stepTicks = 16  // to cross a tile
	workTicks = 940 // for a job, on average
	bagSize   = 6
)

// Item is something that a colonist carries.
type Item interface{ Weight() int }

// Tool is an item that is held by pointer.
type Tool struct {
	Name       string
	Durability int
}

// Food is an item.
type Food struct{ Portions int }

// Ore is the item that mining gives.
type Ore struct{ Grade int }

// Weight implements [Item].
func (*Tool) Weight() int { return 5 }

// Weight implements [Item].
func (f Food) Weight() int { return f.Portions }

// Weight implements [Item].
func (Ore) Weight() int { return 10 }

// Colonist walks to a tile nearby, works there, and looks for the next.
type Colonist struct {
	Name   string
	At     Point
	Path   []Point
	Wait   int // ticks until the next step, or until the job is done
	Hunger float64
	Skills map[string]int
	Items  []Item
}

// Report is what a colonist tells the colony.
type Report struct {
	Who  string `json:"who"`
	X    int    `json:"x"`
	Y    int    `json:"y"`
	Work string `json:"work,omitempty"` // empty on arrival
}

// Settlers returns the colonists with which a game on that map begins.
func Settlers(w *World) []*Colonist {
	r := rand.New(rand.NewPCG(2, 2))
	all := make([]*Colonist, Colonists)
	for i := range all {
		c := &Colonist{
			Name: fmt.Sprint("colonist-", i), At: Point{-1, -1}, Wait: 1 + r.IntN(workTicks+reach*stepTicks), Hunger: r.Float64(),
			Skills: map[string]int{"mining": r.IntN(10), "farming": r.IntN(10), "cooking": r.IntN(10)},
			Items:  []Item{&Tool{"pick", 100}, Food{1 + r.IntN(5)}},
		}
		for !w.walkable(c.At) {
			c.At = Point{r.IntN(w.Side), r.IntN(w.Side)}
		}
		all[i] = c
	}
	return all
}

// live is one tick of a colonist's life. It returns what there is to report, if anything.
func (c *Colonist) live(w *World, r *rand.Rand, dt time.Duration) (Report, bool) {
	c.Hunger += float64(dt.Seconds() * 0.002)
	if c.Wait--; c.Wait > 0 {
		return Report{}, false
	}
	if len(c.Path) == 0 {
		report := Report{c.Name, c.At.X, c.At.Y, c.work(w.At(c.At))}
		c.Wait = stepTicks
		if goal := (Point{c.At.X + r.IntN(2*reach+1) - reach, c.At.Y + r.IntN(2*reach+1) - reach}); w.walkable(goal) {
			c.Path = w.path(c.At, goal)
		}
		return report, true
	}
	if c.At, c.Path, c.Wait = c.Path[0], c.Path[1:], stepTicks; len(c.Path) > 0 {
		return Report{}, false
	}
	c.Wait = workTicks/2 + r.IntN(workTicks)
	return Report{Who: c.Name, X: c.At.X, Y: c.At.Y}, true
}

// work finishes a job on a tile, and returns the skill that it took.
func (c *Colonist) work(tile *Tile) (skill string) {
	switch {
	case c.Hunger > 1:
		c.Hunger, skill = c.Hunger-1, "cooking"
	case tile.Ore > 0:
		tile.Ore--
		skill = "mining"
		if c.Items = append(c.Items, Ore{int(tile.Height)}); len(c.Items) > bagSize {
			c.Items = c.Items[:2]
		}
	default:
		skill = "farming"
	}
	c.Skills[skill]++
	return skill
}
