package block

import (
	"encoding/binary"
	"sync"

	"github.com/klauspost/compress/huff0"
	"github.com/klauspost/compress/s2"

	"github.com/reprise/reprise/internal/cursor"
	"github.com/reprise/reprise/internal/parallel"
)

// The quick codec cuts a column into pieces, which every core compresses at
// once: with S2, and then with a Huffman code if that helps. It takes half the
// work of zstd, and about a third more room.
const (
	pieceSize      = 128 << 10
	shortPieceSize = 32 << 10 // for a column that would otherwise keep one core busy
)

// pieceCoder is the memory that it takes to code one piece at a time.
type pieceCoder struct {
	s2      []byte
	huffman huff0.Scratch
}

var pieceCoders = sync.Pool{New: func() any { return &pieceCoder{s2: make([]byte, s2.MaxEncodedLen(pieceSize))} }}

// quickPieces returns each piece as: the length of its S2 form, the length of
// the Huffman code of that or else 0, and the shorter of the two.
func quickPieces(plain []byte) [][]byte {
	size := pieceSize
	if len(plain) <= pieceSize {
		size = shortPieceSize
	}
	pieces := make([][]byte, (len(plain)+size-1)/size)
	edge := func(i int) int { return int(int64(len(plain)) * int64(i) / int64(len(pieces))) }
	_ = parallel.Shares(len(pieces), 1, func(from, to int) error {
		c := pieceCoders.Get().(*pieceCoder)
		defer pieceCoders.Put(c)
		for i := from; i < to; i++ {
			pieces[i] = c.encode(plain[edge(i):edge(i+1)])
		}
		return nil
	})
	return pieces
}

func (c *pieceCoder) encode(plain []byte) []byte {
	matched := s2.Encode(c.s2, plain)
	c.huffman.Reuse = huff0.ReusePolicyNone
	coded, _, err := huff0.Compress4X(matched, &c.huffman)
	stored := coded
	if err != nil {
		coded, stored = nil, matched
	}
	piece := make([]byte, 0, 2*binary.MaxVarintLen32+len(stored))
	piece = binary.AppendUvarint(binary.AppendUvarint(piece, uint64(len(matched))), uint64(len(coded)))
	return append(piece, stored...)
}

// decodeQuick appends to out, within its capacity.
func decodeQuick(out, data []byte) ([]byte, error) {
	c := pieceCoders.Get().(*pieceCoder)
	defer pieceCoders.Put(c)
	for in := (cursor.Cursor{Data: data}); in.At < len(data); {
		matched, err := c.readMatched(&in)
		if err != nil {
			return nil, err
		}
		size, err := s2.DecodedLen(matched)
		if err != nil || size > cap(out)-len(out) {
			return nil, errMalformed
		}
		if _, err := s2.Decode(out[len(out):len(out)+size], matched); err != nil {
			return nil, err
		}
		out = out[:len(out)+size]
	}
	return out, nil
}

// readMatched returns the S2 form of the next piece.
func (c *pieceCoder) readMatched(in *cursor.Cursor) ([]byte, error) {
	size, coded := in.Uvarint(), in.Uvarint()
	if in.Bad || size > uint64(len(c.s2)) {
		return nil, errMalformed
	}
	if coded == 0 {
		return in.Take(size), nil
	}
	_, streams, err := huff0.ReadTable(in.Take(coded), &c.huffman)
	if err != nil {
		return nil, err
	}
	return c.huffman.Decoder().Decompress4X(c.s2[:0:size], streams)
}
