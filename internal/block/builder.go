package block

import (
	"encoding/binary"
	"maps"
	"slices"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/cursor"
	"github.com/reprise/reprise/state"
)

// maxKeptTable is the most rows whose memory a Builder or Decoder keeps from
// one block to the next.
const maxKeptTable = 4096

// manyRecords is how many are worth measuring before they are added.
const manyRecords = 256

// Builder collects steps into a block. The zero value is ready to use.
type Builder struct {
	// Hurry makes Seal several times as quick on a long block, which it leaves larger.
	Hurry bool
	// Uncompressed is for a block that is read once and not kept, such as a batch.
	Uncompressed bool

	cols     columns
	first    uint64
	messages uint64
	time     time.Duration
	began    time.Duration // the time of the first step
	captured int           // how many of the bytes are those of records
	longest  int           // state
	widest   int           // the most that the messages and records of one step weigh

	shapes     []knownShape
	shapeIndex map[shape]int
	lastShape  int
	idIndex    map[state.SaveID]uint32 // each SaveID's place in its column
}

// Add copies a step, which has at least one message, into the block. Only the
// first step's seq is kept: the others follow from it, or are all 0 if it is.
func (b *Builder) Add(s *bus.Step) {
	in := s.Input()
	if b.messages == 0 {
		b.first, b.began = in.Seq, s.Time
	}
	b.uvarint(headOfStep(s))
	b.varint(int64(s.Time - b.time))
	b.time = s.Time
	b.widest = max(b.widest, messageWeight*len(s.Messages)+recordWeight*len(s.Capture))
	for i := range s.Messages {
		m := &s.Messages[i]
		b.addMessage(m, i > 0 && m.From == in.To, flag(i == 0, s.NewIDs))
	}
	if len(s.Capture) > 0 {
		before := b.Size()
		b.uvarint(uint64(len(s.Capture)))
		if len(s.Capture) >= manyRecords {
			b.reserve(s.Capture)
		}
		for i := range s.Capture {
			b.addRecord(&s.Capture[i])
		}
		b.captured += b.Size() - before
	}
}

// reserve makes room for many records at once, which is quicker than growing by steps.
func (b *Builder) reserve(records []state.Record) {
	size := 0
	for i := range records {
		size += len(records[i].State)
	}
	b.cols[colStates] = slices.Grow(b.cols[colStates], size)
	b.cols[colIDs] = slices.Grow(b.cols[colIDs], len(records)*len(state.SaveID{}))
	if len(b.idIndex) < len(records) {
		larger := make(map[state.SaveID]uint32, len(b.idIndex)+len(records))
		maps.Copy(larger, b.idIndex)
		b.idIndex = larger
	}
}

func (b *Builder) addMessage(m *bus.Message, fromInputTo bool, newIDs uint64) {
	b.messages++
	flags := flagsOf(m, fromInputTo, newIDs)
	known := b.addShape(new(shapeOfMessage(m, flags)))
	b.addBytes(colPayloads, m.Data)
	if flags&hasCause != 0 {
		b.uvarint(lastSeq(b.first, b.messages) - m.Cause)
	}
	if flags&hasFrom != 0 {
		b.addID(m.From)
	}
	if flags&hasTo != 0 {
		b.addID(m.To)
	}
	if flags&hasN != 0 {
		b.addCounter(known, m.N)
	}
	if flags&hasBlob != 0 {
		b.addBytes(colBlobs, m.Blob)
	}
	if flags&hasErr != 0 {
		b.varint(int64(m.Err.Code))
		b.cols[colMeta] = cursor.AppendText(b.cols[colMeta], m.Err.Text)
	}
	if flags&hasID != 0 {
		b.cols[colMeta] = cursor.AppendText(b.cols[colMeta], m.ID)
	}
	if flags&hasNewIDs != 0 {
		b.uvarint(newIDs)
	}
}

func (b *Builder) addRecord(r *state.Record) {
	known := b.addShape(new(shapeOfRecord(r)))
	b.addID(r.ID)
	b.addCounter(known, r.Order)
	b.addBytes(colStates, r.State)
	b.longest = max(b.longest, len(r.State))
}

