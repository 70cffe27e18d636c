package machine

import (
	"bytes"
	"maps"
	"slices"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/erased"
	"github.com/reprise/reprise/state"
)

// A migration leaves a field zero either because it was added later, or by mistake. A
// mistake leaves a recorded field unused, which shows when the migration is tried without it.
// Only a migration that uses them all gets the allowances for what has been added.

// storedField is a field of one version of a type, or a member of a topic's payload.
type storedField struct {
	of, key string
	version int
}

// uses reports whether a migration's result depends on each field of some data whose name is
// not one of those known. differs runs the migration on other data.
func (r *Recording) uses(f storedField, data []byte, known codec.Names, differs func(other []byte) bool) bool {
	for key, rest := range codec.Without(data, known) {
		if f.key = key; !r.carried[f] && !differs(rest()) {
			return false
		}
		r.carried[f] = true
	}
	return true
}

// origins is the [codec.Origin] of each record that migrations have made.
type origins struct {
	names codec.Names
	loud  map[state.SaveID][]byte
}

func (o *origins) of(id state.SaveID) *codec.Origin {
	if o == nil || o.loud[id] == nil {
		return nil
	}
	return &codec.Origin{Names: o.names, Loud: o.loud[id]}
}

// originsOf returns nil if the migrations of some records leave a field unused.
func (r *Recording) originsOf(recorded []state.Record) *origins {
	result, o := r.presentStates(recorded), &origins{names: codec.Names{}}
	known, loud := codec.Names{}, slices.Clone(recorded)
	for _, data := range result {
		known.Add(data)
	}
	for i, record := range recorded {
		if record.Process != r.m.process || bytes.Equal(result[record.ID], record.State) || codec.Valid(record.State) != nil ||
			r.m.changes.isRemoved(erased.ThingScene, record.Scene) || r.m.changes.isRemoved(erased.ThingType, record.Type) && !r.reshuffled {
			continue
		}
		if k := r.kindOf(&record); k != nil {
			known.AddFormer(k.plan)
			for _, m := range k.Migrations {
				known.AddFormer(r.m.types.For(m.From))
			}
		}
		used := r.uses(storedField{of: record.Type, version: record.Version}, record.State, known, func(other []byte) bool {
			altered := slices.Clone(recorded)
			altered[i].State = other
			return !maps.EqualFunc(r.presentStates(altered), result, bytes.Equal)
		})
		if !used {
			return nil
		}
		o.names.Add(record.State)
		loud[i].State = codec.Loud(record.State)
	}
	o.loud = r.presentStates(loud)
	return o
}

// presentStates takes records through all their migrations, and leaves out any that fails.
func (r *Recording) presentStates(recorded []state.Record) map[state.SaveID][]byte {
	states := map[state.SaveID][]byte{}
	updated, err := r.update(recorded, r.world(recorded))
	for i := 0; i < len(updated) && err == nil; i++ {
		record, k := &updated[i], r.kindOf(&updated[i])
		failed := protect(func() (err error) {
			if k != nil {
				record.State, err = k.migrate(record, k.version())
			}
			return err
		})
		if failed == nil && codec.Valid(record.State) == nil {
			states[record.ID] = record.State
		}
	}
	return states
}

// originOfPayload is originsOf for a payload that has been converted.
func (r *Recording) originOfPayload(topic string, recorded, converted []byte) *codec.Origin {
	convert := func(item []byte) []byte {
		data, _ := r.m.updatePayload(topic, codec.Value(item).JSON(), false) // nil if it fails
		return data
	}
	item, errOne := codec.FromPlainJSON(Canonical(recorded))
	result, errOther := codec.FromPlainJSON(converted)
	if errOne != nil || errOther != nil {
		return nil
	}
	known, names := codec.Names{}, codec.Names{}
	known.Add(result)
	names.Add(item)
	if !r.uses(storedField{of: topic}, item, known, func(other []byte) bool { return !SameJSON(convert(other), converted) }) {
		return nil
	}
	return &codec.Origin{Names: names, Loud: convert(codec.Loud(item))}
}
