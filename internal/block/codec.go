package block

import (
	"encoding/binary"
	"runtime"
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"

	"github.com/reprise/reprise/internal/cursor"
	"github.com/reprise/reprise/internal/parallel"
)

// codec says how a column is stored.
type codec uint8

const (
	codecNone codec = iota
	codecZstd
	codecPieces // read, but no longer written
	codecS2
)

const (
	// minCompressed is the shortest column worth the microseconds that zstd
	// needs to start.
	minCompressed = 256
	// maxZstd is the longest column that gets zstd. A longer one would hold up
	// its commit for many milliseconds.
	maxZstd = 4 << 20
	// Below minHurried bytes, S2 saves too little time to be worth its larger output.
	minHurried = 32 << 10
	// s2Share is how much of a long column one processor compresses at a time.
	s2Share = 256 << 10
	// maxUnshared is the longest column that is one zstd frame. That of a full block is.
	maxUnshared = 1<<20 + 64<<10
	// zstdSlack is spare capacity that lets the decoder copy whole words.
	zstdSlack = 16
)

// maxCoders is how many columns zstd works on at once, in the whole process.
// Each coder keeps about a megabyte.
const maxCoders = 8

// Every log in the process shares these. They hold channels, so they are made at
// start-up: made inside a testing/synctest bubble, they would be of no use outside it.
var (
	compressor   = newCompressor()
	decompressor = must(zstd.NewReader(nil, zstd.WithDecoderConcurrency(min(runtime.GOMAXPROCS(0), maxCoders)),
		zstd.WithDecoderLowmem(false), zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderMaxMemory(2*maxZstd)))
)

func newCompressor() *zstd.Encoder {
	z := must(zstd.NewWriter(nil, zstd.WithEncoderConcurrency(min(runtime.GOMAXPROCS(0), maxCoders)), zstd.WithEncoderLevel(zstd.SpeedFastest),
		zstd.WithEncoderCRC(false), zstd.WithWindowSize(256<<10), zstd.WithAllLitEntropyCompression(true), zstd.WithLowerEncoderMem(true)))
	z.EncodeAll(nil, nil) // its first use makes its channel
	return z
}

var scratchBuffers = sync.Pool{New: func() any { return new([]byte) }}

// must panics on an error that only a wrong constant in this file can cause.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// chooseCodec picks the codec to try on a column.
func chooseCodec(column, size int, hurry bool) codec {
	switch {
	case column == colIDs || size < minCompressed:
		return codecNone
	case size > maxZstd || hurry:
		return codecS2
	}
	return codecZstd
}

// appendColumn appends a column to a frame, compressed if that is shorter.
func appendColumn(frame, plain []byte, how codec) []byte {
	head := uint64(len(plain)) << 2
	if how != codecNone {
		scratch := scratchBuffers.Get().(*[]byte)
		defer scratchBuffers.Put(scratch)
		if *scratch = compress((*scratch)[:0], plain, how); len(*scratch)+binary.MaxVarintLen32 < len(plain) {
			return cursor.AppendText(binary.AppendUvarint(frame, head|uint64(how)), *scratch)
		}
	}
	return append(binary.AppendUvarint(frame, head), plain...)
}

// compress uses the memory of buf, which is empty. The processors share the work on a long column.
func compress(buf, plain []byte, how codec) []byte {
	switch {
	case how == codecZstd && len(plain) <= maxUnshared:
		return compressor.EncodeAll(plain, buf)
	case how == codecS2 && len(plain) <= s2Share:
		return s2.Encode(buf[:cap(buf)], plain)
	}
	shares := slices.Collect(slices.Chunk(plain, shareOf(how, len(plain))))
	_ = parallel.Shares(len(shares), 1, func(from, to int) error {
		scratch := scratchBuffers.Get().(*[]byte)
		defer scratchBuffers.Put(scratch)
		for i := from; i < to; i++ {
			*scratch = compress((*scratch)[:0], shares[i], how)
			shares[i] = slices.Clone(*scratch)
		}
		return nil
	})
	if how == codecS2 {
		return must(s2.ConcatBlocks(buf, shares...))
	}
	for _, frame := range shares {
		buf = append(buf, frame...)
	}
	return buf
}

func shareOf(how codec, size int) int {
	if how == codecS2 {
		return s2Share
	}
	return size/4 + 1
}

// decodeS2 appends to out, within its capacity.
func decodeS2(out, data []byte) ([]byte, error) {
	size, err := s2.DecodedLen(data)
	if err != nil || size > cap(out)-len(out) {
		return nil, errMalformed
	}
	_, err = s2.Decode(out[len(out):len(out)+size], data)
	return out[:len(out)+size], err
}

// storedColumn is a column as it lies in a frame.
type storedColumn struct {
	codec codec
	size  int // when decompressed
	data  []byte
}

// readColumn reads what appendColumn wrote, unless it would take more than room.
func readColumn(c *cursor.Cursor, room int) (_ storedColumn, fits bool) {
	head := c.Uvarint()
	size, how := head>>2, codec(head&3)
	if room < 0 || size > uint64(room) {
		return storedColumn{}, false
	}
	length := size
	if how != codecNone {
		length = c.Uvarint()
	}
	return storedColumn{how, int(size), c.Take(length)}, true
}

// plain returns the column's contents, in *buf if they had to be decompressed.
func (c storedColumn) plain(buf *[]byte) ([]byte, error) {
	if c.codec == codecNone {
		return c.data, nil
	}
	*buf = slices.Grow((*buf)[:0], c.size+zstdSlack)
	var out []byte
	err := errMalformed
	switch c.codec {
	case codecZstd:
		out, err = decompressor.DecodeAll(c.data, (*buf)[:0:c.size+zstdSlack])
	case codecS2:
		out, err = decodeS2((*buf)[:0:c.size], c.data)
	case codecPieces:
		out, err = decodePieces((*buf)[:0:c.size], c.data)
	}
	if err != nil || len(out) != c.size {
		return nil, damaged("does not decompress")
	}
	return out, nil
}
