// Package block packs runs of whole steps into compressed, checksummed frames.
// The block is the unit on disk, on the feed, in JetStream and of a client's
// batch. A log may store a block packed, which is much shorter, but needs the
// keyframe before it (pack.go). docs/formats.md specifies the bytes.
package block

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"time"

	"github.com/reprise/reprise/internal/cursor"
	"github.com/reprise/reprise/state"
)

// A block's weight is the memory that decoding it takes: its columns, its
// tables and its widest step. A frame may weigh only so much more than its own
// length, so a small hostile one cannot make a reader allocate much. A Builder
// pads the rare frame that compresses better than that.
const (
	// MaxWeight limits a block, and so the largest step or keyframe. It has room
	// for any that a machine within its own limits makes.
	MaxWeight = min(3<<30, math.MaxInt-1<<20)
	// MaxFrame is the length of the longest frame.
	MaxFrame = MaxWeight + 128

	freeWeight    = 8 << 20 // what any frame may weigh
	weightPerByte = 128     // what each of its bytes adds to that

	messageWeight = 256 // of each in the widest step
	recordWeight  = 128 // likewise
	shapeWeight   = 256
)

// A block keeps like bytes together, in columns that are compressed apart.
const (
	colMeta     = iota // structure, lengths, times, names
	colIDs             // each SaveID, usually once
	colPayloads        // JSON
	colStates          // CBOR
	colBlobs
	columnCount
)

type columns [columnCount][]byte

const checksumSize = 4

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Block is a run of whole steps. It is immutable.
type Block struct {
	First, Last uint64        // seqs; both 0 in a client's batch
	End         time.Duration // the time of the last step
	Frame       []byte        // self-contained: all that Parse needs
}

// Parse checks a frame's checksum and sizes. The block aliases frame. Errors
// wrap [state.ErrDamaged].
func Parse(frame []byte) (Block, error) {
	if len(frame) < checksumSize || binary.LittleEndian.Uint32(frame) != crc32.Checksum(frame[checksumSize:], castagnoli) {
		return Block{}, damaged("fails its checksum")
	}
	l, err := parseLayout(frame, MaxWeight)
	if err != nil {
		return Block{}, err
	}
	return Block{First: l.first, Last: lastSeq(l.first, l.messages), End: l.end, Frame: frame}, nil
}

func lastSeq(first, messages uint64) uint64 {
	if first == 0 {
		return 0
	}
	return first + messages - 1
}

// frame puts a block together from its columns. It pads a frame that is too
// short for its weight.
func (c *columns) frame(first, messages uint64, end time.Duration, weight int, choose func(column, size int) codec) Block {
	expected := 64
	for i, col := range c {
		if expected += len(col); choose(i, len(col)) != codecNone {
			expected -= len(col) * 2 / 3
		}
	}
	frame := make([]byte, checksumSize, expected)
	frame = binary.AppendUvarint(frame, first)
	frame = binary.AppendUvarint(frame, messages)
	frame = binary.AppendVarint(frame, int64(end))
	for i, col := range c {
		frame = appendColumn(frame, col, choose(i, len(col)))
	}
	if short := (weight-freeWeight)/weightPerByte + 1 - len(frame); short > 0 {
		frame = append(frame, make([]byte, short)...)
	}
	binary.LittleEndian.PutUint32(frame, crc32.Checksum(frame[checksumSize:], castagnoli))
	return Block{First: first, Last: lastSeq(first, messages), End: end, Frame: frame}
}

func (c *columns) size() (size int) {
	for _, col := range c {
		size += len(col)
	}
	return size
}

// StateBytes returns how many bytes of the frame hold the states of records.
func (b Block) StateBytes() int {
	l, _ := parseLayout(b.Frame, MaxWeight)
	return len(l.stored[colStates].data)
}

// layout is a frame taken apart, with its columns still compressed.
type layout struct {
	first, messages uint64
	end             time.Duration
	stored          [columnCount]storedColumn
	room            int // the weight left for tables and the widest step
}

func parseLayout(frame []byte, limit int) (layout, error) {
	c := cursor.Cursor{Data: frame}
	c.Take(checksumSize)
	l := layout{first: c.Uvarint(), messages: c.Uvarint(), end: time.Duration(c.Varint())}
	l.room = int(min(int64(limit), freeWeight+weightPerByte*int64(len(frame))))
	for i := range l.stored {
		var fits bool
		if l.stored[i], fits = readColumn(&c, l.room); !fits {
			return l, errTooHeavy
		}
		l.room -= l.stored[i].size
	}
	if c.Bad || l.first+l.messages < l.first || l.first != 0 && l.messages == 0 {
		return l, errMalformed
	}
	return l, nil
}

var (
	errMalformed = damaged("is malformed")
	errTooHeavy  = damaged("would take more memory than a block of its length may")
)

func damaged(what string) error { return fmt.Errorf("%w: a block %s", state.ErrDamaged, what) }
