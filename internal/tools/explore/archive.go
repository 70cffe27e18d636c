package explore

import "math/rand/v2"

// What the parts of an archive take in memory, in bytes.
const (
	cellSize = 104 // with its entries in the map and in its group
	pathSize = 48  // one move
	sentSize = 208 // an input, without its payload
)

// spot is a state that can be returned to: by a checkpoint, and the moves of a path since.
type spot struct {
	base *checkpoint
	path *path
}

// cell is the best spot that is known to have one mark.
type cell struct {
	spot
	mark
	// untried has a bit for each of the inputs that the game offers there and that has
	// not been tried. It is [unlimited] if they cannot be counted.
	untried uint64
	met     uint32 // in so many episodes since it was new
}

const unlimited = 1<<64 - 1

// archive has the states that are worth returning to. Only one goroutine changes it, while no other reads it.
type archive struct {
	cells  []cell
	byKey  map[uint64]int32
	groups [][]int32 // the cells whose marks are about the same thing, oldest first, but for some that are used up
	group  map[uint64]int

	states int // ever added
	bytes  int // at most
	stamp  int32
}

func newArchive() *archive { return &archive{byKey: map[uint64]int32{}, group: map[uint64]int{}} }

func (a *archive) find(m mark) *cell {
	if i, ok := a.byKey[m.key()]; ok {
		return &a.cells[i]
	}
	return nil
}

// add takes in what an episode has seen of a mark.
func (a *archive) add(seen cell) {
	c := a.find(seen.mark)
	if c == nil {
		a.states++
		c = a.insert(seen)
	}
	if c.untried &= seen.untried; c.untried == 0 {
		c.spot = spot{}
	} else if seen.base != nil && seen.path.len() < c.path.len() {
		c.spot = seen.spot
	}
}

func (a *archive) insert(c cell) *cell {
	i := int32(len(a.cells))
	a.cells, a.byKey[c.key()], a.bytes = append(a.cells, c), i, a.bytes+cellSize
	if c.untried != 0 {
		g, ok := a.group[c.about]
		if !ok {
			g, a.group[c.about], a.groups = len(a.groups), len(a.groups), append(a.groups, nil)
		}
		a.groups[g] = append(a.groups[g], i)
	}
	return &a.cells[i]
}

// choose returns a spot to play on from, or false if every input has been tried everywhere.
// It draws so many cells, and takes the one whose mark play has met least.
func (a *archive) choose(random *rand.Rand, draws int) (spot, bool) {
	rarest := a.draw(random)
	if rarest == nil {
		return spot{}, false
	}
	for range draws - 1 {
		if c := a.draw(random); c != nil && c.met < rarest.met {
			rarest = c
		}
	}
	return rarest.spot, true
}

// draw takes the group first, so a field with few values counts as much as one with many.
func (a *archive) draw(random *rand.Rand) *cell {
	if len(a.groups) == 0 {
		return nil
	}
	for members := &a.groups[random.IntN(len(a.groups))]; len(*members) > 0; {
		n := len(*members)
		i := random.IntN(n)
		if a.cells[(*members)[i]].untried == unlimited { // the newer of two, which drives a number on to its limits
			i = max(i, random.IntN(n))
		}
		if c := &a.cells[(*members)[i]]; c.untried != 0 {
			return c
		}
		(*members)[i], *members = (*members)[n-1], (*members)[:n-1]
	}
	return nil
}

// fit forgets every other cell, as often as it takes to leave room within a limit.
func (a *archive) fit(limit int) {
	if a.bytes <= limit {
		return
	}
	for a.weigh(); a.bytes > limit*3/4 && len(a.cells) > 1; a.weigh() {
		old := *a
		*a = *newArchive()
		a.states, a.stamp = old.states, old.stamp
		for i := len(old.cells) % 2; i < len(old.cells); i += 2 {
			a.insert(old.cells[i])
		}
	}
}

// weigh counts the bytes that the cells still lead to. The stamp tells what has been counted.
func (a *archive) weigh() {
	a.stamp++
	a.bytes = len(a.cells) * cellSize
	for i := range a.cells {
		c := &a.cells[i]
		if c.base != nil && c.base.stamp != a.stamp {
			c.base.stamp, a.bytes = a.stamp, a.bytes+c.base.size
		}
		for p := c.path; p != nil && p.stamp != a.stamp; p = p.before {
			p.stamp, a.bytes = a.stamp, a.bytes+int(p.size)
		}
	}
}
