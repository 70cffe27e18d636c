package main

import "github.com/reprise/reprise/state"

// Item is something that a colonist carries.
type Item interface {
	// use is called at each stroke of work. It reports whether the item is used up.
	use(by *Colonist) (spent bool)
}

// itemCases names the kinds of item. Saves hold these names, so the Go types can be renamed.
var itemCases = state.CasesOf(map[string]Item{"pick": &Pick{}, "bread": Bread{}, "gems": Gems{}})

// Pick makes digging quicker, until it breaks.
type Pick struct{ Strokes int }

func (p *Pick) use(by *Colonist) bool {
	by.Job.Left -= 2
	p.Strokes--
	return p.Strokes <= 0
}

// Bread is eaten by a hungry colonist.
type Bread struct{ Filling float64 }

func (b Bread) use(by *Colonist) bool {
	if by.Hunger < b.Filling {
		return false
	}
	by.Hunger -= b.Filling
	return true
}

// Gems are what the digging is for.
type Gems struct{ Count uint8 }

func (Gems) use(*Colonist) bool { return false }
