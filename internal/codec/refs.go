package codec

import (
	"bytes"
	"cmp"
	"slices"
)

// This file writes and reads the pointers and maps of a value that shares memory.
// homes.go says where each shared value is stored.

// link appends what a pointer or map leads to if this is its home, and otherwise the path there.
func (e *encoder) link(buf []byte, p *Plan, at place) []byte {
	if e.graph == nil {
		return e.behind(buf, p, at)
	}
	to, _ := p.behindIt(*as[place](at))
	i, known := e.graph.find(to.identity())
	if !known {
		return e.behind(buf, p, at)
	}
	n := &e.graph.nodes[i]
	if n.uses > 1 || n.inner || n.hops == 0 {
		e.refs++
	}
	if i > 0 && !n.inner && bytes.Equal(n.home, e.path) {
		return e.behind(buf, p, at)
	}
	return appendRef(buf, n.home)
}

func appendRef(buf, path []byte) []byte {
	steps := uint64(0)
	for rest := path; len(rest) > 0; steps++ {
		_, rest = split(rest)
	}
	return append(appendHead(append(buf, refPrefix...), majorArray, steps), path...)
}

// refPath returns the keys of an item that is a path.
func refPath(item []byte) (path []byte, ok bool) {
	if !hasPrefix(item, refPrefix) || majorOf(item[len(refPrefix):]) != majorArray {
		return nil, false
	}
	_, path = readHead(item[len(refPrefix):])
	return path, true
}

// showPath returns a path as [Field] reads it.
func showPath(keys []byte) string {
	var text, key []byte
	for len(keys) > 0 {
		key, keys = split(keys)
		text = appendStep(text, key)
	}
	return cmp.Or(string(text), ".")
}

// addFar adds the list of far values to the struct that buf holds from start.
func (e *encoder) addFar(buf []byte, start int) []byte {
	if len(e.graph.far) == 0 {
		return buf
	}
	list := appendHead(nil, majorArray, uint64(len(e.graph.far)))
	for _, i := range e.graph.far {
		n := &e.graph.nodes[i]
		link := n.via.make(1).first
		*as[place](link), e.path = n.at, slices.Clip(n.home)
		list = e.behind(list, n.via, link)
	}
	if e.err != nil {
		return buf
	}
	return appendMap(buf[:start], append(entriesOf(bytes.Clone(buf[start:])), entry{[]byte(farKey), list}))
}

// links is what a decoder keeps of a state with paths in it. Those are followed
// once all else is decoded. A value cannot be changed after it has gone into a map
// or an interface, so until then each waits in a cell of its own.
type links struct {
	root    visit
	data    []byte
	refs    []ref
	cells   map[cellKey]visit
	commits []func() // put the cells where they belong, inner ones first

	parts    map[*byte]map[string][]byte // of the items that partOf has been through
	farItems [][]byte
	far      []visit // the pointer or map that each has been decoded into

	rehomed map[string]visit // see rehome. It is nil unless a removed field has been skipped
}

// ref is a pointer or map that is yet to be set.
type ref struct {
	visit
	path []byte
}

type cellKey struct {
	in  place // the map itself, or the interface
	key string
}

// hold notes a cell, and what to do with it in the end.
func (l *links) hold(in place, key []byte, cell visit, commit func()) {
	l.cells[cellKey{in, string(key)}] = cell
	l.commits = append(l.commits, commit)
}

// resolve sets every pointer and map that was stored as a path.
func (d *decoder) resolve() *misfit {
	l := d.links
	if list := lookup(l.data, []byte(farKey)); l.root.plan.pointee().form == formStruct && list != nil && majorOf(list) == majorArray {
		l.farItems = itemsOf(list)
		l.far = make([]visit, len(l.farItems))
	}
	for housed := 0; housed < len(l.refs); { // either may bring more refs
		if m := d.decodeFar(housed); m != nil {
			return m
		}
		for end := len(l.refs); housed < end; housed++ {
			if m := d.rehome(l.refs[housed]); m != nil {
				return m
			}
		}
	}
	for _, r := range l.refs {
		target, ok := l.follow(r)
		if !ok {
			return misfitf("has a pointer to %.200s, where no %v is stored", showPath(r.path), r.plan.pointee().typ)
		}
		*as[place](r.at) = target
	}
	for _, commit := range l.commits {
		commit()
	}
	return nil
}

