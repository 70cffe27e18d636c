package machine

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/state"
)

// Records returns recorded records, and the machine's own with the same SaveIDs, as they are to
// be compared. The error says what this build cannot read, and the lists are then still fit for a report.
func (r *Recording) Records(recorded, replayed []state.Record) (was, is []state.Record, err error) {
	if r.isHalfMigrated() {
		return nil, nil, nil
	}
	updated, err := r.update(recorded, r.world(recorded))
	if err != nil {
		return recorded, replayed, err
	}
	return r.pair(recorded, updated, replayed)
}

// isHalfMigrated reports whether the recording needs a migration of the whole slot, and has no whole game for it.
func (r *Recording) isHalfMigrated() bool { return r.reshuffled && r.m.BetweenWorlds() }

// world returns as much of a world as a migration of some records needs. A capture has none.
func (r *Recording) world(recorded []state.Record) *image.World {
	w := image.NewWorld(0)
	for module := range r.m.changes.migrations {
		w.Migrated[module] = min(r.migrations(module), r.m.changes.migrations[module])
	}
	if r.reshuffled {
		maps.Copy(w.Tombstones, r.m.state.World.Tombstones)
		for i := range recorded {
			if recorded[i].Flags&state.Spawned == 0 && w.Tombstones[recorded[i].ID] == recorded[i].Scene {
				delete(w.Tombstones, recorded[i].ID)
			}
		}
	}
	return &w
}

// update applies the game's changes to a world, and to a copy of its records.
func (r *Recording) update(recorded []state.Record, world *image.World) ([]state.Record, error) {
	g := stored{schema: r.m.schema, process: r.m.process, records: slices.Clone(recorded), world: world}
	g.reach = &r.reach
	err := g.update()
	return g.records, err
}

// pair is [Recording.Records] for recorded records that have been updated.
func (r *Recording) pair(recorded, updated, replayed []state.Record) (was, is []state.Record, err error) {
	before, unpaired := byIDs(recorded), byIDs(replayed)
	ofSlot := sync.OnceValue(func() *origins { return r.originsOf(recorded) })
	for _, one := range updated {
		other, paired := unpaired[one.ID]
		delete(unpaired, one.ID)
		if r.reshuffled && one.Flags&state.Spawned == 0 {
			r.authored[one.ID] = true
		}
		if !paired {
			if !r.isYetToCome(&one) {
				was = append(was, one)
			}
			continue
		}
		var origin func() *codec.Origin
		switch k := r.kindOf(&one); {
		case k == nil:
		case r.reshuffled && (one.Version < k.version() || !bytes.Equal(one.State, before[one.ID].State)):
			origin = func() *codec.Origin { return ofSlot().of(one.ID) }
		case one.Version < k.version():
			origin = func() *codec.Origin { return r.originsOf([]state.Record{before[one.ID]}).of(one.ID) }
		}
		if failed := r.alignRecord(&one, &other, origin); failed != nil && err == nil {
			err = fmt.Errorf("%s: %w", describe(&one), failed)
		}
		was, is = append(was, one), append(is, other)
	}
	for _, other := range unpaired {
		// A migration may move a component here from a scene that the recording has not reached.
		k := r.kindOf(&other)
		moved := (r.reach.ids[other.ID] || r.reach.kinds[k]) && other.Flags&state.Spawned == 0 && !r.authored[other.ID]
		if k == nil || !moved && !r.isNew(k) || r.reshuffled && ofSlot() == nil {
			is = append(is, other)
		}
	}
	was, is = r.withoutSecrets(was, is)
	return was, is, err
}

func byIDs(list []state.Record) map[state.SaveID]state.Record {
	index := make(map[state.SaveID]state.Record, len(list))
	for _, record := range list {
		index[record.ID] = record
	}
	return index
}

// kindOf returns the type of one of this machine's own records, or nil.
func (r *Recording) kindOf(record *state.Record) *kind {
	if k := r.m.byName[record.Type]; k != nil && record.Process == r.m.process && record.Version <= k.version() {
		return k
	}
	return nil
}

// isYetToCome reports whether a migration has put a component into a scene whose builder has not run.
func (r *Recording) isYetToCome(record *state.Record) bool {
	_, visited := r.m.state.World.Visited[record.Scene]
	return r.reshuffled && record.Flags&state.Spawned == 0 && record.Scene != "" && !visited
}

// alignRecord brings two records of one component to the present version. origin is nil unless the first is migrated.
func (r *Recording) alignRecord(was, is *state.Record, origin func() *codec.Origin) (err error) {
	if is.Process != r.m.process { // a host keeps another process's record as it was sent
		is.Scene = r.m.changes.scene(is.Scene)
	}
	if r.Rearranged() {
		was.Order = is.Order
	}
	k := r.kindOf(was)
	if k == nil || k != r.kindOf(is) {
		return nil
	}
	if was.Type, is.Type = k.Name, k.Name; was.Version == is.Version && bytes.Equal(was.State, is.State) {
		return nil
	}
	defer recoverInto(&err)
	one, errOne := k.migrate(was, k.version())
	other, errOther := k.migrate(is, k.version())
	if err := cmp.Or(errOne, errOther); err != nil {
		return err
	}
	if one, other, err = r.alignState(k.GoType, one, other, origin); err == nil {
		was.State, was.Version, is.State, is.Version = one, k.version(), other, k.version()
	}
	return err
}

// alignState returns two states of one type as they are to be compared.
func (r *Recording) alignState(t reflect.Type, recorded, replayed []byte, origin func() *codec.Origin) (was, is []byte, err error) {
	defer recoverInto(&err)
	encode := r.m.types.Encode
	if r.m.format1 {
		encode = r.m.types.EncodeFormat1
	}
	align := func(from *codec.Origin) (was, is []byte, err error) {
		one, other, older, err := r.m.types.For(t).Align(recorded, replayed, from)
		if err != nil || !older && origin == nil {
			return recorded, replayed, err
		}
		if was, err = encode(one); err == nil {
			is, err = encode(other)
		}
		return was, is, err
	}
	if was, is, err = align(nil); err == nil && origin != nil && !bytes.Equal(was, is) {
		return align(origin())
	}
	return was, is, err
}
