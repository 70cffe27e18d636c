package block

import (
	"time"

	"github.com/reprise/reprise/internal/cursor"
	"github.com/reprise/reprise/state"
)

// A packed frame has a block's columns. That of payloads holds streams instead.
const colStreams = colPayloads

const (
	// A frame that refers to a keyframe may weigh baseShare times that much more.
	baseShare = 4
	// tableWeight is that of a shape, a template or a field, with its streams.
	tableWeight = 1 << 10
)

// coder writes a packed frame or reads one, so that the format is spelled out
// once. Each method takes a value and returns it. A coder that reads ignores what
// it is given, and returns what was written.
type coder struct {
	reading bool
	out     columns
	in      [columnCount]cursor.Cursor
	streams []*stream // that the frame has, in the order of their first use
	weight  int       // so far
	room    int       // for it
	bad     bool      // the frame is malformed or too heavy, and what is returned means nothing

	base  *Base
	based bool // something refers to it

	shapes     []*packedShape
	shapeIndex map[shape]int
	added      []state.SaveID // that the base does not have
	addedIndex map[state.SaveID]int
	nextPlace  int // in the base: a guess at the next SaveID

	lengths stream // of texts
}

func newWriter(base *Base) *coder {
	return &coder{base: base, room: MaxWeight, shapeIndex: map[shape]int{}, addedIndex: map[state.SaveID]int{}}
}

// finish returns the frame, unless no reader would accept it.
func (c *coder) finish(first, messages uint64, end time.Duration) (_ Block, ok bool) {
	c.out[colStreams] = append(c.out[colStreams], byte(flag(c.based, 1)))
	for _, s := range c.streams {
		c.out[colStreams] = s.appendTo(c.out[colStreams])
		c.spend(uint64(numberWeight * len(s.values)))
	}
	if !c.spend(uint64(c.out.size())) {
		return Block{}, false
	}
	return c.out.frame(first, messages, end, c.weight-c.allowance(), func(column, size int) codec {
		return chooseCodec(column, size+minCompressed/2, false) // packing is slow anyway, so zstd gets shorter ones too
	}), true
}

// begin makes a coder that reads ready for a frame. It calls base only if the frame refers to it.
func (c *coder) begin(frame []byte, base func() (*Base, error)) (layout, error) {
	l, err := parseLayout(frame, MaxWeight)
	if err != nil {
		return l, err
	}
	for i, stored := range l.stored {
		if c.in[i].Data, err = stored.plain(new([]byte)); err != nil {
			return l, err
		}
	}
	if c.base, c.based = noBase, c.in[colStreams].Uvarint() != 0; c.based {
		if c.base, err = base(); err != nil {
			return l, err
		}
	}
	c.room = l.room + min(c.allowance(), MaxWeight-l.room)
	return l, nil
}

var noBase = new(Base)

// nextFrame forgets a frame, and keeps the tables and the last number of each stream.
func (c *coder) nextFrame() {
	for _, s := range c.streams {
		*s = stream{last: s.last}
	}
	c.out, c.in, c.streams, c.weight, c.based = columns{}, [columnCount]cursor.Cursor{}, c.streams[:0], 0, false
}

func (c *coder) allowance() int {
	if !c.based {
		return 0
	}
	return baseShare * min(c.base.weight, MaxWeight/baseShare)
}

// spend counts memory that reading takes, and reports whether to go on.
func (c *coder) spend(weight uint64) bool {
	if c.bad = c.bad || weight > uint64(c.room-c.weight); !c.bad {
		c.weight += int(weight)
	}
	return !c.bad
}

// count is number for how many things follow, each of which has a weight.
func (c *coder) count(s *stream, n, weight int) int {
	return c.afford(c.number(s, uint64(n)), weight)
}

// afford pays for n things, and returns n, or 0 if there is no room for them.
func (c *coder) afford(n uint64, weight int) int {
	if !c.spend(min(n, MaxWeight+1) * uint64(weight)) {
		return 0
	}
	return int(n)
}

