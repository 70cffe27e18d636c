package codec

import (
	"bytes"
	"cmp"
	"errors"
	"reflect"
	"slices"
	"sync"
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

// graph is the memory that one value leads to.
type graph struct {
	nodes []node // the root first
	index map[identity]int
	runs  []node // the items of slices, if pointers may lead into them
	links []link
	far   []int // the nodes in that list

	// Of the walk.
	inward   bool // runs are noted
	tracking bool // paths and links are noted
	repeated bool // a node was met twice, or far from the root
	from     int  // the node that it is in
	path     []byte
	depth    int
}

// identity tells values apart. A struct and its first field have the same address.
type identity struct {
	typ int // the plan's index
	at  place
}

// node is the root, a value that a pointer leads to, a map, or the items of a slice.
type node struct {
	plan  *Plan
	at    place   // of the value, or the map itself
	count uintptr // of values; 0 for a map
	hops  int
	via   *Plan // the type of the first pointer to it, or of the map

	// home is the path to the node, as one key after another. A run's starts at its node until that is placed.
	home          []byte
	placed, inner bool // it has a home; that is a field or item of another node
	uses          int
	links, runs   [2]int // its own part of the graph's
}

// link is a pointer or map in a node.
type link struct {
	path []byte // from that node
	to   int
}

var graphs = sync.Pool{New: func() any { return &graph{index: map[identity]int{}} }}

// tangled returns the graph of a value, with every home settled, or nil if the
// value can be stored as a tree.
func tangled(p *Plan, at place) (*graph, error) {
	if !p.mayShare() {
		return nil, nil
	}
	g := graphs.Get().(*graph)
	err := g.survey(p, at)
	simple := !g.repeated && !g.markInner()
	if len(g.nodes)+len(g.runs) <= 64 { // a large one would take long to clear
		g.reset()
		graphs.Put(g)
	}
	if simple || err != nil {
		return nil, err
	}
	return mapped(p, at)
}

// mapped returns the graph of any value, with every home settled.
func mapped(p *Plan, at place) (*graph, error) {
	g := &graph{index: map[identity]int{}, tracking: true}
	if err := g.survey(p, at); err != nil {
		return nil, err
	}
	g.markInner()
	return g, g.settle()
}

func (g *graph) reset() {
	clear(g.index)
	clear(g.nodes)
	clear(g.runs)
	*g = graph{index: g.index, nodes: g.nodes[:0], runs: g.runs[:0]}
}

// survey finds all nodes, nearest first. It does not recurse through pointers, since a chain may be long.
func (g *graph) survey(p *Plan, at place) error {
	g.inward = g.inward || g.tracking || p.shares().inward
	g.nodes, g.index[identity{p.index, at}] = append(g.nodes, node{plan: p, at: at, count: 1}), 0
	for ; g.from < len(g.nodes) && g.depth == 0; g.from++ {
		n, links, runs := g.nodes[g.from], len(g.links), len(g.runs)
		if n.count == 0 {
			g.walkPairs(n.plan, n.plan.mapAt(n.at))
		} else {
			g.walk(n.plan, n.at)
		}
		g.nodes[g.from].links, g.nodes[g.from].runs = [2]int{links, len(g.links)}, [2]int{runs, len(g.runs)}
	}
	if g.depth != 0 {
		return errTooDeep
	}
	return nil
}

func (g *graph) matters(p *Plan) bool { return p.is(linked) || g.inward && p.is(indirect) }

// walk notes what one value leads to. It leaves depth as it found it, unless that is past the limit.
func (g *graph) walk(p *Plan, at place) {
	if !g.matters(p) || p.isNil(at) {
		return
	}
	outer := len(g.path)
	switch p.form {
	case formPointer, formMap:
		g.reach(p, *as[place](at))
	case formInterface:
		if c, inside := p.held(at); c != nil {
			g.path = append(g.path, c.key...)
			g.walk(c.plan, inside)
		}
	case formStruct:
		for i := range p.fields {
			if f := &p.fields[i]; g.matters(f.plan) && !f.omitted(at.plus(f.offset)) {
				g.path = p.appendKey(g.path[:outer], i)
				g.walk(f.plan, at.plus(f.offset))
			}
		}
	case formSlice, formArray:
		g.walkItems(p, at)
	}
	g.path = g.path[:outer]
}

func (g *graph) walkItems(p *Plan, at place) {
	first, n := p.items(at)
	if g.inward && p.form == formSlice && n*p.elem.size > 0 {
		g.runs = append(g.runs, node{plan: p.elem, at: first, count: n, home: g.here()})
	}
	if g.depth++; g.matters(p.elem) {
		for i, outer := uintptr(0), len(g.path); i < n && g.depth <= 2*MaxDepth; i++ {
			g.path = appendHead(g.path[:outer], majorUint, uint64(i))
			g.walk(p.elem, first.plus(i*p.elem.size))
		}
	}
	if g.depth <= 2*MaxDepth {
		g.depth--
	}
}

func (g *graph) walkPairs(p *Plan, m reflect.Value) {
	if !g.matters(p.elem) {
		return
	}
	for key, value := range p.pairs(m) {
		if g.tracking {
			var e encoder // which reports any error when it comes to this key
			g.path = e.value(g.path[:0], p.key, key)
		}
		g.walk(p.elem, value)
	}
	g.path = g.path[:0]
}

func (g *graph) here() []byte {
	if !g.tracking {
		return nil
	}
	return bytes.Clone(g.path)
}

// behindIt returns the node that a pointer or map leads to. Values of no size all have one address, and so no identity.
func (p *Plan) behindIt(to place) (n node, ok bool) {
	if p.form == formMap {
		return node{plan: p, at: to, via: p}, true
	}
	return node{plan: p.elem, at: to, via: p, count: 1}, p.elem.size > 0
}

func (g *graph) reach(p *Plan, to place) {
	n, ok := p.behindIt(to)
	if !ok {
		return
	}
	i, again := g.index[identity{n.plan.index, to}]
	if n.hops = g.nodes[g.from].hops + 1; !again {
		i = len(g.nodes)
		g.nodes, g.index[identity{n.plan.index, to}] = append(g.nodes, n), i
	}
	g.nodes[i].uses++
	if g.repeated = g.repeated || again || n.hops > maxHops; g.tracking {
		g.links = append(g.links, link{g.here(), i})
	}
}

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
		if path, ok := n.plan.pathTo(path, offset%n.plan.size, targets[i].plan); ok && len(path) > 0 {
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
		for i := range p.fields {
			if f := &p.fields[i]; offset >= f.offset && offset-f.offset < f.plan.size {
				return f.plan.pathTo(p.appendKey(path, i), offset-f.offset, want)
			}
		}
	}
	return nil, false
}

