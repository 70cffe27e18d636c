package machine

import (
	"bytes"

	"github.com/goccy/go-json/jsontext"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/state"
)

// Verifying a log, recovering from it and a guest's check of its own messages
// all go by the rules in this file. A replay first reads its log through a [Recording].

// SameMessage reports whether running the game again gave the message that was recorded.
func SameMessage(a, b *bus.Message) bool {
	return a.Seq == b.Seq && a.Cause == b.Cause && a.Kind == b.Kind && a.Topic == b.Topic && a.Source == b.Source &&
		a.From == b.From && a.To == b.To && a.Audience == b.Audience && a.Deferred == b.Deferred &&
		SameError(a.Err, b.Err) && (SameJSON(a.Data, b.Data) || sameRefusingResponse(a, b)) && bytes.Equal(a.Blob, b.Blob)
}

// SameError reports whether two messages were refused alike, or neither was.
// The words for a bad payload do not count: they are the decoder's, and change between releases.
func SameError(a, b *bus.Error) bool {
	return a == b || a != nil && b != nil && a.Code == b.Code && (a.Text == b.Text || a.Code == bus.ErrBadPayload.Code)
}

// sameRefusingResponse is [SameError] for a guest, whose refusals are in the payloads of its responses.
func sameRefusingResponse(a, b *bus.Message) bool {
	if a.Topic != respond.Topic() {
		return false
	}
	one, _ := respond.Payload(*a)
	other, _ := respond.Payload(*b)
	return one.Error != nil && one.Seq == other.Seq && SameError(one.Error, other.Error)
}

// SameJSON compares two payloads as values, since the spelling of JSON changes
// between releases, and with the order of a struct's fields.
func SameJSON(a, b []byte) bool { return bytes.Equal(a, b) || bytes.Equal(Canonical(a), Canonical(b)) }

// Canonical spells a payload in one way. Integers keep all their digits.
func Canonical(data []byte) []byte {
	if len(data) == 0 {
		return []byte("{}")
	}
	value := jsontext.Value(bytes.Clone(data))
	if value.Canonicalize(jsontext.CanonicalizeRawInts(false)) != nil {
		return data
	}
	return value
}

// FirstDifference returns the index of the first message that differs, or -1.
func FirstDifference(a, b []bus.Message, same func(a, b *bus.Message) bool) int {
	for i := range min(len(a), len(b)) {
		if !same(&a[i], &b[i]) {
			return i
		}
	}
	if len(a) != len(b) {
		return min(len(a), len(b))
	}
	return -1
}

// CheckCapture takes a capture, and reports whether it agrees with the recorded
// one. That may also hold records which have not changed: see [Machine.Freeze].
func (m *Machine) CheckCapture(recorded []state.Record) (capture []state.Record, agrees bool, err error) {
	if capture, err = m.Capture(); err != nil {
		return nil, false, err
	}
	rest := capture
	for _, want := range recorded {
		var have state.Record
		if len(rest) > 0 && rest[0].ID == want.ID {
			have, rest = rest[0], rest[1:]
		} else if have, _, err = m.Record(want.ID); err != nil {
			return nil, false, err
		}
		if len(have.State)+len(want.State) > 0 && !records.Same(have, want) {
			return capture, false, nil
		}
	}
	return capture, len(rest) == 0, nil
}
