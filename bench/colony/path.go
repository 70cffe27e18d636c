package colony

import (
	"container/heap"
	"slices"
)

// patience is how many tiles a search looks at before it gives up.
const patience = 400

// path returns the steps from one place to another by A*, or nil if it finds no way.
func (w *World) path(from, to Point) []Point {
	type visit struct {
		from Point
		cost int
	}
	seen, open := map[Point]visit{from: {}}, &frontier{{at: from}}
	for open.Len() > 0 && len(seen) < patience {
		at := heap.Pop(open).(candidate).at
		if at == to {
			var steps []Point
			for ; at != from; at = seen[at].from {
				steps = append(steps, at)
			}
			slices.Reverse(steps)
			return steps
		}
		cost := seen[at].cost + 1
		for _, next := range [...]Point{{at.X + 1, at.Y}, {at.X - 1, at.Y}, {at.X, at.Y + 1}, {at.X, at.Y - 1}} {
			if old, ok := seen[next]; w.walkable(next) && (!ok || cost < old.cost) {
				seen[next] = visit{at, cost}
				heap.Push(open, candidate{next, cost, max(next.X-to.X, to.X-next.X) + max(next.Y-to.Y, to.Y-next.Y)})
			}
		}
	}
	return nil
}

type candidate struct {
	at         Point
	cost, left int
}

// frontier is a heap, with the most promising candidate first.
type frontier []candidate

func (f frontier) Len() int      { return len(f) }
func (f frontier) Swap(i, j int) { f[i], f[j] = f[j], f[i] }
func (f *frontier) Push(c any)   { *f = append(*f, c.(candidate)) }

func (f frontier) Less(i, j int) bool {
	a, b := f[i].cost+f[i].left, f[j].cost+f[j].left
	return a < b || a == b && f[i].left < f[j].left
}

func (f *frontier) Pop() any {
	last := (*f)[len(*f)-1]
	*f = (*f)[:len(*f)-1]
	return last
}
