package state

import (
	"cmp"
	"fmt"

	"github.com/reprise/reprise/internal/codec"
)

// Change is one value that differs between two states. Its Field is the path
// to the value: ".At.X", ".Items[3]", or "." for the whole state. From and To
// are JSON as [ToJSON] writes it, and nil where there is no value.
type Change = codec.Change

// RecordDiff is how one component differs between two lists of records.
type RecordDiff struct {
	ID    SaveID `json:"id"`
	Type  string `json:"type"` // in the second list, if it is there
	Scene string `json:"scene"`
	Kind  string `json:"kind"` // "added", "removed" or "changed"

	// Changes holds the whole state of a record that was added or removed.
	// Changes to a record itself come first, with a Field that is no path:
	// "type", "scene", "version", "process", "order" or "flags".
	Changes []Change `json:"changes"`
}

// DiffRecords compares two lists of records, which may be in any order and are
// left as they are. The result is sorted by SaveID. A record with an empty
// State counts as absent.
func DiffRecords(from, to []Record) (diffs []RecordDiff, err error) {
	byID := func(a, b *Record) int { return a.ID.Compare(b.ID) }
	codec.Join(present(from), present(to), byID, func(a, b *Record) {
		r := cmp.Or(b, a)
		diff := RecordDiff{ID: r.ID, Type: r.Type, Scene: r.Scene, Kind: codec.Changed}
		switch {
		case a == nil:
			a, diff.Kind = &Record{}, codec.Added
		case b == nil:
			b, diff.Kind = &Record{}, codec.Removed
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

func present(records []Record) []*Record {
	list := make([]*Record, 0, len(records))
	for i := range records {
		if len(records[i].State) > 0 {
			list = append(list, &records[i])
		}
	}
	return list
}

func diffHeaders(a, b *Record) (changes []Change) {
	changes = appendChange(changes, "type", a.Type, b.Type)
	changes = appendChange(changes, "scene", a.Scene, b.Scene)
	changes = appendChange(changes, "version", a.Version, b.Version)
	changes = appendChange(changes, "process", a.Process, b.Process)
	changes = appendChange(changes, "order", a.Order, b.Order)
	if a.Flags != b.Flags {
		changes = append(changes, Change{Field: "flags", From: appendFlags(nil, a.Flags), To: appendFlags(nil, b.Flags)})
	}
	return changes
}

func appendChange[T string | int | uint64](changes []Change, name string, from, to T) []Change {
	if from == to {
		return changes
	}
	return append(changes, Change{Field: name, From: shown(from), To: shown(to)})
}

// shown returns the JSON of a string or a number, which cannot fail.
func shown(value any) []byte {
	data, _ := Encode(value)
	text, _ := ToJSON(data)
	return text
}
