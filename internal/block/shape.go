package block

import (
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/state"
)

// shape is the part of a message or record that many others share. A block
// spells each shape out once, and then refers to it by number.
type shape struct {
	// For a message: its kind, which optional fields follow, and its topic,
	// source, audience and stream. For a record: its version, its flags, and
	// its type, scene and process.
	kind, flags uint64
	names       [4]string
}

func shapeOfMessage(m *bus.Message, flags uint64) shape {
	return shape{uint64(m.Kind), flags, [4]string{m.Topic, m.Source, m.Audience, m.Stream}}
}

func shapeOfRecord(r *state.Record) shape {
	return shape{uint64(r.Version), uint64(r.Flags), [4]string{r.Type, r.Scene, r.Process}}
}

// fillMessage sets the fields of a message that its shape holds.
func (s *shape) fillMessage(m *bus.Message) {
	m.Kind, m.Deferred = bus.Kind(s.kind), s.flags&isDeferred != 0
	m.Topic, m.Source, m.Audience, m.Stream = s.names[0], s.names[1], s.names[2], s.names[3]
}

// fillRecord sets the fields of a record that its shape holds.
func (s *shape) fillRecord(r *state.Record) {
	r.Version, r.Flags = int(s.kind), state.Flags(s.flags)
	r.Type, r.Scene, r.Process = s.names[0], s.names[1], s.names[2]
}

// equal is ==, spelled out so that it compiles to comparisons in place.
func (s *shape) equal(o *shape) bool {
	return s.kind == o.kind && s.flags == o.flags &&
		s.names[0] == o.names[0] && s.names[1] == o.names[1] && s.names[2] == o.names[2] && s.names[3] == o.names[3]
}

// knownShape is a row of a block's table of shapes.
type knownShape struct {
	shape
	counter uint64 // the last N or Order written with this shape
	next    int    // the Builder's guess: the shape that last followed this one
}

// The flags of a message's shape.
const (
	hasCause = 1 << iota
	hasFrom
	fromIsInputTo // From is the input's To, and is not written again
	hasTo
	hasN
	isDeferred
	hasBlob
	hasErr
	hasID
	hasNewIDs // on an input, for its step
)

func flagsOf(m *bus.Message, fromInputTo bool, newIDs uint64) uint64 {
	flags := flag(m.Cause != 0, hasCause) | flag(!m.To.IsZero(), hasTo) | flag(m.N != 0, hasN) | flag(m.Deferred, isDeferred) |
		flag(len(m.Blob) > 0, hasBlob) | flag(m.Err != nil, hasErr) | flag(m.ID != "", hasID) | flag(newIDs != 0, hasNewIDs)
	if !m.From.IsZero() {
		flags |= flag(fromInputTo, fromIsInputTo) | flag(!fromInputTo, hasFrom)
	}
	return flags
}

// A step starts with its count of messages, above these bits.
const (
	stepCaptured = 1 << iota
	stepHasRecords
	stepFlagBits = iota
)

func headOfStep(s *bus.Step) uint64 {
	return uint64(len(s.Messages))<<stepFlagBits | flag(s.Captured, stepCaptured) | flag(len(s.Capture) > 0, stepHasRecords)
}

func flag(set bool, bit uint64) uint64 {
	if set {
		return bit
	}
	return 0
}
