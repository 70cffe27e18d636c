package block

import (
	"encoding/binary"
	"errors"
	"sync"

	"github.com/klauspost/compress/fse"

	"github.com/reprise/reprise/internal/cursor"
)

// A plane is one byte of each number of a stream, of which the last plane may use only
// a few bits. Most planes are short. One whose values are all as common is stored as
// those bits. One that has a few common values in no order takes less than a bit for
// each with FSE, whose table is a few bytes. One that repeats itself is compressed as a column is.
const codecFSE = codecPieces

var fseCoders = sync.Pool{New: func() any { return new(fse.Scratch) }}

// appendPlane appends a plane whose values have so many bits.
func appendPlane(buf, plane []byte, bits int) []byte {
	coder, scratch := fseCoders.Get().(*fse.Scratch), scratchBuffers.Get().(*[]byte)
	defer fseCoders.Put(coder)
	defer scratchBuffers.Put(scratch)
	coded, err := fse.Compress(plane, coder)
	how, other := codecFSE, chooseCodec(colStreams, len(plane), false)
	if errors.Is(err, fse.ErrUseRLE) {
		other = codecS2 // which takes a few bytes for a run
	} else if err != nil {
		other = codecNone
	}
	if other != codecNone {
		if *scratch = compress((*scratch)[:0], plane, other); err != nil || len(*scratch) <= len(coded) {
			coded, how, err = *scratch, other, nil
		}
	}
	if err != nil || len(coded)+1 >= bytesFor(len(plane), bits) {
		return appendBits(append(buf, byte(codecNone)), plane, bits)
	}
	return append(binary.AppendUvarint(buf, uint64(len(coded))<<2|uint64(how)), coded...)
}

// readPlane is the inverse of appendPlane, for size values. If the plane is
// malformed it returns another number of them. It may use the memory of *buf.
func readPlane(in *cursor.Cursor, size, bits int, buf *[]byte) (plane []byte) {
	head := in.Uvarint()
	if head == uint64(codecNone) {
		return readBits(in.Take(uint64(bytesFor(size, bits))), size, bits, buf)
	}
	stored := storedColumn{codec(head & 3), size, in.Take(head >> 2)}
	if stored.codec != codecFSE {
		plane, _ = stored.plain(buf)
		return plane
	}
	coder := fseCoders.Get().(*fse.Scratch)
	defer fseCoders.Put(coder)
	coder.DecompressLimit = size + 1
	if plane, err := fse.Decompress(stored.data, coder); err == nil {
		*buf = append((*buf)[:0], plane...)
		return *buf
	}
	return nil
}

func bytesFor(values, bits int) int { return int((int64(values)*int64(bits) + 7) / 8) }

// appendBits appends the low bits of each value, the first value's lowest.
func appendBits(buf, plane []byte, bits int) []byte {
	if bits == 8 {
		return append(buf, plane...)
	}
	pending, count := uint(0), 0
	for _, v := range plane {
		if pending, count = pending|uint(v)<<count, count+bits; count >= 8 {
			buf, pending, count = append(buf, byte(pending)), pending>>8, count-8
		}
	}
	if count > 0 {
		buf = append(buf, byte(pending))
	}
	return buf
}

func readBits(data []byte, size, bits int, buf *[]byte) []byte {
	if bits == 8 || len(data) == 0 {
		return data
	}
	*buf = (*buf)[:0]
	pending, count := uint(0), 0
	for range size {
		if count < bits {
			pending, count, data = pending|uint(data[0])<<count, count+8, data[1:]
		}
		*buf, pending, count = append(*buf, byte(pending&(1<<bits-1))), pending>>bits, count-bits
	}
	return *buf
}
