package records

import (
	"bytes"
	"cmp"
	"fmt"
	"iter"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/state"
)

// Difference is how one component differs between two lists of records.
type Difference struct {
	ID    state.SaveID `json:"id"`
	Type  string       `json:"type"` // in the second list, if it is there
	Scene string       `json:"scene"`
	Kind  string       `json:"kind"` // "added", "removed" or "changed"

	header   []codec.Difference
	from, to codec.Value
}

// Changes yields each field that differs, or the whole state of a record that was
// added or removed. Changes to a record itself come first, with a Field that is
// no path: "type", "scene", "version", "process", "order" or "flags". There may
// be millions, so they are worked out at each call, from the records' own bytes.
func (d *Difference) Changes() iter.Seq[codec.Difference] {
	return func(yield func(codec.Difference) bool) {
		for _, change := range d.header {
			if !yield(change) {
				return
			}
		}
		codec.Differences(d.from, d.to)(yield)
	}
}

// Diff compares two lists of records, which may be in any order and are
// left as they are. The result is sorted by state.SaveID. A record with an empty
// State counts as absent.
func Diff(from, to []state.Record) (diffs []Difference, err error) {
	byID := func(a, b *state.Record) int { return a.ID.Compare(b.ID) }
	codec.Join(present(from), present(to), byID, func(a, b *state.Record) {
		r := cmp.Or(b, a)
		diff := Difference{ID: r.ID, Type: r.Type, Scene: r.Scene, Kind: codec.Changed}
		switch {
		case a == nil:
			a, diff.Kind = &state.Record{}, codec.Added
		case b == nil:
			b, diff.Kind = &state.Record{}, codec.Removed
		default:
			diff.header = diffHeaders(a, b)
		}
		if failed := diff.open(a.State, b.State); failed != nil && err == nil {
			err = fmt.Errorf("record %s (%s): %w", r.ID, r.Type, failed)
		}
		for range diff.Changes() {
			diffs = append(diffs, diff)
			break
		}
	})
	if err != nil {
		return nil, err
	}
	return diffs, nil
}

func (d *Difference) open(from, to []byte) (err error) {
	if bytes.Equal(from, to) {
		return nil
	}
	if d.from, err = codec.Open(from); err == nil {
		d.to, err = codec.Open(to)
	}
	return err
}

func present(records []state.Record) []*state.Record {
	list := make([]*state.Record, 0, len(records))
	for i := range records {
		if len(records[i].State) > 0 {
			list = append(list, &records[i])
		}
	}
	return list
}

func diffHeaders(a, b *state.Record) (changes []codec.Difference) {
	changes = appendChange(changes, "type", a.Type, b.Type)
	changes = appendChange(changes, "scene", a.Scene, b.Scene)
	changes = appendChange(changes, "version", a.Version, b.Version)
	changes = appendChange(changes, "process", a.Process, b.Process)
	changes = appendChange(changes, "order", a.Order, b.Order)
	if a.Flags != b.Flags {
		changes = append(changes, codec.Difference{Field: "flags", From: flagsOf(a), To: flagsOf(b)})
	}
	return changes
}

func appendChange[T string | int | uint64](changes []codec.Difference, name string, from, to T) []codec.Difference {
	if from == to {
		return changes
	}
	one, _ := codec.Encode(from) // any string or number can be encoded
	other, _ := codec.Encode(to)
	return append(changes, codec.Difference{Field: name, From: one, To: other})
}

func flagsOf(r *state.Record) codec.Value {
	names, _ := codec.FromJSON(codec.AppendFlags(nil, r.Flags)) // it is JSON
	return names
}
