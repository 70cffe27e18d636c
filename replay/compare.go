package replay

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/state"
)

// messageDivergence reports that a step's message seq came out differently.
// Either side is nil if it has no such message.
func messageDivergence(step *bus.Step, seq uint64, recorded, replayed *bus.Message) *Divergence {
	d := divergedIn(step)
	d.Seq = seq
	side := func(m *bus.Message) *Message {
		if m == nil {
			return nil
		}
		clone := Message{*m, step.Time, d.Input.Seq}
		clone.Data, clone.Blob = bytes.Clone(m.Data), nil
		return &clone
	}
	d.Recorded, d.Replayed = side(recorded), side(replayed)
	if recorded != nil && replayed != nil && sameRoute(recorded, replayed) {
		d.add(messageDifferences(recorded, replayed)...)
	}
	return d
}

// at returns the i'th message, or nil.
func at(messages []bus.Message, i int) *bus.Message {
	if i < len(messages) {
		return &messages[i]
	}
	return nil
}

// messageDifferences lists the fields of the payloads that differ, which start
// with a dot, and then the other fields.
func messageDifferences(a, b *bus.Message) []Difference {
	var differences []Difference
	if !machine.SameJSON(a.Data, b.Data) {
		one, errOne := codec.FromPlainJSON(machine.Canonical(a.Data))
		other, errOther := codec.FromPlainJSON(machine.Canonical(b.Data))
		changes, err := codec.Diff(one, other)
		if errOne != nil || errOther != nil || err != nil || len(changes) == 0 {
			changes = []codec.Change{{Field: ".", From: appendPayload(nil, a.Data), To: appendPayload(nil, b.Data)}}
		}
		differences = differencesOf(nil, changes)
	}
	field := func(name string, one, other any) {
		recorded, _ := json.Marshal(one) // these are all numbers, texts and ids
		replayed, _ := json.Marshal(other)
		if !bytes.Equal(recorded, replayed) {
			differences = append(differences, Difference{nil, name, recorded, replayed})
		}
	}
	field("error", a.Err, b.Err)
	field("from", a.From, b.From)
	field("to", a.To, b.To)
	field("audience", a.Audience, b.Audience)
	field("source", a.Source, b.Source)
	field("deferred", a.Deferred, b.Deferred)
	if len(differences) == 0 {
		field("cause", a.Cause, b.Cause)
		field("seq", a.Seq, b.Seq)
	}
	if !bytes.Equal(a.Blob, b.Blob) {
		field("blob", fmt.Sprintf("%d bytes", len(a.Blob)), fmt.Sprintf("%d other bytes", len(b.Blob)))
	}
	return differences
}

func differencesOf(c *Component, changes []codec.Change) []Difference {
	differences := make([]Difference, len(changes))
	for i, change := range changes {
		differences[i] = Difference{c, change.Field, change.From, change.To}
	}
	return differences
}

// addRecords adds the fields in which two lists of records differ.
func (d *Divergence) addRecords(recorded, replayed []state.Record) error {
	diffs, err := records.Diff(recorded, replayed)
	if err != nil {
		return fmt.Errorf("%w: at seq %d: %w", state.ErrDamaged, d.Seq, err)
	}
	for _, diff := range diffs {
		component := &Component{ID: diff.ID, Type: diff.Type, Scene: diff.Scene}
		for c := range diff.Changes() {
			if len(d.Differences) == maxDifferences {
				d.More++
			} else {
				d.add(Difference{component, c.Field, c.From.JSON(), c.To.JSON()})
			}
		}
	}
	return nil
}
