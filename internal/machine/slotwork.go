package machine

import (
	"context"
	"slices"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/autosave"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/state"
)

// Save is all that one save writes.
type Save struct {
	Slot    *state.Slot // nil if an autosave was vetoed
	Profile []state.Record
	// Options are for an autosave.
	Options autosave.Options
}

// Write puts a save in a store. Only an autosave can meet a rival.
func (s *Save) Write(store Store) (*autosave.Rival, error) {
	if len(s.Profile) > 0 {
		if err := store.WriteProfile(s.Profile); err != nil {
			return nil, err
		}
	}
	switch {
	case s.Slot == nil:
		return nil, nil
	case s.Slot.Meta.Slot == autoSlot:
		return autosave.Write(store, s.Slot, s.Options)
	}
	return nil, store.Write(s.Slot, 0)
}

// writeWork returns the code of a job's write. Its result is the rival that it met, or nothing.
func (sa *saver) writeWork(j *job) workFunc {
	finish := sa.beginSave(j)
	return func(_ context.Context, store Store) ([]byte, error) {
		save, err := finish()
		if err != nil {
			return nil, err
		}
		rival, err := save.Write(store)
		if err != nil {
			return nil, failure{err}
		} else if rival == nil {
			return nil, nil
		}
		return codec.Encode(rival)
	}
}

// beginSave freezes the machine, which the driver then logs as a keyframe too.
// The function that it returns may run on any goroutine.
func (sa *saver) beginSave(j *job) func() (*Save, error) {
	h := sa.h
	var makeSlot func() (*state.Slot, error)
	switch {
	case j.Vetoed:
		profile, err := encodeAll(h.table.in("", func(c *component) bool { return c.inSaves() && c.Flags&state.Profile != 0 }), (*component).saved)
		makeSlot = func() (*state.Slot, error) { return &state.Slot{Records: profile}, err }
	case j.Cut != 0:
		h.frozen, makeSlot = h.freeze(), sa.cutSlot(j)
	default:
		h.frozen = h.freeze()
		makeSlot = h.snapshot(h.frozen, j.Slot, j.Meta)
	}
	vetoed, options := j.Vetoed, autosave.Options{Rotate: !h.state.FromAuto, Insist: j.Kind == jobSave}
	return func() (*Save, error) {
		slot, err := makeSlot()
		if err != nil {
			return nil, failure{err}
		}
		save := &Save{Slot: slot, Options: options}
		slot.Records, save.Profile = splitProfile(slot.Records)
		if size := sizeOf(slot.Records) + sizeOf(save.Profile); size > maxTaskResult {
			return nil, bus.ErrTooLarge.Withf("the game has %d MiB of state, and a load takes at most %d MiB", size>>20, maxTaskResult>>20)
		}
		if vetoed {
			save.Slot = nil
		}
		return save, nil
	}
}

// cutSlot makes the slot of a save that had a cut. For a guest that sent nothing,
// it has what the guest needs to work its state out later. The records that the
// host last saw of it are there for the tools.
func (sa *saver) cutSlot(j *job) func() (*state.Slot, error) {
	slot := &state.Slot{Meta: j.Meta, Records: slices.Clone(j.Records)}
	var excerpts []func() (state.Record, bool, error)
	for _, name := range sortedKeys(j.Absent) {
		for _, c := range filter(sa.h.table.all(), func(c *component) bool { return c.Process == name && c.inSaves() }) {
			slot.Records = append(slot.Records, c.Record)
		}
		excerpts = append(excerpts, excerptFor(name, j.Absent[name], sa.past, j.Cut))
	}
	return func() (*state.Slot, error) {
		slot.Shapes = sa.h.slotShapes()
		for _, excerpt := range excerpts {
			record, whole, err := excerpt()
			if err != nil {
				return nil, err
			}
			if earlier := slices.IndexFunc(slot.Records, func(r state.Record) bool { return r.ID == record.ID }); earlier < 0 {
				slot.Records = append(slot.Records, record)
			} else if whole { // it has the earlier one inside it
				slot.Records[earlier] = record
			}
		}
		return slot, nil
	}
}
