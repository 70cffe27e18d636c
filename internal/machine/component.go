package machine

import (
	"fmt"
	"reflect"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/erased"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/state"
)

// component is one entry of the machine's table. A live one has a value. A
// dormant one is only a record: its scene was left, this build does not know
// it, or another process owns it.
type component struct {
	// Every call reads the fields down to the Record, so they lie together.
	kind  *kind
	value any
	status
	gone      bool   // replaced or removed; whoever still lists it skips it
	decoded   bool   // value was made from Record.State, and nothing has changed it
	blocked   bool   // out of the start-up queues until its init tasks finish
	recent    bool   // it is in the table's list of that name
	kept      bool   // the running command has a copy of its state
	givenIn   uint32 // see peeks
	touchedAt int32  // one more than its place in the touched list, or 0
	place     int32  // in its scene's list

	// A live component's Record keeps the bytes that it was restored from until
	// it has started. If it fails before that, those bytes are what is saved.
	state.Record
	spare      any // Record.State, decoded ahead of its use
	lastFrozen *codec.Still
	readers    *readers // nil until a watched query reads it

	// What the log has seen of it.
	hash uint64
	size int
}

// status is the part of a live component that a keyframe keeps beside its record.
type status struct {
	Next     image.Phase
	Fresh    bool // it had no saved state
	Restored bool
	Failed   bool
}

// note lets a journal take back a change to what the component is, or where.
// The table sees to its own fields.
func (c *component) note(j *journal) {
	if j.isOpen() {
		kind, value, status, record := c.kind, c.value, c.status, c.Record
		j.note(func() { c.kind, c.value, c.status, c.Record = kind, value, status, record })
	}
}

// assume gives a component the state of a value that has just been decoded, at the address that it has.
func (c *component) assume(value any) error {
	own := reflect.ValueOf(c.value).Elem()
	if !c.kind.plan.PointsIntoItself(value) {
		own.Set(reflect.ValueOf(value).Elem())
		return nil
	}
	data, err := c.kind.appendState(nil, value)
	if err != nil {
		return err
	}
	own.SetZero()
	return c.kind.fill(c.value, data)
}

// rebuild calls Rebuild, which the component's type must have, and returns any panic.
func (c *component) rebuild() error {
	return protect(func() error { c.value.(erased.Rebuilder).Rebuild(); return nil })
}

func (c *component) live() bool { return c.value != nil && !c.gone }

// active reports whether the component gets hooks and messages.
func (c *component) active() bool { return c.live() && !c.Failed }

// listening reports whether the component gets events.
func (c *component) listening() bool { return c.active() && c.Next > image.PhaseInit }

func (c *component) started() bool { return c.active() && c.Next > image.PhaseStart }

// reachable hides a component whose saved state is still to come.
func (c *component) reachable() bool { return c.active() && (c.Fresh || c.Restored) }

// hearsSignals reports whether a component is ready for the game's signals.
// Were it woken before its saved state came, that would undo what it did.
func (c *component) hearsSignals() bool { return c.Next > image.PhaseInit && c.reachable() }

// belongsIn reports whether a scene's builder can claim the entry.
func (c *component) belongsIn(scene string) bool { return c.Scene == scene && c.Process == "" }

// inSaves reports whether a save has a record for the entry.
func (c *component) inSaves() bool {
	return c.Flags&state.Unsaved == 0 && (c.value == nil || !c.unborn())
}

// unborn reports whether it is an authored component that has never started. It will be new again next time.
func (c *component) unborn() bool {
	return c.Fresh && c.Next <= image.PhaseStart && c.Flags&state.Spawned == 0
}

// outlivesLoads reports whether a load or new game leaves the entry alone.
func (c *component) outlivesLoads() bool {
	return c.Scene == "" && c.Flags&(state.Profile|state.Unsaved) != 0
}

func (c *component) String() string { return describe(&c.Record) }

func describe(r *state.Record) string {
	if r.Scene == "" {
		return fmt.Sprintf("%s %v (global)", r.Type, r.ID)
	}
	return fmt.Sprintf("%s %v (scene %q)", r.Type, r.ID, r.Scene)
}
