package logfile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"iter"

	"github.com/reprise/reprise/internal/block"
	"github.com/reprise/reprise/state"
)

// After its preamble a file is a row of frames:
//
//	head: fence, checksum of the head, length of the body, kind
//	body
//	tail: checksum of every frame so far, fence
//
// A head is valid only at its own offset in its own file, so frames can be
// found from anywhere. Head and tail start and end with a byte that is not
// zero, which tells a torn write from damage.
const (
	fence         = 0xF7
	headSize      = 10
	tailSize      = 5
	frameOverhead = headSize + tailSize
	maxBody       = block.MaxFrame + markSize + 4
)

type kind byte

// A frame whose kind is a capital is the first of its commit: it is written only
// once everything before it is synced.
const (
	kindHeader        kind = 'H'
	kindKeyframe      kind = 'K'
	kindBlock         kind = 'B'
	kindSeal          kind = 'S'
	kindMore          kind = 'm' // a block in the same commit as the frame before
	kindMoreKeyframe  kind = 'k' // a whole keyframe, likewise
	kindPacked        kind = 'P' // a packed block that begins a run, and may refer to the keyframe before it
	kindMorePacked    kind = 'p' // a packed block in the same commit as the frame before
	kindFollowing     kind = 'F' // a packed block of the same run as the last one
	kindMoreFollowing kind = 'f' // one in the same commit as the frame before
	kindDifference    kind = 'd' // a keyframe as its difference from the one before, likewise
)

func (k kind) startsCommit() bool { return k < 'a' }

// within returns the kind for a frame that starts its commit, or does not.
func (k kind) within(commit []byte) kind {
	switch {
	case len(commit) == 0:
		return k
	case k == kindBlock:
		return kindMore
	case k == kindPacked:
		return kindMorePacked
	case k == kindFollowing:
		return kindMoreFollowing
	}
	return kindMoreKeyframe
}

func (k kind) isKeyframe() bool {
	return k == kindKeyframe || k == kindMoreKeyframe || k == kindDifference
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(seed uint32, data []byte) uint32 { return crc32.Update(seed, castagnoli, data) }

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", state.ErrDamaged, fmt.Sprintf(format, args...))
}

// A flaw is what keeps a frame from being read. Where it lies decides whether
// it is damage or the end of the log.
type flaw string

func (f flaw) Error() string { return string(f) }

const (
	errShort    flaw = "is cut off"
	errChecksum flaw = "fails its checksum"
	errMisfit   flaw = "does not follow from the frames before it"
)

func isFlaw(err error) bool {
	_, is := errors.AsType[flaw](err)
	return is
}

type frame struct {
	kind kind
	at   int64
	raw  []byte // head, body and tail
	body []byte
}

// chain is a place between two frames.
type chain struct {
	salt salt
	at   int64
	sum  uint32 // in the tail of the frame before
}

func (s salt) headSum(at int64, head []byte) uint32 {
	return checksum(uint32(s)^uint32(at)^uint32(at>>32), head[5:headSize])
}

// parseHead returns the kind and whole length of the frame whose head starts
// data, or a length of 0.
func (s salt) parseHead(at int64, data []byte) (kind, int64) {
	body := int64(binary.LittleEndian.Uint32(data[5:]))
	if data[0] != fence || body > maxBody || binary.LittleEndian.Uint32(data[1:]) != s.headSum(at, data) {
		return 0, 0
	}
	return kind(data[headSize-1]), body + frameOverhead
}

// appendFrame appends a frame whose body is the parts, and moves past it.
func (c *chain) appendFrame(buf []byte, k kind, parts ...[]byte) []byte {
	start := len(buf)
	buf = append(buf, fence, 0, 0, 0, 0, 0, 0, 0, 0, byte(k))
	for _, part := range parts {
		buf = append(buf, part...)
	}
	raw := buf[start:]
	binary.LittleEndian.PutUint32(raw[5:], uint32(len(raw)-headSize))
	binary.LittleEndian.PutUint32(raw[1:], c.salt.headSum(c.at, raw))
	c.at, c.sum = c.at+int64(len(raw)+tailSize), checksum(c.sum, raw)
	return append(binary.LittleEndian.AppendUint32(buf, c.sum), fence)
}

// A walker first reads minReadAhead bytes beyond what it needs, so that one small
// frame is cheap. It reads further ahead the longer it goes on, up to readAhead.
const minReadAhead, readAhead = 1 << 10, 128 << 10

// walker reads frames in order. It never reuses the memory of one.
type walker struct {
	chain
	r      io.ReaderAt
	limit  int64
	window []byte // what has been read from at on
	ahead  int64
	err    error // from finding its place
}

// walkFrom returns a walker at the start of any frame but the header.
func walkFrom(r io.ReaderAt, s salt, at, limit int64) *walker {
	w := &walker{r: r, chain: chain{salt: s, at: at - tailSize}, limit: limit}
	if w.err = w.fill(tailSize); w.err == nil {
		w.at, w.sum, w.window = at, binary.LittleEndian.Uint32(w.window), w.window[tailSize:]
	}
	return w
}

// fill makes the window at least n bytes long.
func (w *walker) fill(n int64) error {
	if n <= int64(len(w.window)) {
		return nil
	}
	if n > w.limit-w.at {
		return errShort
	}
	w.ahead = min(max(4*w.ahead, minReadAhead), readAhead)
	window := make([]byte, min(n+w.ahead, w.limit-w.at))
	kept := copy(window, w.window)
	read, err := w.r.ReadAt(window[kept:], w.at+int64(kept))
	w.window = window[:kept+read]
	switch {
	case n <= int64(len(w.window)):
		return nil
	case errors.Is(err, io.EOF):
		return errShort
	}
	return err
}

// next returns the next frame. With errChecksum it returns, as raw, the bytes
// that fail it, and stays where it is.
func (w *walker) next() (frame, error) {
	f := frame{at: w.at}
	if err := cmp.Or(w.err, w.fill(headSize)); err != nil {
		return f, err
	}
	k, length := w.salt.parseHead(w.at, w.window)
	if length == 0 {
		f.raw = w.window[:headSize]
		return f, errChecksum
	}
	if err := w.fill(length); err != nil {
		return f, err
	}
	tail := length - tailSize
	f.kind, f.raw, f.body = k, w.window[:length:length], w.window[headSize:tail:tail]
	sum := checksum(w.sum, f.raw[:tail])
	if sum != binary.LittleEndian.Uint32(f.raw[tail:]) || f.raw[length-1] != fence {
		return f, errChecksum
	}
	w.at, w.sum, w.window = w.at+length, sum, w.window[length:]
	return f, nil
}

// heads yields the offset and kind of every valid head in data, which lies at
// offset at of the file.
func (s salt) heads(at int64, data []byte) iter.Seq2[int64, kind] {
	return func(yield func(int64, kind) bool) {
		for i := 0; ; i++ {
			skip := bytes.IndexByte(data[i:], fence)
			if i += skip; skip < 0 || i+headSize > len(data) {
				return
			}
			if k, length := s.parseHead(at+int64(i), data[i:]); length > 0 && !yield(at+int64(i), k) {
				return
			}
		}
	}
}

// readSome reads what the file has of [from, to) into buf.
func readSome(r io.ReaderAt, buf []byte, from, to int64) ([]byte, error) {
	n, err := r.ReadAt(buf[:min(int64(len(buf)), to-from)], from)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return buf[:n], err
}
