package codec

import (
	"reflect"
	"slices"
)

// Undo remembers values, and can put them back as they were.
//
// It keeps a shallow copy of each stretch of memory that a value owns, and
// writes that back to the same address. So pointers into a value stay good,
// memory that was shared is shared still, and a value may refer to itself.
// None of the game's methods is called. [Plan.Reach] says what is left out.
//
// The zero value is ready to use. It reuses its memory, so once it has held as
// much before, it allocates nothing.
type Undo struct {
	regions  []region
	arenas   []arena // by the index of their plan
	inUse    []int   // the arenas that hold something
	seen     map[visited]bool
	mostSeen int
	pairs    reflect.MapIter
}

// region is a run of values, or the content of a map, and its copy.
type region struct {
	elem     *layout
	original place // the first value, or the map
	values   slice

	inMap *exit // nil for a run
	keys  slice
}

// arena is memory for copies of one type.
type arena struct {
	slice
	used int
}

type visited struct {
	elem     *layout
	original place
	n        int
}

// Keep remembers what value points to.
func (u *Undo) Keep(p *Plan, value any) {
	next := len(u.regions)
	u.keepRun(p.laidOut().layout, p.target(value), 1)
	for ; next < len(u.regions); next++ { // not by recursion, since a list may be long
		r := &u.regions[next]
		u.follow(r.elem, r.values.first, r.values.len)
	}
}

// follow keeps what some values lead to.
func (u *Undo) follow(l *layout, first place, n int) {
	for i := range l.exits {
		exit := &l.exits[i]
		kind := exit.plan.typ.Kind()
		for item := range uintptr(n) {
			switch at := first.plus(item*l.size + exit.offset); {
			case kind == reflect.Array:
				u.follow(exit.elem, at, exit.plan.typ.Len())
			case as[place](at).isNil():
			case kind == reflect.Interface: // what it holds never changes, but what that leads to can
				if c, inside := exit.plan.held(at); c != nil {
					u.follow(exit.cases[c], inside, 1)
				}
			case kind == reflect.Pointer:
				u.keepRun(exit.elem, *as[place](at), 1)
			case kind == reflect.Slice:
				u.keepRun(exit.elem, as[slice](at).first, as[slice](at).len)
			default:
				u.keepMap(exit, at)
			}
		}
	}
}

func (u *Undo) keepRun(l *layout, first place, n int) {
	if n == 0 || l.repeated && u.again(visited{l, first, n}) {
		return
	}
	values := u.room(l.Plan, n)
	l.assign(values, slice{first, n, n})
	u.regions = append(u.regions, region{elem: l, original: first, values: values})
}

// keepMap takes the place of a variable that holds the map.
func (u *Undo) keepMap(exit *exit, at place) {
	if (exit.shared || exit.elem.repeated) && u.again(visited{exit.elem, *as[place](at), -1}) {
		return
	}
	m := exit.plan.value(at)
	r := region{exit.elem, *as[place](at), u.room(exit.elem.Plan, m.Len()), exit, u.room(exit.plan.key, m.Len())}
	u.pairs.Reset(m)
	for i := 0; u.pairs.Next(); i++ {
		exit.plan.key.item(r.keys, i).SetIterKey(&u.pairs)
		exit.elem.item(r.values, i).SetIterValue(&u.pairs)
	}
	u.pairs.Reset(reflect.Value{})
	u.regions = append(u.regions, r)
}

func (p *Plan) item(values slice, i int) reflect.Value {
	return p.value(values.first.plus(uintptr(i) * p.size))
}

// again notes a visit, and reports whether there was one before.
func (u *Undo) again(v visited) bool {
	if u.seen == nil {
		u.seen = map[visited]bool{}
	}
	known := len(u.seen)
	u.seen[v] = true
	return len(u.seen) == known
}

// room returns memory for n values.
func (u *Undo) room(l *Plan, n int) slice {
	if n == 0 {
		return slice{}
	}
	if l.index >= len(u.arenas) {
		u.arenas = append(u.arenas, make([]arena, l.index+1-len(u.arenas))...)
	}
	a := &u.arenas[l.index]
	if a.used == 0 {
		u.inUse = append(u.inUse, l.index)
	}
	if a.used+n > a.len { // the regions so far keep the old memory alive
		*a = arena{slice: l.make(max(n, 2*a.len))}
	}
	a.used += n
	return slice{a.first.plus(uintptr(a.used-n) * l.size), n, n}
}

// Restore puts back all that was kept, and reports whether any of it had changed.
// It writes only to memory that has, so what is merely read may be shared with
// another goroutine. Memory that was kept twice is as it was the first time.
func (u *Undo) Restore() (changed bool) {
	for _, r := range slices.Backward(u.regions) {
		switch {
		case r.inMap != nil:
			changed = r.restoreMap() || changed
		case !sameMemory(r.original, r.values.first, uintptr(r.values.len)*r.elem.size):
			r.elem.assign(slice{r.original, r.values.len, r.values.len}, r.values)
			changed = true
		}
	}
	return changed
}

func (r *region) restoreMap() (changed bool) {
	p := r.inMap.plan
	m := p.mapAt(r.original)
	changed = m.Len() != r.keys.len
	for i := uintptr(0); i < uintptr(r.keys.len) && !changed; i++ {
		now := mapValue(p.runtimeType(), r.original, r.keys.first.plus(i*p.key.size))
		changed = now.isNil() || !sameMemory(now, r.values.first.plus(i*p.elem.size), p.elem.size)
	}
	if changed || p.key.is(floats) {
		m.Clear()
		for i := range r.keys.len {
			m.SetMapIndex(p.key.item(r.keys, i), p.elem.item(r.values, i))
		}
	}
	return changed
}

// Forget empties the Undo.
func (u *Undo) Forget() {
	for _, i := range u.inUse {
		u.arenas[i].used = 0
	}
	switch n := len(u.seen); {
	case n > 0 && n < u.mostSeen/16: // clearing takes as long as the map has ever been
		u.seen, u.mostSeen = nil, 0
	case n > 0:
		u.mostSeen = max(u.mostSeen, n)
		clear(u.seen)
	}
	u.regions, u.inUse = u.regions[:0], u.inUse[:0]
}
