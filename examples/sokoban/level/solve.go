package level

import "slices"

// maxSearch bounds Solve's time and memory: it gives up after about this many
// bytes of positions.
const maxSearch = 64 << 20

// positionCost is what a position takes besides its boxes.
const positionCost = 96

// Solve returns a shortest solution from the position in rows, as the letters
// l, u, r and d, one a move. A solved board gives "" and true. It returns false
// if the rows are not a level, if there is no solution, or if there are too
// many positions to try (over half a million in a small room).
func Solve(rows []string) (moves string, ok bool) {
	if check(rows) != nil {
		return "", false
	}
	g, start := newGrid(rows)
	type visit struct {
		position
		parent int
		move   byte
	}
	visits := []visit{{position: start}}
	seen := map[position]bool{start: true}
	limit := maxSearch / (positionCost + len(start.boxes))
	for i := 0; i < len(visits) && len(visits) < limit; i++ {
		if visits[i].boxes == g.goals {
			var path []byte
			for ; i > 0; i = visits[i].parent {
				path = append(path, visits[i].move)
			}
			slices.Reverse(path)
			return string(path), true
		}
		for d := range directions {
			if next, ok := g.move(visits[i].position, d); ok && !seen[next] {
				seen[next] = true
				visits = append(visits, visit{next, i, "lurd"[d]})
			}
		}
	}
	return "", false
}

// cellSet has a bit for each cell of a room. It is a string so that it can be a map's key.
type cellSet string

func (s cellSet) has(cell int) bool { return s[cell/8]&(1<<(cell%8)) != 0 }

func (s cellSet) toggle(cells ...int) cellSet {
	bits := []byte(s)
	for _, cell := range cells {
		bits[cell/8] ^= 1 << (cell % 8)
	}
	return cellSet(bits)
}

type position struct {
	player int
	boxes  cellSet
}

const wall = -1

// grid is the part of a level that never moves.
type grid struct {
	next  [][4]int // each cell's neighbour in each direction, or wall
	goals cellSet
	live  []bool // a box here could still be pushed to a goal
}

func newGrid(rows []string) (*grid, position) {
	inside, _ := room(rows, find(rows, "@+")[0])
	cellsOf := func(kinds string) (cells []int) {
		for _, p := range find(rows, kinds) {
			if cell, ok := inside[p]; ok {
				cells = append(cells, cell)
			}
		}
		return cells
	}
	none := cellSet(make([]byte, len(inside)/8+1))
	goals := cellsOf(".*+")
	g := &grid{next: make([][4]int, len(inside)), goals: none.toggle(goals...), live: make([]bool, len(inside))}
	for p, cell := range inside {
		for d, step := range directions {
			g.next[cell][d] = wall
			if neighbour, ok := inside[p.plus(step)]; ok {
				g.next[cell][d] = neighbour
			}
		}
	}
	// A cell is live if a box can be pulled to it from a goal.
	for queue := goals; len(queue) > 0; queue = queue[1:] {
		if cell := queue[0]; !g.live[cell] {
			g.live[cell] = true
			for d, to := range g.next[cell] {
				if to != wall && g.next[to][d] != wall {
					queue = append(queue, to)
				}
			}
		}
	}
	return g, position{player: 0, boxes: none.toggle(cellsOf("$*")...)}
}

// move returns the position after a move, unless it is blocked or strands a box.
func (g *grid) move(from position, d int) (position, bool) {
	to := g.next[from.player][d]
	if to == wall {
		return from, false
	}
	if !from.boxes.has(to) {
		return position{to, from.boxes}, true
	}
	beyond := g.next[to][d]
	if beyond == wall || from.boxes.has(beyond) || !g.live[beyond] {
		return from, false
	}
	return position{to, from.boxes.toggle(to, beyond)}, true
}
