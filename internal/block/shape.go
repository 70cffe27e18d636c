package block

// shape is the part of a message or record that many others share. A block
// spells each shape out once, and then refers to it by number.
type shape struct {
	// For a message: its kind, which optional fields follow, and its topic,
	// source, audience and stream. For a record: its version, its flags, and
	// its type, scene and process.
	kind, flags uint64
	names       [4]string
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

// A step starts with its count of messages, above these bits.
const (
	stepCaptured = 1 << iota
	stepHasRecords
	stepFlagBits = iota
)

func flag(set bool, bit uint64) uint64 {
	if set {
		return bit
	}
	return 0
}
