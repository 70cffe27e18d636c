package slotfile

import (
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/reprise/reprise/internal/cursor"
	"github.com/reprise/reprise/state"
)

// A slot has the bucket "slot", whose one key is the head; the bucket "global";
// a bucket "scene:NAME" for each scene; and the bucket "pieces", for the states
// that are long. docs/formats.md has the details.
const (
	format = 2 // format 1 has no lineage, and only plain states

	headBucket   = "slot"
	headKey      = "head"
	globalBucket = "global"
	piecesBucket = "pieces"
	scenePrefix  = "scene:"

	headMagic = "reprise slot"
	sumSize   = 8
	// The head starts the same in every format: magic, checksum, format, length.
	headPrefix = len(headMagic) + sumSize + 4 + 4
)

var little = binary.LittleEndian

// head describes a slot as a whole.
type head struct {
	Meta state.Meta `json:"meta"`
	// Stamp counts the writes to this file.
	Stamp uint64 `json:"stamp"`
	tally
	// Dictionary holds the samples against which short states are compressed.
	Dictionary []byte `json:"dictionary,omitempty"`
	// Shapes is those of the slot, packed so that a listing need not decode them.
	Shapes []byte `json:"shapes,omitempty"`

	format uint32 `cbor:"-"` // of the file that it was read from
}

// tally sums up a slot's records, so that none can be lost or be out of date.
type tally struct {
	Records uint64 `json:"records"`
	Bytes   uint64 `json:"bytes"`  // of their states
	Digest  uint64 `json:"digest"` // the sum of their checksums
}

func (t *tally) add(sum uint64, stateSize uint64) {
	t.Records++
	t.Bytes += stateSize
	t.Digest += sum
}

func (h *head) encode() ([]byte, error) {
	body, err := state.Encode(h)
	if err != nil {
		return nil, fmt.Errorf("its metadata: %w", err)
	}
	if len(body) > maxHead {
		return nil, fmt.Errorf("its metadata and thumbnail take %d bytes: the limit is %d", len(body), maxHead)
	}
	covered := append(little.AppendUint32(little.AppendUint32(nil, format), uint32(len(body))), body...)
	return append(little.AppendUint64([]byte(headMagic), xxh3.Hash(covered)), covered...), nil
}

// headSize returns the length of the head that data starts with, or 0.
func headSize(data []byte) int {
	if len(data) < headPrefix || string(data[:len(headMagic)]) != headMagic {
		return 0
	}
	size := little.Uint32(data[headPrefix-4:])
	if size > maxHead || int(size) > len(data)-headPrefix {
		return 0
	}
	return headPrefix + int(size)
}

func decodeHead(data []byte) (*head, error) {
	if len(data) == 0 || headSize(data) != len(data) {
		return nil, faultf("its head is malformed")
	}
	covered := data[len(headMagic)+sumSize:]
	if little.Uint64(data[len(headMagic):]) != xxh3.Hash(covered) {
		return nil, faultf("its head fails its checksum")
	}
	h := head{format: little.Uint32(covered)}
	if h.format > format {
		return nil, fmt.Errorf("%w: it has format %d, and this build reads up to format %d; use the newer build", state.ErrNewer, h.format, format)
	} else if h.format == 0 {
		return nil, faultf("its head is malformed")
	}
	if err := state.Decode(data[headPrefix:], &h); err != nil {
		return nil, faultf("its head is malformed: %v", err)
	}
	if len(h.Dictionary) > maxDictionary {
		return nil, faultf("its head is malformed")
	}
	return &h, nil
}

func bucketName(scene string) string {
	if scene == "" {
		return globalBucket
	}
	return scenePrefix + scene
}

func sceneOf(bucket string) (scene string, ok bool) {
	scene, ok = strings.CutPrefix(bucket, scenePrefix)
	if bucket == globalBucket {
		return "", true
	}
	return scene, ok && scene != ""
}

// checksum ties a record's body to its SaveID and, through the hash of its
// bucket's name, to its scene.
func checksum(bucketHash uint64, id, body []byte) uint64 {
	return xxh3.HashSeed(id, bucketHash^xxh3.Hash(body))
}

// maxValueOverhead bounds what a record's value holds besides names and state.
const maxValueOverhead = sumSize + 2 + 2*binary.MaxVarintLen64 + 2*binary.MaxVarintLen16

// form says how a record holds its state.
type form uint8

const (
	formPlain    form = iota
	formSqueezed      // compressed against the dictionary
	formPieces        // as the keys of its pieces
)

// appendFields appends the start of a record's body. Its content follows: the
// state, or the keys of its pieces. The checksum is that of the body before the
// content is squeezed, so a save can tell what changed and compress only that.
func appendFields(buf []byte, r *state.Record) []byte {
	buf = binary.AppendVarint(append(buf, byte(r.Flags)), int64(r.Version))
	buf = binary.AppendUvarint(buf, r.Order)
	return cursor.AppendText(cursor.AppendText(buf, r.Type), r.Process)
}

// body is a parsed record whose bytes are borrowed.
type body struct {
	form                  form
	flags                 state.Flags
	version               int
	order                 uint64
	typ, process, content []byte
}

func (b *body) parse(data []byte) (ok bool) {
	if len(data) == 0 {
		return false
	}
	in := cursor.Cursor{Data: data[1:]}
	b.flags, b.version, b.order = state.Flags(data[0]), in.Int(), in.Uvarint()
	b.typ, b.process = in.Text(), in.Text()
	b.content = in.Rest()
	return !in.Bad
}
