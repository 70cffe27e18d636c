package codec

import "slices"

// sharing is what a type alone says about the memory in its values. Most
// types cannot share any, and their values are never surveyed.
type sharing struct {
	possible bool // one pointer or map may lead to what is also stored elsewhere in the value
	inward   bool // a pointer may lead to a field, to an item or to the root
}

func (p *Plan) mayShare() bool { return p.is(linked) && p.shares().possible }

func (p *Plan) shares() *sharing {
	if s := p.sharing.Load(); s != nil {
		return s
	}
	const several = 2
	var (
		count           = map[*Plan]int{} // of values of each type, in one of p's
		pointed, inline = map[*Plan]bool{}, map[*Plan]bool{p: true}
		embedded        = map[*Plan]bool{}
		add             func(p *Plan, n int)
	)
	add = func(p *Plan, n int) {
		if count[p] >= several {
			return
		}
		if count[p] += n; p.form == formWrapper {
			return
		}
		if p.form == formSlice || p.form == formArray || p.form == formMap {
			n = several
		}
		for _, e := range p.embeds {
			embedded[e.plan], inline[e.plan] = true, true
		}
		for part := range p.parts {
			pointed[part] = pointed[part] || p.form == formPointer && part.size > 0
			inline[part] = inline[part] || p.form == formStruct || p.form == formSlice || p.form == formArray
			add(part, n)
		}
	}
	add(p, 1)
	s, maps := new(sharing), map[[2]*Plan]int{} // a map can be held under several names for its type
	for part, n := range count {
		if part.form == formMap {
			maps[[2]*Plan{part.key, part.elem}] += n
		}
		s.possible = s.possible || pointed[part] && (n >= several || embedded[part]) || maps[[2]*Plan{part.key, part.elem}] >= several
		s.inward = s.inward || pointed[part] && inline[part]
	}
	p.sharing.Store(s)
	return s
}

// PointsIntoItself reports whether a value holds a pointer to itself or to one
// of its own fields. An assignment of such a value leaves those pointers behind.
func (p *Plan) PointsIntoItself(value any) bool {
	if !p.mayShare() || !p.shares().inward {
		return false
	}
	g, at := graph{}, p.target(value)
	_ = g.survey(p, at) // an endless value is reported when it is encoded
	return g.nodes[0].uses > 0 || slices.ContainsFunc(g.nodes[1:], func(n node) bool { return n.count > 0 && n.at.number()-at.number() < p.size })
}
