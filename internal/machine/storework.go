package machine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/erased"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/internal/lineage"
	"github.com/reprise/reprise/internal/order"
	"github.com/reprise/reprise/internal/valid"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// The machine's own tasks. No game's task can have a dot in its name.
const (
	fetchTask  = "scene.fetch"
	readTask   = "save.read"
	writeTask  = "save.write"
	listTask   = "save.list"
	deleteTask = "save.delete"
)

// jobWork returns the code of the task that the running job waits for.
func (m *Machine) jobWork(t *image.Task) workFunc {
	j := m.jobs.queue[0]
	slot := j.Slot
	switch t.Name {
	case fetchTask:
		return fetchWork(m.scenes, m.types, string(t.Input))
	case readTask:
		return readWork(slot, j.Kind == jobBoot, j.Optional, m.jobs.saver.restoreFor(j))
	case writeTask:
		return m.jobs.saver.writeWork(j)
	case reliveTask:
		return m.reliveWork(j)
	case listTask:
		return listWork(slot, j.Thumbnails)
	}
	return deleteWork(slot)
}

// deleteWork gives the lineage of the slot that it has deleted.
func deleteWork(slot string) workFunc {
	return func(_ context.Context, store Store) (held []byte, err error) {
		if meta, err := store.Meta(slot); err == nil {
			held = lineage.Of(meta).Encode()
		}
		if err := store.Delete(slot); err != nil {
			return nil, storeError(err)
		}
		return held, nil
	}
}

// storeError gives a store's error its code: 404 for a slot that is not there, and otherwise 500.
func storeError(err error) error {
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return missing(err)
	}
	return failure{err}
}

// failure is an error with the code 500 that can still be unwrapped.
type failure struct{ error }

func (f failure) Unwrap() []error { return []error{bus.ErrFailed, f.error} }

func fetchWork(scenes *erased.Scenes[lifecycle.Context], types *codec.Catalog, scene string) workFunc {
	return func(ctx context.Context, _ Store) ([]byte, error) {
		if scenes.Load == nil {
			return nil, nil
		}
		data, err := scenes.Load(ctx, types, scene)
		if err != nil {
			return nil, missing(fmt.Errorf("scene %q: %w", scene, err))
		}
		return data, nil
	}
}

func readWork(name string, withProfile, optional bool, restore func(Store) ([]bus.Message, error)) workFunc {
	return func(_ context.Context, store Store) ([]byte, error) {
		events, err := restore(store)
		if err != nil {
			return nil, failure{err}
		}
		var read reading
		var list []state.Record
		if name != "" {
			slot, err := store.Read(name)
			switch {
			case err == nil:
				read = reading{Found: true, Game: slot.Meta.Game, Scene: slot.Meta.Scene, PlayTime: slot.Meta.PlayTime, Types: slot.Meta.Types}
				read.Lineage, read.Events = lineage.Of(slot.Meta).Encode(), events
				list = inOrder(slot.Records)
			case !optional || !errors.Is(err, fs.ErrNotExist):
				return nil, storeError(err)
			}
		}
		if withProfile {
			profile, err := store.ReadProfile()
			if err != nil {
				return nil, storeError(err)
			}
			for i := range profile {
				profile[i].Flags |= state.Profile
			}
			list = append(list, profile...)
		}
		return packRecords(&read, list)
	}
}

// inOrder returns records in registration order, in which a load then finds
// them one after the other in memory.
func inOrder(records []state.Record) []state.Record {
	return order.Sorted(records, func(r *state.Record) uint64 { return r.Order },
		func(a, b state.Record) int { return cmp.Or(cmp.Compare(a.Order, b.Order), a.ID.Compare(b.ID)) })
}

func listWork(only string, thumbnails bool) workFunc {
	return func(_ context.Context, store Store) ([]byte, error) {
		slots, err := listSlots(store, only)
		if err != nil && len(slots) == 0 {
			return nil, failure{err} // one damaged slot must not empty a menu
		}
		for i := range slots {
			if slots[i].Types = nil; !thumbnails {
				slots[i].Thumbnail = nil
			}
		}
		return encodeAnswer(nil, listTask, slots)
	}
}

// listSlots describes the slot that only names, if there is such a slot, or all if it is empty.
func listSlots(store Store, only string) ([]state.Meta, error) {
	if only == "" {
		return store.List()
	}
	switch meta, err := store.Meta(only); {
	case errors.Is(err, fs.ErrNotExist), valid.SlotName(only) != nil:
		return []state.Meta{}, nil
	case err != nil:
		return nil, err
	default:
		return []state.Meta{meta}, nil
	}
}
