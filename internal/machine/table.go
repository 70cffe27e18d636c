package machine

import (
	"maps"
	"slices"

	"github.com/reprise/reprise/state"
)

// table holds every component, by SaveID and by scene, and remembers which of
// them the next capture must look at.
type table struct {
	byID    map[state.SaveID]*component
	byScene map[string][]*component

	touched     []*component
	touchedSize int
	lastTouched []*component                  // what the last capture looked at
	removed     map[state.SaveID]state.Record // since the last capture, which had them

	// recent is what was touched since takeRecent was last called. It is nil until then.
	recent []*component

	watched bool // some query has been watched

	journal *journal // add, remove and move write to it
}

func newTable() table {
	return table{byID: map[state.SaveID]*component{}, byScene: map[string][]*component{}, removed: map[state.SaveID]state.Record{}}
}

// cursor looks SaveIDs up in bulk. They tend to come in the order of their
// scene's list, where the next entry is far cheaper to reach than the map's.
type cursor struct {
	*table
	ahead []*component
}

func (r *cursor) find(id state.SaveID) *component {
	if len(r.ahead) > 0 && r.ahead[0] != nil && r.ahead[0].ID == id && !r.ahead[0].gone {
		c := r.ahead[0]
		r.ahead = r.ahead[1:]
		return c
	}
	c := r.byID[id]
	if c != nil {
		r.ahead = r.byScene[c.Scene][c.place+1:]
	}
	return c
}

// add adds c, whose SaveID is not in use.
func (t *table) add(c *component) {
	if t.journal.isOpen() {
		keepEntry(t.journal, t.removed, c.ID)
		t.journal.note(func() { t.remove(c) })
	}
	t.replace(nil, c)
}

// put adds c, in place of any entry with its SaveID.
func (t *table) put(c *component) { t.replace(t.byID[c.ID], c) }

// replace is put for a caller that has looked up the old entry, which may be nil.
func (t *table) replace(old, c *component) {
	c.size = max(len(c.State), assumedStateSize)
	if old != nil {
		c.hash = old.hash
		t.retract(old)
	} else if _, captured := t.removed[c.ID]; captured {
		c.hash = staleHash
		delete(t.removed, c.ID)
	}
	switch {
	case old == nil:
		t.joinScene(c)
	case old.Scene == c.Scene:
		c.place, t.byScene[c.Scene][old.place] = old.place, c
	default:
		t.leaveScene(old)
		t.joinScene(c)
	}
	t.byID[c.ID] = c
	t.touch(c)
}

// renew is replace with a dormant entry. If it can, it uses the old entry again,
// which spares the map and the heap. So no roster or queue may still list that.
func (t *table) renew(old *component, r state.Record) {
	if old == nil || old.Scene != r.Scene {
		t.replace(old, &component{Record: r})
		return
	}
	t.retract(old)
	*old = component{Record: r, place: old.place, recent: old.recent, hash: old.hash, size: max(len(r.State), assumedStateSize)}
	t.touch(old)
}

func (t *table) remove(c *component) {
	if place := c.place; t.journal.isOpen() {
		keepEntry(t.journal, t.removed, c.ID)
		t.journal.note(func() {
			t.byID[c.ID], c.gone = c, false
			t.rejoinScene(c, place)
			t.touch(c)
		})
	}
	t.retract(c)
	t.leaveScene(c)
	delete(t.byID, c.ID)
	if c.hash != 0 {
		t.removed[c.ID] = state.Record{ID: c.ID, Type: c.Type, Scene: c.Scene, Process: c.Process}
	}
}

// retract marks an entry gone, and takes it off the touched list.
func (t *table) retract(c *component) {
	c.changing()
	if c.gone = true; c.touchedAt > 0 {
		end := len(t.touched) - 1
		last := t.touched[end]
		t.touched[c.touchedAt-1], last.touchedAt = last, c.touchedAt
		t.touched[end], t.touched = nil, t.touched[:end]
		t.touchedSize -= c.size
		c.touchedAt = 0
	}
}

func (t *table) move(c *component, scene string) {
	if from, place := c.Scene, c.place; t.journal.isOpen() {
		t.journal.note(func() {
			t.leaveScene(c)
			c.Scene = from
			t.rejoinScene(c, place)
		})
	}
	t.leaveScene(c)
	c.Scene = scene
	t.joinScene(c)
}

func (t *table) joinScene(c *component) {
	members := t.byScene[c.Scene]
	c.place = int32(len(members))
	t.byScene[c.Scene] = push(members, c)
}

// rejoinScene is the inverse of leaveScene, which gave c's place to the last member.
func (t *table) rejoinScene(c *component, place int32) {
	t.joinScene(c)
	members := t.byScene[c.Scene]
	other := members[place]
	members[c.place], members[place] = other, c
	other.place, c.place = c.place, place
}

func (t *table) leaveScene(c *component) {
	members := t.byScene[c.Scene]
	end := len(members) - 1
	members[c.place], members[end].place = members[end], c.place
	members[end] = nil
	if t.byScene[c.Scene] = members[:end]; end == 0 {
		delete(t.byScene, c.Scene)
	}
}

func (t *table) touch(c *component) {
	if t.watched {
		c.changing()
	}
	if t.recent != nil && !c.recent {
		t.recent, c.recent = append(t.recent, c), true
	}
	if c.touchedAt == 0 && !c.gone {
		t.touched = push(t.touched, c)
		t.touchedSize += c.size
		c.touchedAt = int32(len(t.touched))
	}
}

// takeRecent returns what was touched since the last call, however long ago the
// last capture was. The first call goes by the last two captures.
func (t *table) takeRecent() []*component {
	recent := t.recent
	if recent == nil {
		recent = slices.Concat(t.lastTouched, t.touched)
	}
	for _, c := range recent {
		c.recent = false
	}
	t.recent = []*component{}
	return recent
}

// untouch starts the list of touched components afresh.
func (t *table) untouch() {
	for _, c := range t.touched {
		c.touchedAt = 0
	}
	clear(t.lastTouched)
	t.touched, t.lastTouched, t.touchedSize = t.lastTouched[:0], t.touched, 0
	if len(t.removed) > 0 {
		t.removed = map[state.SaveID]state.Record{}
	}
}

// reserve makes room for n more entries.
func (t *table) reserve(n int) {
	if n > len(t.byID) {
		byID := make(map[state.SaveID]*component, len(t.byID)+n)
		maps.Copy(byID, t.byID)
		t.byID = byID
	}
}

// all returns every entry, globals first, in an order that depends only on the inputs.
func (t *table) all() []*component {
	all := make([]*component, 0, len(t.byID))
	for _, scene := range sortedKeys(t.byScene) {
		all = append(all, t.byScene[scene]...)
	}
	return all
}

// in returns the entries of a scene that keep says to keep.
func (t *table) in(scene string, keep func(*component) bool) []*component {
	return filter(slices.Clone(t.byScene[scene]), keep)
}

// push is append for lists that may get long. It doubles them, where append
// would copy them five times over.
func push[T any](list []T, item T) []T {
	if len(list) == cap(list) {
		list = slices.Grow(list, len(list))
	}
	return append(list, item)
}

// filter reuses the memory of components.
func filter(components []*component, keep func(*component) bool) []*component {
	return slices.DeleteFunc(components, func(c *component) bool { return !keep(c) })
}
