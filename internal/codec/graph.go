package codec

import (
	"bytes"
	"reflect"
	"sync"
)

// graph is the memory that one value leads to.
type graph struct {
	nodes []node           // the root first
	index map[identity]int // of the nodes, once there are too many to search
	runs  []node           // the items of slices, if pointers may lead into them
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
	typ int // the plan's index, or 0 for a map
	at  place
}

func (n *node) identity() identity {
	if n.count == 0 {
		return identity{0, n.at}
	}
	return identity{n.plan.index, n.at}
}

// fewNodes is how many are quicker to search than to index.
const fewNodes = 16

func (g *graph) find(id identity) (i int, found bool) {
	if g.index != nil {
		i, found = g.index[id]
		return i, found
	}
	for i := range g.nodes {
		if g.nodes[i].at == id.at && g.nodes[i].identity() == id {
			return i, true
		}
	}
	return 0, false
}

func (g *graph) add(n *node) int {
	if g.nodes = append(g.nodes, *n); g.index == nil && len(g.nodes) > fewNodes {
		g.index = map[identity]int{}
	}
	for i := len(g.index); g.index != nil && i < len(g.nodes); i++ {
		g.index[g.nodes[i].identity()] = i
	}
	return len(g.nodes) - 1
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

var graphs = sync.Pool{New: func() any { return new(graph) }}

// isTree reports whether a value shares no memory, and has no long chain of pointers.
func (p *Plan) isTree(at place) bool {
	if !p.mayShare() {
		return true
	}
	g := graphs.Get().(*graph)
	defer graphs.Put(g)
	tree := g.survey(p, at) == nil && !g.repeated && !g.markInner()
	clear(g.nodes)
	clear(g.runs)
	*g = graph{nodes: g.nodes[:0], runs: g.runs[:0], path: g.path[:0]}
	return tree
}

// mapped returns the graph of any value, with every home settled.
func mapped(p *Plan, at place) (*graph, error) {
	g := &graph{tracking: true}
	if err := g.survey(p, at); err != nil {
		return nil, err
	}
	g.markInner()
	return g, g.settle()
}

// survey finds all nodes, nearest first. It does not recurse through pointers, since a chain may be long.
func (g *graph) survey(p *Plan, at place) error {
	g.inward = g.inward || g.tracking || p.shares().inward
	g.add(&node{plan: p, at: at, count: 1})
	for ; g.from < len(g.nodes) && g.depth == 0; g.from++ {
		n, links, runs := &g.nodes[g.from], len(g.links), len(g.runs)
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
	i, again := g.find(n.identity())
	if n.hops = g.nodes[g.from].hops + 1; !again {
		i = g.add(&n)
	}
	g.nodes[i].uses++
	if g.repeated = g.repeated || again || n.hops > maxHops; g.tracking {
		g.links = append(g.links, link{g.here(), i})
	}
}
