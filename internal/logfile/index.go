package logfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/block"
)

// mark is a Mark with a place in the file.
type mark struct {
	eventlog.Mark
	blocks uint64 // how many come before it
	at     int64
}

const markSize = 32

func (m mark) append(buf []byte) []byte {
	for _, field := range [...]uint64{m.Seq, uint64(m.Time), m.blocks, uint64(m.at)} {
		buf = binary.LittleEndian.AppendUint64(buf, field)
	}
	return buf
}

func parseMark(data []byte) mark {
	field := func(i int) uint64 { return binary.LittleEndian.Uint64(data[8*i:]) }
	return mark{eventlog.Mark{Seq: field(0), Time: time.Duration(field(1))}, field(2), int64(field(3))}
}

// A keyframe's body starts with a link: its own mark, but with the offset of the
// keyframe before it, and a checksum. The links index a log that has no seal.
const linkSize = markSize + 4

func parseLink(body []byte, at int64) (m mark, previous int64, ok bool) {
	if len(body) < linkSize || binary.LittleEndian.Uint32(body[markSize:]) != checksum(0, body[:markSize]) {
		return m, 0, false
	}
	m = parseMark(body)
	previous, m.at = m.at, at
	return m, previous, true
}

// index sums up a log as far as some frame. Marks are only ever appended, so a
// copy of an index stays valid.
type index struct {
	marks  []mark
	last   eventlog.Mark // the last seq, and its time
	blocks uint64
	size   int64 // where the next frame starts
	sealed bool
	next   string // the session that a rollover went on in

	known []mark // marks that are expected, which are shared and not copied
}

// indexBefore returns the index of what precedes marks[n].
func indexBefore(marks []mark, n int) index {
	return index{marks: marks[:n:n], known: marks, last: marks[n].Mark, blocks: marks[n].blocks, size: marks[n].at}
}

// link returns the link of a keyframe that comes next.
func (x *index) link(m eventlog.Mark) []byte {
	previous := int64(0)
	if n := len(x.marks); n > 0 {
		previous = x.marks[n-1].at
	}
	link := mark{m, x.blocks, previous}.append(nil)
	return binary.LittleEndian.AppendUint32(link, checksum(0, link))
}

// seal returns the body of a seal that comes next.
func (x *index) seal(next string) []byte {
	body := binary.LittleEndian.AppendUint32(nil, uint32(len(x.marks)))
	for _, m := range x.marks {
		body = m.append(body)
	}
	return append(body, next...)
}

func parseSeal(body []byte) (marks []mark, next string, ok bool) {
	if len(body) < 4 {
		return nil, "", false
	}
	count, body := int64(binary.LittleEndian.Uint32(body)), body[4:]
	if count == 0 || count > int64(len(body)/markSize) {
		return nil, "", false
	}
	marks = make([]mark, count)
	for i := range marks {
		marks[i] = parseMark(body[i*markSize:])
	}
	return marks, string(body[count*markSize:]), true
}

func (x *index) addBlock(b block.Block) {
	x.last = eventlog.Mark{Seq: b.Last, Time: b.End}
	x.blocks++
}

func (x *index) addKeyframe(m eventlog.Mark) {
	n, next := len(x.marks), mark{m, x.blocks, x.size}
	if x.last = m; n < len(x.known) && x.known[n] == next {
		x.marks = x.known[: n+1 : n+1]
	} else {
		x.marks, x.known = append(x.marks, next), nil
	}
}

// add takes in the next frame, and returns its block if it is one. A frame that
// does not belong there is errMisfit, and changes nothing.
func (x *index) add(f frame) (b block.Block, err error) {
	if x.sealed {
		return b, errMisfit
	}
	switch f.kind {
	case kindBlock, kindMore, kindPacked, kindMorePacked, kindFollowing, kindMoreFollowing:
		if b, err = block.Parse(f.body); err != nil || len(x.marks) == 0 || b.First == 0 || b.First != x.last.Seq+1 {
			return block.Block{}, errMisfit
		}
		x.addBlock(b)
	case kindKeyframe, kindMoreKeyframe, kindDifference:
		m, _, ok := parseLink(f.body, f.at)
		if !ok || len(x.marks) == 0 && f.kind != kindKeyframe || len(x.marks) > 0 && m.Seq != x.last.Seq || !bytes.HasPrefix(f.body, x.link(m.Mark)) {
			return b, errMisfit
		}
		x.addKeyframe(m.Mark)
	case kindSeal:
		next, ok := bytes.CutPrefix(f.body, x.seal(""))
		if !ok || len(x.marks) == 0 || x.marks[len(x.marks)-1].blocks != x.blocks {
			return b, errMisfit
		}
		x.sealed, x.next = true, string(next)
	default:
		return b, errMisfit
	}
	x.size += int64(len(f.raw))
	return b, nil
}

// read takes in the walker's next frame.
func (x *index) read(w *walker) (frame, block.Block, error) {
	f, err := w.next()
	if err != nil {
		return f, block.Block{}, err
	}
	b, err := x.add(f)
	return f, b, err
}

// explain turns a flaw in the next frame into an error for people.
func (x *index) explain(err error) error {
	switch {
	case !isFlaw(err):
		return err
	case len(x.marks) == 0:
		return damaged("the first keyframe %v; use another copy or an earlier session", err)
	}
	return damaged("the frame at byte %d, after seq %d, %v\n%s", x.size, x.last.Seq, err, repairAdvice)
}

const repairAdvice = "copy out what is intact: reprise replay repair"

// inFile says which file an error is about.
func inFile(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", name, err)
}

func (x *index) info() eventlog.Info {
	first := x.marks[0]
	return eventlog.Info{
		FirstSeq: first.Seq + 1, LastSeq: x.last.Seq, Messages: x.last.Seq - first.Seq, Start: first.Time, End: x.last.Time,
		Sealed: x.sealed, Next: x.next, Bytes: x.size, Blocks: int(x.blocks), Keyframes: len(x.marks),
	}
}
