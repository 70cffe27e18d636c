package block

import (
	"encoding/binary"
	"errors"
	"sync"

	"github.com/klauspost/compress/fse"

	"github.com/reprise/reprise/internal/cursor"
)

// A plane is one byte of each number of a stream. It is stored as a column is, but
// has a codec of its own. Most planes are short, and have a few common values in no
// order. Those take less than a bit each with FSE, whose table is a few bytes.
const codecFSE = codecPieces

var fseCoders = sync.Pool{New: func() any { return new(fse.Scratch) }}

func appendPlane(buf, plane []byte) []byte {
	coder := fseCoders.Get().(*fse.Scratch)
	defer fseCoders.Put(coder)
	coded, err := fse.Compress(plane, coder)
	switch {
	case errors.Is(err, fse.ErrUseRLE):
		return appendColumn(buf, plane, codecS2) // which takes a few bytes for a run
	case err != nil:
		return appendColumn(buf, plane, codecNone)
	}
	start := len(buf)
	if buf = appendColumn(buf, plane, chooseCodec(colStreams, len(plane), false)); len(buf)-start <= len(coded)+4 { // it repeats itself
		return buf
	}
	return cursor.AppendText(binary.AppendUvarint(buf[:start], uint64(len(plane))<<2|uint64(codecFSE)), coded)
}

// readPlane returns a plane of at most size bytes, or nil. It may use the memory of *buf.
func readPlane(in *cursor.Cursor, size int, buf *[]byte) (plane []byte) {
	stored, _ := readColumn(in, size)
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
