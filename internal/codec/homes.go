package codec

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"sort"

	"github.com/reprise/reprise/internal/order"
)

// A value that several pointers lead to is stored once, at its home. Each other
// pointer is stored as the path to that home. The same goes for a map.
//
// A value that is a field or an item of another has its home there. Any other
// has it at the pointer that is fewest pointers away from the root, and of those
// at the first. A home that would be more than maxHops away goes to a list beside
// the root's fields instead, so that a chain of any length nests only so deep.
const (
	maxHops = 16
	farName = "$far"
	farKey  = "\x64" + farName
)

// byAddress lists the nodes that pointers lead to.
func (g *graph) byAddress() (list []*node) {
	for i := 1; i < len(g.nodes); i++ {
		if g.nodes[i].count > 0 {
			list = append(list, &g.nodes[i])
		}
	}
	slices.SortFunc(list, func(a, b *node) int { return cmp.Compare(a.at.number(), b.at.number()) })
	return list
}

// markInner finds the nodes that are fields or items of others, and reports whether there is one.
func (g *graph) markInner() (found bool) {
	if !g.inward || len(g.nodes) == 1 {
		return false
	}
	targets := g.byAddress()
	mark := func(n *node, _ []byte) { n.inner, found = true, true }
	for i := range g.nodes {
		g.nodes[i].eachInner(targets, false, mark)
	}
	for i := range g.runs {
		g.runs[i].eachInner(targets, true, mark)
	}
	return found
}

// eachInner visits those of targets that lie in a node or run, with the path from there.
func (n *node) eachInner(targets []*node, isRun bool, visit func(*node, []byte)) {
	start := n.at.number()
	i, _ := slices.BinarySearchFunc(targets, start, func(t *node, start uintptr) int { return cmp.Compare(t.at.number(), start) })
	for ; i < len(targets) && targets[i].at.number() < start+n.count*n.plan.size; i++ {
		var path []byte
		offset := targets[i].at.number() - start
		if isRun {
			path = appendHead(nil, majorUint, uint64(offset/n.plan.size))
		}
		if path, ok := n.plan.pathTo(path, offset%n.plan.size, targets[i].plan); ok && targets[i] != n {
			visit(targets[i], path)
		}
	}
}

// pathTo appends the keys that lead to the saved part at an offset, if there is one of the wanted type.
func (p *Plan) pathTo(path []byte, offset uintptr, want *Plan) ([]byte, bool) {
	switch {
	case p.index == want.index:
		return path, offset == 0
	case p.form == formArray && p.size > 0:
		return p.elem.pathTo(appendHead(path, majorUint, uint64(offset/p.elem.size)), offset%p.elem.size, want)
	case p.form == formStruct:
		if at, ok := p.embedded(want); ok && at == offset { // it has the path of the struct that embeds it
			return path, true
		}
		for i := range p.fields {
			if f := &p.fields[i]; f.holds(offset) {
				return f.plan.pathTo(p.appendKey(path, i), offset-f.offset, want)
			}
		}
	}
	return nil, false
}

var errNotInStruct = errors.New("has a long chain of pointers, or a value that only its own fields lead to: keep all of it in a struct, which can store that")

// settler gives each node its home, in an order that depends neither on addresses nor on the order of maps.
type settler struct {
	*graph
	targets   []*node
	hasFields bool  // the root has, so there is a place for far values
	queue     []int // nodes whose links are yet to be followed
	inner     []int // the inner nodes that those links have led to
}

func (g *graph) settle() error {
	root := g.nodes[0].plan.pointee()
	s := settler{graph: g, targets: g.byAddress(), hasFields: root.form == formStruct && !root.toArray, queue: []int{0}}
	g.nodes[0].placed = true
	for len(s.queue)+len(s.inner) > 0 {
		if len(s.queue) == 0 {
			s.adopt(s.inner[0])
			s.inner = s.inner[1:]
			continue
		}
		n := &g.nodes[s.queue[0]]
		if s.queue = s.queue[1:]; !s.hasFields && (n.hops > MaxDepth || len(g.far) > 0) {
			return errNotInStruct
		}
		g.settleInner(n, s.targets)
		s.settleLinks(n)
	}
	if slices.ContainsFunc(g.links, func(l link) bool { return !g.nodes[l.to].placed }) {
		return errTooDeep // what is left is a slice that only its own items hold
	}
	return nil
}

func (g *graph) linksOf(n *node) []link {
	links := g.links[n.links[0]:n.links[1]]
	sort.Slice(links, func(i, j int) bool { return bytes.Compare(links[i].path, links[j].path) < 0 }) // less code than slices.SortFunc
	return links
}

func (s *settler) settleLinks(n *node) {
	for _, l := range s.linksOf(n) {
		switch to := &s.nodes[l.to]; {
		case to.placed:
		case to.inner:
			s.inner = append(s.inner, l.to)
		case n.hops >= maxHops && s.hasFields:
			s.placeFar(l.to)
		default:
			to.placed, to.hops, to.home = true, n.hops+1, slices.Concat(n.home, l.path)
			s.queue = append(s.queue, l.to)
		}
	}
}

func (s *settler) placeFar(i int) {
	n := &s.nodes[i]
	n.placed, n.hops, n.home = true, 0, appendHead([]byte(farKey), majorUint, uint64(len(s.far)))
	s.far, s.queue = append(s.far, i), append(s.queue, i)
}

// adopt finds a home for an inner node that has none, because the value that it lies in
// is reached only by way of it. That value goes among the far ones.
func (s *settler) adopt(inner int) {
	orphan := []*node{&s.nodes[inner]}
	if orphan[0].placed {
		return
	}
	seen := map[int]bool{inner: true}
	for queue := []int{inner}; len(queue) > 0; queue = queue[1:] {
		n, holds := &s.nodes[queue[0]], false
		found := func(*node, []byte) { holds = true }
		n.eachInner(orphan, false, found)
		for i := n.runs[0]; i < n.runs[1]; i++ {
			s.runs[i].eachInner(orphan, true, found)
		}
		if holds && !n.inner {
			s.placeFar(queue[0])
			return
		}
		for _, l := range s.linksOf(n) {
			if !seen[l.to] && !s.nodes[l.to].placed {
				seen[l.to], queue = true, append(queue, l.to)
			}
		}
	}
}

// settleInner gives a home to what lies in a node that has one, or in its slices.
func (g *graph) settleInner(n *node, targets []*node) {
	in := n
	place := func(inner *node, path []byte) {
		if !inner.placed {
			inner.placed, inner.home = true, slices.Concat(in.home, path)
		}
	}
	n.eachInner(targets, false, place)
	runs := g.runs[n.runs[0]:n.runs[1]]
	order.Stable(runs, func(a, b node) int { return bytes.Compare(a.home, b.home) })
	for i := range runs {
		in = &runs[i]
		in.placed, in.home = true, slices.Concat(n.home, in.home)
		in.eachInner(targets, true, place)
	}
}
