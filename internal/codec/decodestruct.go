package codec

import "slices"

func (d *decoder) fields(p *Plan, count int, data []byte, at place) (rest []byte, m *misfit) {
	seen, i := make([]bool, len(p.fields)), -1
	var strays []entry
	for range count {
		switch i, rest = p.find(data, i+1); {
		case i < 0:
			var stray entry
			stray.key, _ = split(data)
			stray.value, rest = split(rest)
			strays = append(strays, stray)
		case seen[i]: // of two equal keys, the first counts
			_, rest = split(rest)
		default:
			seen[i] = true
			if rest, m = d.field(p, &p.fields[i], rest, at); m != nil {
				return nil, m.under(data)
			}
		}
		data = rest
	}
	if strays != nil {
		m = d.strays(p, strays, seen, at)
	}
	for i := 0; i < len(p.fields) && m == nil && d.defaults != nil; i++ {
		if !seen[i] {
			m = d.absentField(p, &p.fields[i], at)
		}
	}
	return data, m
}

func (d *decoder) field(p *Plan, f *field, data []byte, in place) (rest []byte, m *misfit) {
	outer := d.inheritField(p, f)
	rest, m = d.value(f.plan, data, in.plus(f.offset))
	d.inherited = outer
	return rest, m
}

// strays reads the stored fields that are none of a struct's own. It has room for those
// that it has renamed, and for those of its embedded pointers, as format 1 has them.
func (d *decoder) strays(p *Plan, all []entry, seen []bool, at place) *misfit {
	var strays []entry
	for _, e := range all {
		switch i := p.findFormer(e.key); {
		case i >= 0 && !seen[i]:
			seen[i] = true
			if _, m := d.field(p, &p.fields[i], e.value, at); m != nil {
				return m.under(e.key)
			}
		case !slices.Contains(p.removed, string(e.key)):
			strays = append(strays, e)
		case d.links != nil && d.links.rehomed == nil:
			d.links.rehomed = map[string]visit{}
		}
	}
	for i := range p.fields {
		var own []entry
		strays = slices.DeleteFunc(strays, func(e entry) bool {
			claimed := !seen[i] && slices.Contains(p.fields[i].inlined, string(e.key))
			if claimed {
				own = append(own, e)
			}
			return claimed
		})
		if own != nil {
			seen[i] = true
			if _, m := d.field(p, &p.fields[i], appendMap(nil, own), at); m != nil {
				return m
			}
		}
	}
	for _, e := range strays {
		if string(e.key) != farKey || d.links == nil || p != d.links.root.plan.pointee() {
			return misfitf(`is not a field of %v: tag the field that it has become reprise:"was=NAME", declare it removed, or add a migration`, p.typ).under(e.key)
		}
	}
	return nil
}

// tuple reads a struct that is stored as a list.
func (d *decoder) tuple(p *Plan, data []byte, at place) (rest []byte, m *misfit) {
	h, rest := readHead(data)
	if p.embedsPointer() {
		return d.inlinedTuple(p, data, at)
	}
	if !p.toArray || h.arg != uint64(len(p.fields)) {
		item, _ := split(data)
		return nil, p.misfit(item)
	}
	for i := range p.fields {
		if rest, m = d.field(p, &p.fields[i], rest, at); m != nil {
			return nil, m.underIndex(i)
		}
	}
	return rest, nil
}

// inlinedTuple reads a list of format 1 that has the fields of an embedded pointer in it.
func (d *decoder) inlinedTuple(p *Plan, data []byte, at place) (rest []byte, m *misfit) {
	item, rest := split(data)
	keys, values := p.inlinedKeys(nil), itemsOf(item)
	if len(keys) != len(values) {
		return nil, p.misfit(item)
	}
	entries := make([]entry, len(keys))
	for i := range keys {
		entries[i] = entry{[]byte(keys[i]), values[i]}
	}
	_, m = d.value(p, appendMap(nil, entries), at)
	return rest, m
}
