package lifecycle

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/state"
)

// Snapshot returns this moment as a slot, without running any save hook.
// Other processes' records are in it as the host last saw them.
func (m *Machine) Snapshot(slot string) (*state.Slot, error) {
	s, err := m.snapshot(slot, state.Meta{})
	if err == nil {
		s.Records, _ = splitProfile(s.Records)
	}
	return s, err
}

// snapshot encodes everything that is saved, the profile too.
func (m *Machine) snapshot(slot string, given state.Meta) (*state.Slot, error) {
	f, err := m.freeze(slot, given)
	if err != nil {
		return nil, err
	}
	return f.encode()
}

// frozen is a slot that shares nothing with the machine, but is not yet encoded.
// Its records have gaps, where an entry is not saved.
type frozen struct {
	state.Slot
	copies []any // by record: the value whose encoding is to be its State, or nil
}

// freeze is the part of a snapshot that holds the loop. It reads every saved
// component, touched or not: it copies those that it can, and encodes the rest.
func (m *Machine) freeze(slot string, given state.Meta) (*frozen, error) {
	all := m.all()
	f := &frozen{state.Slot{Records: make([]state.Record, len(all)+1)}, make([]any, len(all))}
	holders := make([]*component, len(all))
	err := encodeInto(f.Records[:len(all)], func(i int) (value any, size int) {
		c := all[i]
		if !c.inSaves() {
			return nil, 0
		}
		if c.holds != nil {
			holders[i] = c
		}
		if f.Records[i], value = c.saved(); value != nil && c.kind.copy != nil {
			f.copies[i], value = c.kind.copy(value), nil
		}
		return value, c.size
	})
	if err == nil {
		f.Records[len(all)], err = m.worldRecord(filter(holders, func(c *component) bool { return c != nil }), m.lettersInFlight())
	}
	if err == nil {
		f.Meta, err = m.describe(slot, given)
	}
	return f, err
}

// encode may run on any goroutine.
func (f *frozen) encode() (*state.Slot, error) {
	components := f.Records[:len(f.copies)]
	err := encodeInto(components, func(i int) (any, int) { return f.copies[i], assumedStateSize })
	for i := range components { // a newer build may have written one that this build only keeps
		if r := &components[i]; f.copies[i] == nil && r.Process == "" && r.Version > f.Meta.Types[r.Type] {
			f.Meta.Types[r.Type] = r.Version
		}
	}
	f.Records = slices.DeleteFunc(f.Records, func(r state.Record) bool { return r.ID.IsZero() })
	return &f.Slot, err
}

func (m *Machine) describe(slot string, given state.Meta) (state.Meta, error) {
	meta := state.Meta{Custom: map[string]json.RawMessage{}}
	if m.game.Describe != nil {
		if err := m.View(func(ctx *Context) { m.game.Describe(ctx, &meta) }); err != nil {
			return meta, bus.ErrFailed.Withf("the game's Describe: %v", err)
		}
	}
	// Describe may have lent it a component's memory.
	meta.Custom, meta.Thumbnail = maps.Clone(meta.Custom), slices.Clone(meta.Thumbnail)
	ensure(&meta.Custom)
	for field, value := range meta.Custom {
		meta.Custom[field] = slices.Clone(value)
	}
	maps.Copy(meta.Custom, given.Custom)
	if given.Thumbnail != nil {
		meta.Thumbnail = given.Thumbnail
	}
	if len(m.core.World.Loaded) > 0 {
		meta.Scene = m.core.World.Loaded[0]
	}
	meta.Slot, meta.Saved, meta.PlayTime, meta.Seq = slot, m.ctx.Date(), m.core.GameTime, m.core.Seq
	meta.Game, meta.GameVersion, meta.Types = m.game.Name, m.game.Version, m.versions()
	return meta, nil
}

// splitProfile reuses the memory of records for those that belong in a slot.
func splitProfile(records []state.Record) (slot, profile []state.Record) {
	slot = slices.DeleteFunc(records, func(r state.Record) bool {
		if r.Flags&state.Profile != 0 {
			profile = append(profile, r)
		}
		return r.Flags&state.Profile != 0
	})
	return slot, profile
}
