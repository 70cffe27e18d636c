package secret

import (
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/codec"
)

// place is what the builds of a game say of one part of a state or a payload.
// Beside a secret, whatever none of them expects is taken for a secret too: it
// may be one that was misspelled, or sent in the wrong form.
type place struct {
	nodes  []*node
	secret bool
	reach  Reach // of the search for copies, if it is not secret
}

// follow adds what a link of a node leads to.
func (p *place) follow(from *node, link int) {
	if link != 0 {
		p.add(from.tree[link-1])
	}
}

func (p *place) add(n *node) {
	if !slices.Contains(p.nodes, n) {
		p.nodes, p.secret = append(slices.Clip(p.nodes), n), p.secret || n.Secret
	}
}

// with returns a place that is both p and another.
func (p place) with(other place) place {
	for _, n := range other.nodes {
		p.add(n)
	}
	p.secret = p.secret || other.secret
	return p
}

func (p place) matters() bool { return p.secret || p.nodes != nil }

// inner returns a place inside p, of which nothing is known yet.
func (p place) inner() place { return place{secret: p.secret, reach: p.reach} }

// find returns the first of the nodes that has one of some kinds, or nil.
func (p place) find(kinds ...codec.Kind) *node {
	if i := slices.IndexFunc(p.nodes, func(n *node) bool { return slices.Contains(kinds, n.Kind) }); i >= 0 {
		return p.nodes[i]
	}
	return nil
}

func (p place) isList() bool { return p.find(codec.KindList, codec.KindArray, codec.KindTuple) != nil }

// opaque returns a node that has its own stand-in, or nil.
func (p place) opaque() *node {
	if i := slices.IndexFunc(p.nodes, func(n *node) bool { return n.Zero != nil }); i >= 0 {
		return p.nodes[i]
	}
	return nil
}

// largest returns the largest whole number that fits, if the place is a number's.
func (p place) largest() (most int, isNumber bool) {
	most = 1 << 24
	for _, n := range p.nodes {
		bits, _ := n.Kind.Integer()
		if isNumber = isNumber || bits > 0 || n.Kind.IsFloat(); bits > 0 && bits < 32 {
			most = min(most, 1<<(bits-1)-1)
		}
	}
	return most, isNumber
}

// item returns the place of a list's item.
func (p place) item(i int) place {
	in, expected := p.inner(), p.nodes == nil
	for _, n := range p.nodes {
		if n.Kind == codec.KindTuple && i < len(n.Fields) {
			in.follow(n, n.Fields[i].Node)
			expected = true
		} else if n.Kind == codec.KindList || n.Kind == codec.KindArray {
			in.follow(n, n.Elem)
			expected = true
		}
	}
	in.secret = in.secret || !expected
	return in
}

// member returns the places of a pair in a map. If the key names a field or a case, field is its present name.
func (p place) member(name string, anyCase bool) (key, value place, field string) {
	key, value = p.inner(), p.inner()
	expected := p.nodes == nil
	for _, n := range p.nodes {
		if n.Kind == codec.KindMap {
			key.follow(n, n.Key)
			value.follow(n, n.Elem)
			expected = true
		}
		if f := n.field(name, anyCase); f != nil {
			value.follow(n, f.Node)
			field, expected = f.Names[0], true
		}
	}
	value.secret = value.secret || !expected
	return key, value, field
}

var undashed = strings.NewReplacer("-", "", "_", "")

// field finds a field by any name that it has had, as a decoder would.
func (n *node) field(name string, anyCase bool) *field {
	i := slices.IndexFunc(n.Fields, func(f field) bool { return slices.Contains(f.Names, name) })
	if i < 0 && anyCase {
		alike := func(other string) bool { return strings.EqualFold(undashed.Replace(name), undashed.Replace(other)) }
		i = slices.IndexFunc(n.Fields, func(f field) bool { return slices.ContainsFunc(f.Names, alike) })
	}
	if i < 0 {
		return nil
	}
	return &n.Fields[i]
}
