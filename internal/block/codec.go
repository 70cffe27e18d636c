package block

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
)

// codec says how a column is stored.
type codec uint8

const (
	codecNone codec = iota
	codecZstd
	codecS2
)

const (
	// minCompressed is the shortest column worth the microseconds that zstd
	// needs to start.
	minCompressed = 256
	// maxZstd is the longest column that gets zstd. A longer one would hold up
	// its commit for many milliseconds, and S2 is several times as fast.
	maxZstd = 2 << 20
	// zstdSlack is spare capacity that lets the decoder copy whole words.
	zstdSlack = 16
)

// Every log in the process shares the compressors, and an idle process lets
// go of them.
var (
	compressors = sync.Pool{New: func() any {
		return must(zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
			zstd.WithEncoderCRC(false), zstd.WithWindowSize(256<<10), zstd.WithAllLitEntropyCompression(true)))
	}}
	decompressors = sync.Pool{New: func() any {
		return must(zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(false),
			zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderMaxMemory(2*maxZstd)))
	}}
	scratchBuffers = sync.Pool{New: func() any { return new([]byte) }}
)

// must panics on an error that only a wrong constant in this file can cause.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// appendColumn appends a column to a frame, compressed if that is shorter.
func appendColumn(frame, plain []byte, compress bool) []byte {
	head := uint64(len(plain)) << 2
	if compress && len(plain) >= minCompressed {
		scratch := scratchBuffers.Get().(*[]byte)
		defer scratchBuffers.Put(scratch)
		how := codecZstd
		if len(plain) > maxZstd {
			how = codecS2
			*scratch = s2.Encode((*scratch)[:cap(*scratch)], plain)
		} else {
			z := compressors.Get().(*zstd.Encoder)
			*scratch = z.EncodeAll(plain, (*scratch)[:0])
			compressors.Put(z)
		}
		if len(*scratch)+binary.MaxVarintLen32 < len(plain) {
			return appendText(binary.AppendUvarint(frame, head|uint64(how)), *scratch)
		}
	}
	return append(binary.AppendUvarint(frame, head), plain...)
}

func appendText[T string | []byte](buf []byte, text T) []byte {
	return append(binary.AppendUvarint(buf, uint64(len(text))), text...)
}

// storedColumn is a column as it lies in a frame.
type storedColumn struct {
	codec codec
	size  int // when decompressed
	data  []byte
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
		z := decompressors.Get().(*zstd.Decoder)
		out, err = z.DecodeAll(c.data, (*buf)[:0:c.size+zstdSlack])
		decompressors.Put(z)
	case codecS2:
		if size, _ := s2.DecodedLen(c.data); size == c.size {
			out, err = s2.Decode((*buf)[:size], c.data)
		}
	}
	if err != nil || len(out) != c.size {
		return nil, damaged("does not decompress")
	}
	return out, nil
}
