package codec

// Refill clears the transient fields in a value, as they are after decoding, and
// calls fill. Each that fill leaves zero then gets back what it had. Nothing
// moves, so pointers into the value stay good.
func (p *Plan) Refill(value any, fill func()) {
	c := clearer{seen: map[cleared]bool{}}
	c.clear(p, p.target(value))
	fill()
	for _, f := range c.fields {
		if field := f.plan.value(f.at); field.IsZero() {
			field.Set(f.plan.value(f.was))
		}
	}
}

// cleared is a value in memory. For a transient field, was is a copy from before.
type cleared struct {
	plan    *Plan
	at, was place
}

type clearer struct {
	fields []cleared
	seen   map[cleared]bool
}

func (c *clearer) clear(p *Plan, at place) {
	if !p.is(partlySaved) || p.isNil(at) || !c.first(cleared{plan: p, at: at}) {
		return
	}
	switch p.form {
	case formStruct:
		for _, m := range p.members {
			c.clearMember(m, at.plus(m.Offset))
		}
	case formInterface: // as with a map
		if held, inside := p.held(at); held != nil {
			c.clear(held.plan, held.plan.shallowCopy(slice{inside, 1, 1}).first)
		}
	case formPointer:
		c.clear(p.elem, *as[place](at))
	case formSlice, formArray:
		first, n := p.items(at)
		for i := range n {
			c.clear(p.elem, first.plus(i*p.elem.size))
		}
	case formMap: // its values cannot be changed in place, but what they lead to can
		if c.first(cleared{plan: p, was: *as[place](at)}) {
			for _, value := range p.pairs(p.value(at)) {
				c.clear(p.elem, p.elem.shallowCopy(slice{value, 1, 1}).first)
			}
		}
	}
}

// first reports whether a value is met for the first time.
func (c *clearer) first(value cleared) bool {
	again := c.seen[value]
	c.seen[value] = true
	return !again
}

func (c *clearer) clearMember(m member, at place) {
	p := m.plan
	if !m.transient() {
		c.clear(p, at)
		return
	}
	c.fields = append(c.fields, cleared{p, at, p.shallowCopy(slice{at, 1, 1}).first})
	p.value(at).SetZero()
}
