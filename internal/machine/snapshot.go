package machine

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// Snapshot returns this moment as a slot, without running any save hook.
// Other processes' records are in it as the host last saw them.
func (m *Machine) Snapshot(name string) (*state.Slot, error) {
	defer func(was bool) { m.format1 = was }(m.format1)
	m.format1 = false
	slot, err := m.snapshot(m.freeze(), name, state.Meta{})()
	if err == nil {
		slot.Records, _ = splitProfile(slot.Records)
	}
	return slot, err
}

// snapshot takes from the machine what a slot needs beside f. The function that
// it returns makes the slot, with the profile in it, and may run on any goroutine.
func (m *Machine) snapshot(f *Frozen, name string, given state.Meta) func() (*state.Slot, error) {
	world, errWorld := m.worldRecord(m.lettersInFlight())
	meta, errMeta := m.describe(name, given)
	return func() (*state.Slot, error) {
		list, err := f.saved()
		if err := cmp.Or(err, errWorld, errMeta); err != nil {
			return nil, err
		}
		for i := range list { // a newer build may have written a record that this build only keeps
			if r := &list[i]; r.Process == "" && (i == 0 || r.Type != list[i-1].Type || r.Version != list[i-1].Version || list[i-1].Process != "") {
				meta.Types[r.Type] = max(meta.Types[r.Type], r.Version)
			}
		}
		return &state.Slot{Meta: meta, Records: append(list, world), Shapes: m.slotShapes()}, nil
	}
}

// lettersInFlight returns what a save must send again when it is loaded.
func (m *Machine) lettersInFlight() (letters []image.Letter) {
	for _, seq := range sortedKeys(m.state.Asked) {
		letters = append(letters, m.state.Asked[seq])
	}
	return append(letters, m.role.letters()...)
}

func (m *Machine) describe(slot string, given state.Meta) (state.Meta, error) {
	told := state.Meta{Custom: map[string]json.RawMessage{}}
	if m.game.Describe != nil {
		if err := m.View(func(ctx *lifecycle.Context) { m.game.Describe(ctx, &told) }); err != nil {
			return told, bus.ErrFailed.Withf("the game's Describe: %v", err)
		}
	}
	// Describe may have lent it a component's memory.
	meta := told
	meta.Custom, meta.Thumbnail = map[string]json.RawMessage{}, slices.Clone(told.Thumbnail)
	for field, value := range told.Custom {
		meta.Custom[field] = slices.Clone(value)
	}
	maps.Copy(meta.Custom, given.Custom)
	if given.Thumbnail != nil {
		meta.Thumbnail = given.Thumbnail
	}
	if len(m.state.World.Loaded) > 0 {
		meta.Scene = m.state.World.Loaded[0]
	}
	meta.Slot, meta.Saved, meta.PlayTime, meta.Seq = slot, m.scope.Date(), m.state.GameTime, m.state.Seq
	meta.Game, meta.GameVersion, meta.Types = m.game.Name, m.game.Version, m.versions()
	meta.Lineage = m.state.Lineage.Encode()
	return meta, nil
}

// splitProfile reuses the memory of list for the records that belong in a slot.
func splitProfile(list []state.Record) (slot, profile []state.Record) {
	slot = slices.DeleteFunc(list, func(r state.Record) bool {
		if r.Flags&state.Profile != 0 {
			profile = append(profile, r)
		}
		return r.Flags&state.Profile != 0
	})
	return slot, profile
}

// runSaveHooks tells every component that a save begins.
func (m *Machine) runSaveHooks(*job) error {
	m.cast.broadcast(lifecycle.HookGlobalSaveStarted)
	m.courier.settle()
	m.cast.broadcast(lifecycle.HookBeforeSave)
	m.courier.settle()
	return nil
}
