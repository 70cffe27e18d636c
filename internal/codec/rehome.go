package codec

// A shared value is stored once, at its home, and other pointers to it as the path there.
// That path may lead through a field that has since been renamed, or removed.

// findStored returns the index of the field that has a key or once had it, or -1.
func (p *Plan) findStored(key []byte) int {
	if i, _ := p.find(key, 0); i >= 0 {
		return i
	}
	return p.findFormer(key)
}

// rehome decodes what a ref leads to, if that was skipped with a removed field.
func (d *decoder) rehome(r ref) *misfit {
	l := d.links
	if _, done := l.rehomed[string(r.path)]; done || l.rehomed == nil {
		return nil
	}
	if _, found := l.follow(r); found {
		return nil
	}
	item := l.partOf(l.data, r.path)
	if len(item) == 0 {
		return nil // it is reported with any other that leads nowhere
	}
	home := visit{plan: r.plan}
	if r.plan.form == formPointer {
		home.plan = r.plan.elem
	}
	if m := d.reserve(home.plan, 1); m != nil {
		return m
	}
	home.at = home.plan.make(1).first
	l.rehomed[string(r.path)] = home
	_, m := d.value(home.plan, item, home.at)
	if m != nil {
		m.path = showPath(r.path) + m.path
	}
	return m
}

// followRehomed follows a ref from the outermost of those values on its path that still leads there.
func (l *links) followRehomed(r ref) (target place, ok bool) {
	for rest := r.path; len(rest) > 0 && !ok; {
		_, rest = split(rest)
		target, ok = l.followFrom(l.rehomed[string(r.path[:len(r.path)-len(rest)])], rest, r)
	}
	return target, ok
}
