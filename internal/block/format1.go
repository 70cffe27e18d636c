package block

import (
	"cmp"

	"github.com/klauspost/compress/huff0"
	"github.com/klauspost/compress/s2"

	"github.com/reprise/reprise/internal/cursor"
)

// decodePieces reads codecPieces, which only logs of format 1 hold. Each piece is
// an S2 block, which may be Huffman-coded. It appends to out, within its capacity.
func decodePieces(out, data []byte) ([]byte, error) {
	buf := make([]byte, s2.MaxEncodedLen(128<<10)) // the longest piece
	var huffman huff0.Scratch
	for in := (cursor.Cursor{Data: data}); len(in.Rest()) > 0; {
		size, coded := in.Uvarint(), in.Uvarint()
		piece := in.Take(cmp.Or(coded, size))
		if in.Bad || size > uint64(len(buf)) {
			return nil, errMalformed
		}
		var err error
		if coded > 0 {
			if _, piece, err = huff0.ReadTable(piece, &huffman); err == nil {
				piece, err = huffman.Decoder().Decompress4X(buf[:0:size], piece)
			}
		}
		if err == nil {
			out, err = decodeS2(out, piece)
		}
		if err != nil {
			return nil, err
		}
	}
	return out, nil
}
