package shelf

import (
	"compress/flate"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/reprise/reprise/state"
)

// An entry of a report is one deflate stream, which any zip program unpacks. It is
// compressed in pieces that do not refer to each other, so it can be read from anywhere.
const (
	pieceSize    = 256 << 10 // before compression
	cachedPieces = 16        // for each open entry
)

// PieceWriter compresses an entry of a report.
type PieceWriter struct {
	// Lengths has the compressed length of each piece. It is whole after Close.
	Lengths []int64

	to      counter
	deflate *flate.Writer
	taken   int // into the open piece
}

type counter struct {
	io.Writer
	written int64
}

func (c *counter) Write(p []byte) (int, error) {
	n, err := c.Writer.Write(p)
	c.written += int64(n)
	return n, err
}

// NewPieceWriter begins an entry.
func NewPieceWriter(to io.Writer) *PieceWriter {
	w := &PieceWriter{to: counter{Writer: to}}
	w.deflate, _ = flate.NewWriter(&w.to, flate.DefaultCompression) // only an unknown level is an error
	return w
}

func (w *PieceWriter) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		if w.taken == pieceSize {
			if err := w.endPiece(w.deflate.Flush); err != nil {
				return written, err
			}
		}
		var n int
		n, err = w.deflate.Write(p[written:min(len(p), written+pieceSize-w.taken)])
		written, w.taken = written+n, w.taken+n
	}
	return written, err
}

// Close ends the entry.
func (w *PieceWriter) Close() error { return w.endPiece(w.deflate.Close) }

func (w *PieceWriter) endPiece(flush func() error) error {
	err := flush()
	w.Lengths = append(w.Lengths, w.to.written)
	w.to.written, w.taken = 0, 0
	w.deflate.Reset(&w.to)
	return err
}

// pieceReader reads what a [PieceWriter] wrote. It is safe for concurrent use.
type pieceReader struct {
	file io.ReaderAt
	extent

	mu     sync.Mutex
	recent []*piece // the last used first
}

type piece struct {
	number int
	data   func() ([]byte, error)
}

func (r *pieceReader) ReadAt(p []byte, at int64) (n int, err error) {
	for n < len(p) {
		if at >= r.size {
			return n, io.EOF
		}
		data, err := r.piece(int(at / pieceSize)).data()
		if err != nil {
			return n, err
		}
		copied := copy(p[n:], data[at%pieceSize:])
		n, at = n+copied, at+int64(copied)
	}
	return n, nil
}

func (r *pieceReader) piece(number int) *piece {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := &piece{number, sync.OnceValues(func() ([]byte, error) { return r.inflate(number) })}
	if i := slices.IndexFunc(r.recent, func(p *piece) bool { return p.number == number }); i >= 0 {
		p = r.recent[i]
		r.recent = slices.Delete(r.recent, i, i+1)
	}
	r.recent = slices.Insert(r.recent[:min(len(r.recent), cachedPieces-1)], 0, p)
	return p
}

func (r *pieceReader) inflate(number int) ([]byte, error) {
	from, start := r.bounds[number], int64(number)*pieceSize
	data := make([]byte, min(pieceSize, r.size-start))
	if _, err := io.ReadFull(flate.NewReader(io.NewSectionReader(r.file, from, r.bounds[number+1]-from)), data); err != nil {
		//nolint:errorlint // a reader of logs would take a wrapped io.ErrUnexpectedEOF for the end
		return nil, fmt.Errorf("%w: the report does not unpack from byte %d of this entry on: %v\nask for it again", state.ErrDamaged, start, err)
	}
	return data, nil
}
