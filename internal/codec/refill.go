package codec

// Refill clears the transient fields in a value, as they are after decoding, and
// calls fill. Each that fill leaves zero then gets back what it had. Nothing
// moves, so pointers into the value stay good.
func (p *Plan) Refill(value any, fill func()) {
	var g graph
	if g.survey(p, p.target(value)) != nil { // an endless value is reported when it is encoded
		g.nodes = nil
	}
	var c clearer
	for _, n := range g.nodes {
		if n.count > 0 {
			c.clear(n.plan, n.at)
			continue
		}
		for _, value := range n.plan.pairs(n.plan.mapAt(n.at)) {
			c.clearCopy(n.plan.elem, value)
		}
	}
	fill()
	for _, f := range c.fields {
		if field := f.plan.value(f.at); field.IsZero() {
			field.Set(f.plan.value(f.was))
		}
	}
}

// cleared is a transient field, with a copy from before.
type cleared struct {
	visit
	was place
}

type clearer struct{ fields []cleared }

// clear goes as far as the next pointer or map, behind which is another node of the graph.
func (c *clearer) clear(p *Plan, at place) {
	if !p.is(partlySaved) || p.isNil(at) {
		return
	}
	switch p.form {
	case formStruct:
		for _, m := range p.members {
			switch field := at.plus(m.Offset); {
			case !m.transient():
				c.clear(m.plan, field)
			case !m.plan.value(field).IsZero():
				c.fields = append(c.fields, cleared{visit{m.plan, field}, m.plan.shallowCopy(slice{field, 1, 1}).first})
				m.plan.value(field).SetZero()
			}
		}
	case formInterface:
		if held, inside := p.held(at); held != nil {
			c.clearCopy(held.plan, inside)
		}
	case formSlice, formArray:
		first, n := p.items(at)
		for i := range n {
			c.clear(p.elem, first.plus(i*p.elem.size))
		}
	}
}

// clearCopy is for a value in a map or an interface. It cannot be changed in place, but its slices can.
func (c *clearer) clearCopy(p *Plan, at place) {
	if p.is(partlySaved) {
		c.clear(p, p.shallowCopy(slice{at, 1, 1}).first)
	}
}