var errNoHome = errors.New("leads to a value that can be reached only through one of its own fields or items: keep a pointer to the whole value too")

// settle gives each node its home, in an order that depends neither on addresses nor on the order of maps.
func (g *graph) settle() error {
	targets, hasFields := g.byAddress(), g.nodes[0].plan.pointee().form == formStruct && !g.nodes[0].plan.pointee().toArray
	g.nodes[0].placed = true
	for queue := []int{0}; len(queue) > 0; queue = queue[1:] {
		n := &g.nodes[queue[0]]
		g.settleInner(n, targets)
		links := g.links[n.links[0]:n.links[1]]
		slices.SortFunc(links, func(a, b link) int { return bytes.Compare(a.path, b.path) })
		for _, l := range links {
			to := &g.nodes[l.to]
			if to.placed || to.inner {
				continue
			}
			to.placed, to.hops, to.home = true, n.hops+1, slices.Concat(n.home, l.path)
			if queue = append(queue, l.to); to.hops > maxHops && hasFields {
				to.hops, to.home = 0, appendHead([]byte(farKey), majorUint, uint64(len(g.far)))
				g.far = append(g.far, l.to)
			}
		}
	}
	if slices.ContainsFunc(g.links, func(l link) bool { return !g.nodes[l.to].placed }) {
		return errNoHome
	}
	return nil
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
	slices.SortFunc(runs, func(a, b node) int { return bytes.Compare(a.home, b.home) })
	for i := range runs {
		in = &runs[i]
		in.placed, in.home = true, slices.Concat(n.home, in.home)
		in.eachInner(targets, true, place)
	}
}