func (c *coder) number(s *stream, v uint64) uint64 {
	if !s.opened {
		c.open(s)
	}
	switch {
	case !c.reading:
		s.values = append(s.values, v)
	case len(s.values) == 0:
		v, c.bad = 0, true
	default:
		v, s.values = s.values[0], s.values[1:]
		s.last = v
	}
	return v
}

// near is number for a stream whose values may keep one distance from their hints.
func (c *coder) near(s *stream, v, hint uint64) uint64 {
	if !c.reading {
		s.offsets = append(s.offsets, v-hint)
		return c.number(s, v)
	}
	v = c.number(s, v)
	s.last = v + flag(s.hinted, hint)
	return s.last
}

func (c *coder) open(s *stream) {
	if s.opened, c.streams = true, append(c.streams, s); !c.reading {
		return
	}
	in := &c.in[colStreams]
	s.read(in, (c.room-c.weight)/numberWeight)
	c.bad = c.bad || in.Bad
	c.spend(uint64(numberWeight * len(s.values)))
}

// bytes keeps data in a column, and its length in a stream. It returns nil for none.
func (c *coder) bytes(column int, lengths *stream, data []byte) []byte {
	return c.take(column, c.number(lengths, uint64(len(data))), data)
}

func (c *coder) take(column int, n uint64, data []byte) []byte {
	if !c.reading {
		c.out[column] = append(c.out[column], data...)
		return data
	}
	data = c.in[column].Take(n)
	c.bad = c.bad || c.in[column].Bad
	return data
}

func (c *coder) text(text string) string { return string(c.bytes(colMeta, &c.lengths, []byte(text))) }

// packedShape is a shape, with the streams of the messages or records that have it.
type packedShape struct {
	shape
	from, to, cause, n stream
	payloads           payloads
}

// shape writes a shape's number, and the shape itself if it is new.
func (c *coder) shape(s *stream, is shape) *packedShape {
	i, known := c.shapeIndex[is]
	if !known {
		i = len(c.shapes)
	}
	if n := c.number(s, uint64(i)); n < uint64(len(c.shapes)) {
		return c.shapes[n]
	}
	added := &packedShape{shape: shape{kind: c.number(&c.lengths, is.kind), flags: c.number(&c.lengths, is.flags)}}
	for n, name := range is.names {
		added.names[n] = c.text(name)
	}
	if c.spend(tableWeight); !c.reading {
		c.shapeIndex[is] = i
	}
	c.shapes = append(c.shapes, added)
	return added
}

// place is where a SaveID is known from: 2n+1 for the nth record of the base, and
// 2n+2 for the nth that the run has added. In a stream, 0 adds one.
type place uint64

func (p place) inBase() bool { return p&1 == 1 }
func (p place) index() int   { return int((p - 1) >> 1) }

func (c *coder) id(s *stream, id state.SaveID) (state.SaveID, place) {
	var p place
	if !c.reading {
		p = c.placeOf(id)
	}
	switch p = place(c.number(s, uint64(p))); {
	case p == 0:
		copy(id[:], c.take(colIDs, uint64(len(id)), id[:]))
		if !c.reading {
			c.addedIndex[id] = len(c.added)
		}
		c.added = append(c.added, id)
		return id, place(2 * len(c.added))
	case p.inBase() && p < place(2*len(c.base.records)):
		return c.base.records[p.index()].ID, p
	case !p.inBase() && p <= place(2*len(c.added)):
		return c.added[p.index()], p
	}
	c.bad = true
	return id, 0
}

func (c *coder) placeOf(id state.SaveID) place {
	if i, ok := c.base.find(id, c.nextPlace); ok {
		c.based, c.nextPlace = true, i+1
		return place(2*i + 1)
	}
	if i, ok := c.addedIndex[id]; ok {
		return place(2*i + 2)
	}
	return 0
}
