package codec

import (
	"cmp"
	"iter"
	"slices"
)

// Holder is one of two values that share memory.
type Holder struct {
	Index int    // among the values that were searched
	Field string // the path to the memory
}

// stretch is memory that one of several values leads to.
type stretch struct {
	from, to uintptr
	owner    int
	linked   bool // a pointer or map leads to it, and not a slice
}

// FindShared looks for a saved pointer or map of one value that leads into another
// value, or to what that leads to. Each is saved by itself, so a load would part them.
// It returns the first two such values, with the shortest path.
func FindShared(values iter.Seq2[*Plan, any]) (pair [2]Holder, found bool) {
	var roots []visit
	var all []stretch
	for p, value := range values {
		g := graph{inward: true}
		_ = g.survey(p, p.target(value)) // an endless value is reported when it is encoded
		for _, n := range append(g.nodes, g.runs...) {
			if n.plan.size > 0 {
				all = append(all, stretch{n.at.number(), n.end(), len(roots), n.via != nil})
			}
		}
		roots = append(roots, visit{p, p.target(value)})
	}
	owners, addresses := firstOverlap(all)
	if addresses == nil {
		return pair, false
	}
	first, second := roots[owners[0]].paths(), roots[owners[1]].paths()
	for _, address := range addresses[:min(len(addresses), maxCompared)] {
		other := [2]Holder{{owners[0], first(address)}, {owners[1], second(address)}}
		if !found || cmp.Or(len(other[1].Field)-len(pair[1].Field), cmp.Compare(other[1].Field, pair[1].Field)) < 0 {
			pair, found = other, true
		}
	}
	return pair, true
}

// These keep the search linear where thousands of values share much.
const (
	maxOpen     = 8
	maxCompared = 100
)

// firstOverlap returns the lowest two owners that share memory, and where they do.
func firstOverlap(all []stretch) (owners [2]int, addresses []uintptr) {
	slices.SortFunc(all, func(a, b stretch) int { return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(a.owner, b.owner)) })
	var open []stretch // those that reach as far as the one in hand
	for _, s := range all {
		open = slices.DeleteFunc(open, func(o stretch) bool {
			return o.to <= s.from || o.to <= s.to && o.owner == s.owner && o.linked == s.linked
		})
		alike := 0
		for _, o := range open {
			if o.linked == s.linked {
				alike++
			}
			if o.owner == s.owner || !o.linked && !s.linked {
				continue
			}
			these := [2]int{min(o.owner, s.owner), max(o.owner, s.owner)}
			if addresses == nil || slices.Compare(these[:], owners[:]) < 0 {
				owners, addresses = these, nil
			}
			if these == owners {
				addresses = append(addresses, s.from)
			}
		}
		if alike < maxOpen {
			open = append(open, s)
		}
	}
	return owners, addresses
}

func (n *node) end() uintptr { return n.at.number() + max(n.count*n.plan.size, 1) }

// paths returns a function that gives the path to the smallest part of a value that covers an address.
func (v visit) paths() func(address uintptr) string {
	var parts []node
	if g, err := mapped(v.plan, v.at); err == nil {
		parts = slices.Concat(g.nodes, g.runs)
	}
	return func(address uintptr) string {
		var home []byte
		smallest := ^uintptr(0)
		for i := range parts {
			if n := &parts[i]; n.placed && n.at.number() <= address && address < n.end() && n.end()-n.at.number() < smallest {
				home, smallest = n.home, n.end()-n.at.number()
			}
		}
		return showPath(home)
	}
}
