package records

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/reprise/reprise/state"
)

// Same reports whether two records are equal in every field.
func Same(a, b state.Record) bool {
	return a.ID == b.ID && bytes.Equal(a.State, b.State) && a.Type == b.Type && a.Scene == b.Scene &&
		a.Version == b.Version && a.Process == b.Process && a.Order == b.Order && a.Flags == b.Flags
}

// Set holds at most one record for each SaveID.
type Set map[state.SaveID]state.Record

// SetOf returns a set of the records. It shares their States, and never writes
// to them.
func SetOf(records []state.Record) Set {
	s := make(Set, len(records))
	for _, r := range records {
		s[r.ID] = r
	}
	return s
}

// Apply puts each change in the set, with a copy of its State. A change with an
// empty State removes its record.
func (s Set) Apply(changes []state.Record) {
	for _, r := range changes {
		if len(r.State) == 0 {
			delete(s, r.ID)
			continue
		}
		r.State = bytes.Clone(r.State)
		s[r.ID] = r
	}
}

// List returns the records in registration order, and by SaveID where that is
// equal. They share their States with the set.
func (s Set) List() []state.Record {
	list := slices.AppendSeq(make([]state.Record, 0, len(s)), maps.Values(s))
	slices.SortFunc(list, func(a, b state.Record) int {
		if a.Order != b.Order {
			return cmp.Compare(a.Order, b.Order)
		}
		return a.ID.Compare(b.ID)
	})
	return list
}

// Keyframe is a whole machine between two steps.
type Keyframe struct {
	Seq     uint64 // of the last message before it
	Time    time.Duration
	Records []state.Record // every component, saved or not
	Machine []byte         // everything else, as CBOR that only the machine reads
	Needs   uint64         // the oldest seq that a guest would need to recover, or 0
}