// decodeFar decodes each far value that a path from the first on leads to, as the type of that path's pointer or map.
// If paths only lead into one, the parts that they lead to are read first, for the pointer to it that they hold.
func (d *decoder) decodeFar(first int) *misfit {
	l, tried := d.links, map[string]bool{}
	for direct, inward := first, first; inward < len(l.refs); {
		next := &direct
		if direct == len(l.refs) {
			next = &inward
		}
		r := l.refs[*next]
		*next++
		index, rest, ok := l.farIndex(r.path)
		if !ok || l.far[index].plan != nil || (len(rest) > 0) != (next == &inward) || tried[string(r.path)] {
			continue
		}
		tried[string(r.path)] = true
		item, cell := l.farItems[index], visit{r.plan, r.plan.make(1).first}
		if len(rest) == 0 {
			l.far[index] = cell
		} else if item = l.partOf(item, rest); len(item) == 0 {
			continue
		}
		if _, m := d.value(cell.plan, item, cell.at); m != nil && len(rest) == 0 {
			return m.underIndex(index).under([]byte(farKey))
		}
	}
	return nil
}

// partOf returns the stored item at a path from another, or nil.
func (l *links) partOf(item, path []byte) []byte {
	for len(path) > 0 && len(item) > 0 {
		var key []byte
		key, path = split(path)
		if item = pointee(item); majorOf(item) != majorMap && majorOf(item) != majorArray { // a packed list has its own way to an item
			item = memberOf(item, key)
			continue
		}
		parts, known := l.parts[&item[0]]
		if !known {
			parts = map[string][]byte{}
			if majorOf(item) == majorMap {
				for _, e := range entriesOf(item) {
					parts[string(e.key)] = e.value
				}
			} else if majorOf(item) == majorArray {
				for i, part := range itemsOf(item) {
					parts[string(appendHead(nil, majorUint, uint64(i)))] = part
				}
			}
			l.parts[&item[0]] = parts
		}
		item = parts[string(key)]
	}
	return item
}

// farIndex reads the start of a path that leads into the list of far values.
func (l *links) farIndex(path []byte) (index int, rest []byte, ok bool) {
	if !hasPrefix(path, farKey) || len(path) == len(farKey) {
		return 0, nil, false
	}
	h, rest := readHead(path[len(farKey):])
	return int(h.arg), rest, h.major == majorUint && h.arg < uint64(len(l.far))
}

// follow returns what a ref's pointer or map must be set to.
func (l *links) follow(r ref) (target place, ok bool) {
	v, path := l.root, r.path
	if index, rest, isFar := l.farIndex(path); isFar {
		v, path = l.far[index], rest
	}
	if target, ok = l.followFrom(v, path, r); !ok && l.rehomed != nil {
		return l.followRehomed(r)
	}
	return target, ok
}

func (l *links) followFrom(v visit, path []byte, r ref) (target place, ok bool) {
	for hops := 0; v.plan != nil && hops < 3*MaxDepth; hops++ {
		p := v.plan
		if len(path) == 0 && r.plan.form == formPointer {
			if offset, embedded := p.embedded(r.plan.elem); embedded || p.index == r.plan.elem.index {
				return v.at.plus(offset), true
			}
		}
		switch {
		case p.isNil(v.at) && p.form != formInterface:
			return target, false
		case len(path) == 0 && p.form == formMap && r.plan.form == formMap && p.typ.ConvertibleTo(r.plan.typ):
			return *as[place](v.at), true
		case p.form == formPointer:
			v = visit{p.elem, *as[place](v.at)}
		case len(path) == 0:
			return target, false
		default:
			var key []byte
			key, path = split(path)
			v = l.step(v, key)
		}
	}
	return target, false
}

// step returns the part of a value under a key, or no plan.
func (l *links) step(v visit, key []byte) visit {
	index, _ := readHead(key)
	switch p := v.plan; {
	case p.form == formMap:
		return l.cells[cellKey{*as[place](v.at), string(key)}]
	case p.form == formInterface:
		return l.cells[cellKey{v.at, string(key)}]
	case p.form == formStruct && !p.toArray:
		if i := p.findStored(key); i >= 0 {
			return visit{p.fields[i].plan, v.at.plus(p.fields[i].offset)}
		}
	case index.major != majorUint:
	case p.form == formStruct && index.arg < uint64(len(p.fields)):
		return visit{p.fields[index.arg].plan, v.at.plus(p.fields[index.arg].offset)}
	case p.form == formSlice || p.form == formArray:
		if first, n := p.items(v.at); index.arg < uint64(n) {
			return visit{p.elem, first.plus(uintptr(index.arg) * p.elem.size)}
		}
	}
	return visit{}
}
