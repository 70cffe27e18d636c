package records

import (
	"cmp"
	"fmt"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/state"
)

// Difference is how one component differs between two lists of records.
type Difference struct {
	ID    state.SaveID `json:"id"`
	Type  string       `json:"type"` // in the second list, if it is there
	Scene string       `json:"scene"`
	Kind  string       `json:"kind"` // "added", "removed" or "changed"

	// Changes holds the whole state of a record that was added or removed.
	// Changes to a record itself come first, with a Field that is no path:
	// "type", "scene", "version", "process", "order" or "flags".
	Changes []codec.Change `json:"changes"`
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
			diff.Changes = diffHeaders(a, b)
		}
		changes, failed := codec.Diff(a.State, b.State)
		if failed != nil && err == nil {
			err = fmt.Errorf("record %s (%s): %w", r.ID, r.Type, failed)
		}
		if diff.Changes = append(diff.Changes, changes...); len(diff.Changes) > 0 {
			diffs = append(diffs, diff)
		}
	})
	if err != nil {
		return nil, err
	}
	return diffs, nil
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

func diffHeaders(a, b *state.Record) (changes []codec.Change) {
	changes = appendChange(changes, "type", a.Type, b.Type)
	changes = appendChange(changes, "scene", a.Scene, b.Scene)
	changes = appendChange(changes, "version", a.Version, b.Version)
	changes = appendChange(changes, "process", a.Process, b.Process)
	changes = appendChange(changes, "order", a.Order, b.Order)
	if a.Flags != b.Flags {
		changes = append(changes, codec.Change{Field: "flags", From: codec.AppendFlags(nil, a.Flags), To: codec.AppendFlags(nil, b.Flags)})
	}
	return changes
}

func appendChange[T string | int | uint64](changes []codec.Change, name string, from, to T) []codec.Change {
	if from == to {
		return changes
	}
	return append(changes, codec.Change{Field: name, From: shown(from), To: shown(to)})
}

// shown returns the JSON of a string or a number, which cannot fail.
func shown(value any) []byte {
	data, _ := state.Encode(value)
	text, _ := state.ToJSON(data)
	return text
}
