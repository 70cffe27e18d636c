package slotfile

import (
	"encoding/binary"
	"runtime"
	"sync/atomic"

	"github.com/klauspost/compress/zstd"
	"github.com/zeebo/xxh3"

	"github.com/reprise/reprise/internal/cursor"
	"github.com/reprise/reprise/internal/parallel"
)

// A long state is cut into pieces, each stored once under the hash of its
// contents. A save then compresses and writes only the pieces that are new.
const (
	// longState is the shortest state that is stored in pieces.
	longState = 2 << 10
	// Every piece but a state's last has from minPiece to maxPiece bytes.
	minPiece, maxPiece = 48 << 10, 64 << 10
	// maxCoders is how many pieces zstd works on at once. Each coder takes about a megabyte.
	maxCoders = 8
)

// piece is a part of a state.
type piece struct {
	key   key
	plain []byte
}

// cut splits a state into pieces. Where one ends depends on the bytes there and
// not on their offset, so what follows an insertion is soon cut as it was before.
func cut(state []byte) (pieces []piece) {
	for len(state) > 0 {
		end := len(state)
		if end > maxPiece {
			end = minPiece + landmark(state[minPiece:maxPiece])
		}
		pieces, state = append(pieces, piece{xxh3.Hash128(state[:end]).Bytes(), state[:end]}), state[end:]
	}
	return pieces
}

// landmark returns the place of the eight bytes that are greatest once scrambled.
func landmark(window []byte) (place int) {
	var greatest uint64
	for at := 0; at+8 <= len(window); at++ {
		if scrambled := little.Uint64(window[at:]) * 0x9e3779b97f4a7c15; scrambled > greatest {
			place, greatest = at, scrambled
		}
	}
	return place
}

// listOf returns what stands for a long state in its record: the keys of its pieces.
func listOf(pieces []piece) []byte {
	list := make([]byte, 0, len(pieces)*keySize)
	for _, p := range pieces {
		list = append(list, p.key[:]...)
	}
	return list
}

func coders() int { return min(runtime.GOMAXPROCS(0), maxCoders) }

type compressor = zstd.Encoder

func newCompressor() (*compressor, error) {
	return zstd.NewWriter(nil, zstd.WithEncoderConcurrency(coders()), zstd.WithEncoderLevel(zstd.SpeedFastest),
		zstd.WithEncoderCRC(false), zstd.WithWindowSize(maxPiece), zstd.WithAllLitEntropyCompression(true), zstd.WithLowerEncoderMem(true))
}

// value returns a piece as it is stored: a checksum, its length, and a zstd frame.
func (p piece) value(z *compressor) []byte {
	value := z.EncodeAll(p.plain, binary.AppendUvarint(make([]byte, sumSize, 64+len(p.plain)/4), uint64(len(p.plain))))
	little.PutUint64(value, checksum(0, p.key[:], value[sumSize:]))
	return value
}

// storedPiece is a piece whose bytes are borrowed from the file.
type storedPiece struct {
	size         int // when decompressed
	value, frame []byte
	listed       bool // by some record
}

func parsePiece(key, value []byte) (*storedPiece, error) {
	if len(key) != keySize || len(value) < sumSize || little.Uint64(value) != checksum(0, key, value[sumSize:]) {
		return nil, faultf("piece %.16x of a large record fails its checksum", key)
	}
	in := cursor.Cursor{Data: value[sumSize:]}
	size := in.Uvarint()
	if in.Bad || size == 0 || size > maxPiece {
		return nil, faultf("piece %x of a large record is malformed", key)
	}
	return &storedPiece{size: int(size), value: value, frame: in.Rest()}, nil
}

// expansion is the decompression of one piece into its place in a state.
type expansion struct {
	key   key
	frame []byte
	into  []byte
}

// expand fills each place, and writes nothing beyond it.
func expand(all []expansion) error {
	if len(all) == 0 {
		return nil
	}
	z, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(coders()), zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderMaxMemory(2*maxPiece))
	if err != nil {
		return err
	}
	defer z.Close()
	return parallel.Shares(len(all), 4, func(from, to int) error {
		return guarded(func() error {
			scratch := make([]byte, 0, maxPiece+16) // with room to spare, zstd copies whole words
			for _, e := range all[from:to] {
				plain, err := z.DecodeAll(e.frame, scratch)
				if err != nil || len(plain) != len(e.into) || xxh3.Hash128(plain).Bytes() != e.key {
					return faultf("piece %x of a large record does not decompress", e.key)
				}
				copy(e.into, plain)
			}
			return nil
		})
	})
}

// recent holds the stored values of the pieces that this process wrote last. A
// world's next save has many of the same, whichever slot it goes to.
var recent atomic.Pointer[map[key][]byte]

// maxRecent is how many bytes of them are kept.
const maxRecent = 8 << 20

func recentPieces() map[key][]byte {
	if known := recent.Load(); known != nil {
		return *known
	}
	return nil
}

func rememberPieces(entries []entry, values [][]byte) {
	known, size := map[key][]byte{}, 0
	for i := 0; i < len(entries) && size < maxRecent; i++ {
		known[entries[i].key], size = values[i], size+cap(values[i])
	}
	recent.Store(&known)
}
