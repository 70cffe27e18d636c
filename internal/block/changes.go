package block

import (
	"bytes"
	"math"

	"github.com/reprise/reprise/internal/delta"
)

// A state is packed as its changes from an earlier one. Each field of a type has
// streams of its own, so a counter that rises alike in a thousand components takes
// a few bytes in all. These are the ways in which one CBOR item follows from another.
const (
	bySame    = iota
	byNumber  // an integer, or the bits of a float of the same width, by their difference
	byAmount  // a 64-bit float, by the float that was added to it
	byMembers // a map with the same keys, or the same tag, by each of its values
	byItems   // an array, by each of its items
	byDelta   // by the runs of bytes that the two share
	byLiteral
)

const (
	// maxDepth is how far into a state fields are told apart.
	maxDepth = 16
	// maxMembers is how many values of a map have a field each. The others share the last.
	maxMembers = 32
	// minDelta is the shortest item in which shared runs are looked for.
	minDelta = 48
	// Items may have moved in a collection of manyItems or more. Shared runs find
	// them, and are used if they leave at most one byte in deltaShare to say.
	manyItems  = 16
	deltaShare = 8
)

// field is the streams for one place in the states of one type.
type field struct {
	way, number, amount, length stream
	inner                       []*field
	depth                       int
}

func (c *coder) newField() *field {
	c.spend(tableWeight)
	return new(field)
}

func (c *coder) inside(f *field, n int) *field {
	if n = min(n, maxMembers-1); n == len(f.inner) {
		f.inner = append(f.inner, c.newField())
		f.inner[n].depth = f.depth + 1
	}
	return f.inner[n]
}

// state packs a state, which need not be CBOR. One that has not changed is read as was itself.
func (p *packing) state(f *field, is, was []byte) []byte {
	way, diff := p.way(f, is, was)
	if !p.spend(uint64(len(was))) || way == bySame {
		return was
	}
	if p.copied += len(was); !p.reading || len(was) <= maxInArena {
		return p.keep(p.follow(p.arena, f, is, was, way, diff), is)
	}
	if is = p.follow(p.spare.take(was), f, nil, was, way, nil); len(is) <= maxInArena {
		is = append([]byte(nil), is...) // so that it does not hold on to all that memory
	}
	p.spare.replace(was, is)
	return is
}

// item packs one item, and if it is being read, appends it to out.
func (c *coder) item(out []byte, f *field, is, was []byte) []byte {
	way, diff := c.way(f, is, was)
	return c.follow(out, f, is, was, way, diff)
}

func (c *coder) way(f *field, is, was []byte) (way uint64, diff []byte) {
	if !c.reading {
		way, diff = chooseWay(is, was, f.depth)
	}
	return c.number(&f.way, way), diff
}

func chooseWay(is, was []byte, depth int) (way uint64, diff []byte) {
	if bytes.Equal(is, was) {
		return bySame, nil
	}
	now, before := headOf(is), headOf(was)
	switch way = byLiteral; {
	case now.size == len(is) && now.isDouble() && before.isDouble() && addsBack(now, before):
		return byAmount, nil
	case now.size == len(is) && (now.isInteger() && before.isInteger() || now.isFloat() && before.isFloat() && now.size == before.size):
		return byNumber, nil
	case depth == maxDepth || depth == 0 && !isItem(is):
	case now.major == majorArray && now.shortest():
		way = byItems
	case now == before && (now.major == majorTag || now.major == majorMap && sameKeys(is[now.size:], was[now.size:], now.arg)):
		way = byMembers
	}
	if min(len(is), len(was)) < minDelta || way != byLiteral && (now.major == majorTag || now.arg < manyItems) {
		return way, nil
	}
	if diff = delta.Diff(was, is); len(diff) <= len(is)/deltaShare || way == byLiteral && len(diff) <= len(is)*3/4 {
		return byDelta, diff
	}
	return way, nil
}

// addsBack reports whether subtracting two floats loses nothing.
func addsBack(now, before head) bool {
	amount := now.double() - before.double()
	return !math.IsNaN(now.double()) && math.Float64bits(before.double()+amount) == now.arg
}

func isItem(data []byte) bool {
	item, rest := cutItem(data)
	return item != nil && len(rest) == 0
}

// sameKeys compares the first n keys of two maps, whose heads have been read.
func sameKeys(a, b []byte, n uint64) bool {
	for range n {
		var key, other []byte
		key, a = cutItem(a)
		if other, b = cutItem(b); !bytes.Equal(key, other) {
			return false
		}
		_, a = cutItem(a)
		_, b = cutItem(b)
	}
	return true
}

func (c *coder) follow(out []byte, f *field, is, was []byte, way uint64, diff []byte) []byte {
	if way == bySame {
		return c.put(out, was)
	}
	switch now, before := headOf(is), headOf(was); {
	case way == byNumber:
		v := before.number() + c.number(&f.number, now.number()-before.number())
		return c.putHead(out, before.withNumber(v))
	case way == byAmount:
		amount := math.Float64frombits(c.number(&f.amount, math.Float64bits(now.double()-before.double())))
		return c.putHead(out, before.withNumber(math.Float64bits(before.double()+amount)))
	case way == byMembers && f.depth < maxDepth && (before.major == majorMap || before.major == majorTag):
		return c.members(c.putHead(out, before), f, is[now.size:], was[before.size:], before)
	case way == byItems && f.depth < maxDepth:
		count := c.number(&f.length, now.arg)
		if before.major != majorArray {
			was, before = nil, head{}
		}
		return c.items(c.putHead(out, head{majorArray, count, sizeOfHead(count)}), f, is[now.size:], was[before.size:], count)
	case way == byDelta:
		if diff = c.bytes(colStates, &f.length, diff); c.reading {
			var err error
			is, err = delta.Apply(out[len(out):], was, diff, c.room-c.weight)
			c.bad = c.bad || err != nil
		}
		return c.put(out, is)
	case way == byLiteral:
		return c.put(out, c.bytes(colStates, &f.length, is))
	}
	c.bad = true
	return out
}

// members packs the values of a map, or what is under a tag. is and was follow its head.
func (c *coder) members(out []byte, f *field, is, was []byte, h head) []byte {
	if h.major == majorTag {
		return c.item(out, c.inside(f, 0), is, was)
	}
	for n := 0; uint64(n) < h.arg && !c.bad; n++ {
		var key, now, before []byte
		key, was = cutItem(was)
		before, was = cutItem(was)
		if !c.reading {
			now, is = cutItem(is[len(key):])
		}
		out = c.item(c.put(out, key), c.inside(f, n), now, before)
	}
	return out
}

// items packs each item of an array by the earlier one at its index, or past the
// end of those, by the one before it.
func (c *coder) items(out []byte, f *field, is, was []byte, count uint64) []byte {
	var last []byte
	for ; count > 0 && !c.bad; count-- {
		var now, before []byte
		if before, was = cutItem(was); before == nil {
			before = last
		}
		now, is = cutItem(is)
		start := len(out)
		if out, last = c.item(out, c.inside(f, 0), now, before), now; c.reading {
			last = out[start:]
		}
	}
	return out
}

// put pays for bytes of a state, and if it is being read, appends them.
func (c *coder) put(out, data []byte) []byte {
	if c.spend(uint64(len(data))) && c.reading {
		return append(out, data...)
	}
	return out
}

func (c *coder) putHead(out []byte, h head) []byte {
	if c.spend(uint64(h.size)) && c.reading {
		return h.appendTo(out)
	}
	return out
}
