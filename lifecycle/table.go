package lifecycle

import (
	"fmt"
	"maps"
	"slices"

	"github.com/reprise/reprise/state"
)

// component is one entry of the machine's table. A live one has a value. A
// dormant one is only a record: its scene was left, this build does not know
// it, or another process owns it.
type component struct {
	// A live component's Record keeps the bytes that it was restored from until
	// it has started. If it fails before that, those bytes are what is saved.
	state.Record
	kind  *kind
	value any
	status
	holds *holdings
	spare any // Record.State, decoded ahead of its use

	gone    bool // replaced or removed; whoever still lists it skips it
	decoded bool // value was made from Record.State, and nothing has changed it
	blocked bool // out of the start-up queues until its init tasks finish
	place   int  // in its scene's list

	// What the log has seen of it.
	touchedAt int // one more than its place in the touched list, or 0
	hash      uint64
	size      int
}

// status is the part of a live component that a keyframe keeps beside its record.
type status struct {
	Next     phase
	Fresh    bool // it had no saved state
	Restored bool
	Failed   bool
}

// holdings is what the machine releases when a component ends.
type holdings struct {
	timers    map[string]*timer
	tasks     map[uint64]bool
	replies   map[uint64]bool
	initTasks int
}

func (c *component) live() bool { return c.value != nil && !c.gone }

// active reports whether the component gets hooks and messages.
func (c *component) active() bool { return c.live() && !c.Failed }

// listening reports whether the component gets events.
func (c *component) listening() bool { return c.active() && c.Next > phaseInit }

func (c *component) started() bool { return c.active() && c.Next > phaseStart }

// outlivesLoads reports whether a load or new game leaves the entry alone.
func (c *component) outlivesLoads() bool {
	return c.Scene == "" && c.Flags&(state.Profile|state.Unsaved) != 0
}

func (c *component) holdings() *holdings {
	if c.holds == nil {
		c.holds = &holdings{}
	}
	return c.holds
}

func (c *component) String() string { return describe(&c.Record) }

func describe(r *state.Record) string {
	if r.Scene == "" {
		return fmt.Sprintf("%s %v (global)", r.Type, r.ID)
	}
	return fmt.Sprintf("%s %v (scene %q)", r.Type, r.ID, r.Scene)
}

// table holds every component, by SaveID and by scene, and remembers which of
// them the next capture must look at.
type table struct {
	byID    map[state.SaveID]*component
	byScene map[string][]*component

	touched     []*component
	touchedSize int
	lastTouched []*component                  // what the last capture looked at
	removed     map[state.SaveID]state.Record // since the last capture, which had them
}

func newTable() table {
	return table{byID: map[state.SaveID]*component{}, byScene: map[string][]*component{}, removed: map[state.SaveID]state.Record{}}
}

// put adds c, in place of any entry with its SaveID.
func (t *table) put(c *component) {
	c.size = max(len(c.State), assumedStateSize)
	if old := t.byID[c.ID]; old != nil {
		c.hash = old.hash
		t.unlink(old)
	} else if _, captured := t.removed[c.ID]; captured {
		c.hash = staleHash
		delete(t.removed, c.ID)
	}
	t.byID[c.ID] = c
	t.joinScene(c)
	t.touch(c)
}

func (t *table) remove(c *component) {
	t.unlink(c)
	delete(t.byID, c.ID)
	if c.hash != 0 {
		t.removed[c.ID] = state.Record{ID: c.ID, Type: c.Type, Scene: c.Scene, Process: c.Process}
	}
}

func (t *table) unlink(c *component) {
	c.gone = true
	t.leaveScene(c)
	if c.touchedAt > 0 {
		last := t.touched[len(t.touched)-1]
		t.touched[c.touchedAt-1], last.touchedAt = last, c.touchedAt
		t.touched = t.touched[:len(t.touched)-1]
		t.touchedSize -= c.size
		c.touchedAt = 0
	}
}

func (t *table) joinScene(c *component) {
	members := t.byScene[c.Scene]
	c.place = len(members)
	t.byScene[c.Scene] = append(members, c)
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
	if c.touchedAt == 0 && !c.gone {
		t.touched = append(t.touched, c)
		t.touchedSize += c.size
		c.touchedAt = len(t.touched)
	}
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
	for _, scene := range slices.Sorted(maps.Keys(t.byScene)) {
		all = append(all, t.byScene[scene]...)
	}
	return all
}

// in returns the entries of a scene that keep says to keep.
func (t *table) in(scene string, keep func(*component) bool) []*component {
	return filter(slices.Clone(t.byScene[scene]), keep)
}

// filter reuses the memory of components.
func filter(components []*component, keep func(*component) bool) []*component {
	return slices.DeleteFunc(components, func(c *component) bool { return !keep(c) })
}