// addShape writes a shape's number, and the shape itself if it is new. Games
// repeat themselves, so a guess nearly always saves hashing four strings.
func (b *Builder) addShape(s *shape) *knownShape {
	if len(b.shapes) > 0 {
		if guess := b.shapes[b.lastShape].next; b.shapes[guess].equal(s) {
			b.lastShape = guess
			b.uvarint(uint64(guess))
			return &b.shapes[guess]
		}
	}
	i, known := b.shapeIndex[*s]
	if !known {
		i = len(b.shapes)
	}
	b.uvarint(uint64(i))
	if !known {
		if b.shapeIndex == nil {
			b.shapeIndex = map[shape]int{}
		}
		b.shapeIndex[*s] = i
		b.shapes = append(b.shapes, knownShape{shape: *s})
		b.uvarint(s.kind)
		b.uvarint(s.flags)
		for _, name := range s.names {
			b.cols[colMeta] = cursor.AppendText(b.cols[colMeta], name)
		}
	}
	b.shapes[b.lastShape].next = i
	b.lastShape = i
	return &b.shapes[i]
}

// addID writes 0 for a new SaveID, or else how far back its column has it.
func (b *Builder) addID(id state.SaveID) {
	count := uint32(len(b.cols[colIDs]) / len(id))
	if place, known := b.idIndex[id]; known {
		b.uvarint(uint64(count - place))
		return
	}
	if b.idIndex == nil {
		b.idIndex = map[state.SaveID]uint32{}
	}
	b.uvarint(0)
	b.cols[colIDs], b.idIndex[id] = append(b.cols[colIDs], id[:]...), count
}

func (b *Builder) addCounter(s *knownShape, n uint64) {
	b.varint(int64(n - s.counter))
	s.counter = n
}

func (b *Builder) addBytes(column int, data []byte) {
	b.uvarint(uint64(len(data)))
	col := b.cols[column]
	if need := len(col) + len(data); need > cap(col) {
		// Doubling copies a fifth of what append's gentler growth does.
		col = append(make([]byte, 0, max(need, 2*cap(col))), col...)
	}
	b.cols[column] = append(col, data...)
}

func (b *Builder) uvarint(v uint64) { b.cols[colMeta] = binary.AppendUvarint(b.cols[colMeta], v) }
func (b *Builder) varint(v int64)   { b.cols[colMeta] = binary.AppendVarint(b.cols[colMeta], v) }

// Size returns the bytes collected so far, before compression. It is 0 only
// for an empty builder.
func (b *Builder) Size() int { return b.cols.size() }

// Captured returns how much of [Builder.Size] the steps' captures take.
func (b *Builder) Captured() int { return b.captured }

// WorthPacking reports whether [Packer.Pack] would be time well spent: the steps came
// slowly enough to leave that time, or they hold a state that is long.
func (b *Builder) WorthPacking() bool {
	const leisure, several, long = 100 * time.Millisecond, 8, 512
	return b.time-b.began >= leisure && b.messages >= several || b.longest >= long
}

// Unhurried reports whether the block is small, and ends well after the one before
// did, as that of a tick or of a person's input does. There is then time to pack it too.
func (b *Builder) Unhurried(before time.Duration) bool {
	const pause, few, small = 4 * time.Millisecond, 256, 32 << 10
	return b.time-before >= pause && b.messages <= few && b.Size() <= small
}

// Weight returns the memory that decoding the block takes. No reader accepts
// a block above [MaxWeight].
func (b *Builder) Weight() int {
	return b.Size() + shapeWeight*len(b.shapes) + b.widest
}

// Seal compresses the steps into a block, and empties the builder.
func (b *Builder) Seal() Block {
	defer b.Reset()
	hurry := b.Hurry && b.Size() >= minHurried
	return b.cols.frame(b.first, b.messages, b.time, b.Weight(), func(column, size int) codec {
		if b.Uncompressed {
			return codecNone
		}
		return chooseCodec(column, size, hurry)
	})
}

// maxKeptColumn is the longest column whose memory a Builder keeps.
const maxKeptColumn = 2 << 20

// Reset empties the builder, keeping a bounded amount of memory for reuse.
func (b *Builder) Reset() {
	for i, col := range b.cols {
		b.cols[i] = col[:0]
		if cap(col) > maxKeptColumn {
			b.cols[i] = nil
		}
	}
	if len(b.shapes) > maxKeptTable || len(b.idIndex) > maxKeptTable {
		b.shapes, b.shapeIndex, b.idIndex = nil, nil, nil
	}
	clear(b.shapeIndex)
	clear(b.idIndex)
	b.shapes = b.shapes[:0]
	b.first, b.messages, b.time, b.widest, b.lastShape = 0, 0, 0, 0, 0
	b.began, b.captured, b.longest = 0, 0, 0
}
