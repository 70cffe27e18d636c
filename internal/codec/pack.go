package codec

import (
	"bytes"
	"encoding/binary"
	"maps"
	"math"
	"math/bits"
	"slices"
)

// row is how the items of a list are packed: see table.go. Only a flat type has
// one. That is a number, bool or SaveID, or a struct or array of flat types.
type row struct {
	item   *Plan
	glue   [][]byte
	leaves []leaf
}

// leaf is the part of an item that one column holds.
type leaf struct {
	plan   *Plan
	offset uintptr
}

func planRow(item *Plan) *row {
	r := &row{item: item, glue: [][]byte{nil}}
	if item.traits&^(partlySaved|floats) != 0 || !r.add(item, 0) || len(r.leaves) == 0 {
		return nil
	}
	rows.Store(item.index, r)
	return r
}

// add adds the columns of a part of the item, and reports whether that is flat.
func (r *row) add(p *Plan, offset uintptr) bool {
	glue := func() *[]byte { return &r.glue[len(r.leaves)] }
	switch {
	case p.foreign || p.size == 0 && p.form != formStruct || len(r.leaves) > maxColumns || len(*glue()) > maxGrowth*maxColumns:
		return false
	case p.form == formStruct:
		major := majorMap
		if p.toArray {
			major = majorArray
		}
		*glue() = appendHead(*glue(), major, uint64(len(p.fields)))
		return !slices.ContainsFunc(p.fields, func(f field) bool {
			if !p.toArray {
				*glue() = append(*glue(), f.key...)
			}
			return !r.add(f.plan, offset+f.offset)
		})
	case p.form == formArray && !p.ofBytes:
		*glue() = appendHead(*glue(), majorArray, uint64(p.typ.Len()))
		for i := range uintptr(p.typ.Len()) {
			if !r.add(p.elem, offset+i*p.elem.size) {
				return false
			}
		}
		return true
	case p.form == formForeign, p.form == formString, p.form == formTime:
		return false
	}
	r.leaves, r.glue = append(r.leaves, leaf{p, offset}), append(r.glue, nil)
	return len(r.leaves) <= maxColumns
}

// cells is one leaf of many items.
type cells struct {
	*Plan
	first  place
	stride uintptr
	count  int
}

func (c *cells) at(i int) place { return c.first.plus(uintptr(i) * c.stride) }

func (r *row) cells(leaf int, first place, count int) *cells {
	return &cells{r.leaves[leaf].plan, first.plus(r.leaves[leaf].offset), r.item.size, count}
}

// packed appends the items that lie in some memory as a packed list.
func (e *encoder) packed(buf []byte, r *row, memory []byte) []byte {
	if e.drafting && len(memory) >= minDrafted && e.depth < MaxDepth/2 {
		e.drafts++
		return appendDraft(buf, r, memory)
	}
	start, count := len(buf), len(memory)/int(r.item.size)
	buf = slices.Grow(buf, count*len(r.leaves)+maxGrowth) // each column takes a byte an item at least
	buf = appendHead(append(buf, tablePrefix+"\x82"...), majorUint, uint64(count))
	for i := range r.leaves {
		buf = e.column(append(buf, r.glue[i]...), r.cells(i, placeOf(memory), count))
	}
	buf = append(buf, r.glue[len(r.leaves)]...)
	if t, ok := readTable(buf[start:]); ok && t.tooWide() {
		return append(buf[:start], t.appendList(nil)...)
	}
	return buf
}

func (e *encoder) column(buf []byte, c *cells) []byte {
	switch c.form {
	case formBool:
		return c.appendNumbers(append(buf, legendPrefix+"\x82\x82\xf4\xf5"...), formUint, 1)
	case formSpelled:
		return e.spelledColumn(buf, c)
	case formInt, formUint:
		return c.appendNumbers(buf, c.form, c.narrowest())
	case formFloat:
		return c.appendFloats(buf)
	case formID:
		buf = append(buf, idsPrefix...)
	}
	buf = appendHead(buf, majorBytes, uint64(c.count)*uint64(c.size))
	for i := range c.count {
		buf = append(buf, c.at(i).bytes(c.size)...)
	}
	return buf
}

// narrowest returns the fewest bytes that hold each of the integers.
func (c *cells) narrowest() uintptr {
	if c.size == 1 {
		return 1
	}
	var used uint64
	for i := range c.count {
		n := c.at(i).load(c.size)
		if c.form == formInt {
			signed := extendSign(n, c.size)
			n = uint64(signed^signed>>63) << 1
		}
		used |= n
	}
	return widthOf(used)
}

func widthOf(n uint64) uintptr { return 1 << bits.Len(uint(max(bits.Len64(n), 1)-1)/8) }

// newColumn appends a typed array that is yet to be filled.
func newColumn(buf []byte, form form, width uintptr, count int) ([]byte, column) {
	size := count * int(width)
	buf = appendHead(appendHead(buf, majorTag, typedArrays[form][width]), majorBytes, uint64(size))
	buf = slices.Grow(buf, size)[:len(buf)+size]
	return buf, column{width: width, data: buf[len(buf)-size:]}
}

func (c *column) set(i int, n uint64) {
	switch c.width {
	case 1:
		c.data[i] = byte(n)
	case 2:
		binary.LittleEndian.PutUint16(c.data[2*i:], uint16(n))
	case 4:
		binary.LittleEndian.PutUint32(c.data[4*i:], uint32(n))
	default:
		binary.LittleEndian.PutUint64(c.data[8*i:], n)
	}
}

func (c *cells) appendNumbers(buf []byte, form form, width uintptr) []byte {
	buf, out := newColumn(buf, form, width, c.count)
	if c.size == 1 {
		gather(out.data, c.first, c.stride)
		return buf
	}
	for i := range c.count {
		out.set(i, c.at(i).load(c.size))
	}
	return buf
}

func (c *cells) appendFloats(buf []byte) []byte {
	buf, out := newColumn(buf, formFloat, c.size, c.count)
	quietNaN := uint64(0x7ff8 << 48)
	if c.size == 4 {
		quietNaN = 0x7fc0 << 16
	}
	for i := range c.count {
		if out.set(i, c.at(i).load(c.size)); math.IsNaN(c.at(i).float(c.size)) {
			out.set(i, quietNaN)
		}
	}
	return buf
}

// numbering is a map that is quick for the small keys that most constants have.
type numbering struct {
	small [256]uint32
	large map[uint64]uint32
}

func (m *numbering) get(key uint64) uint32 {
	if key < uint64(len(m.small)) {
		return m.small[key]
	}
	return m.large[key]
}

func (m *numbering) set(key uint64, n uint32) {
	if key < uint64(len(m.small)) {
		m.small[key] = n
	} else {
		m.large[key] = n
	}
}

// spelledColumn spells each value once, in a legend. That is sorted, so the column does not depend on the values' numbers.
func (e *encoder) spelledColumn(buf []byte, c *cells) []byte {
	index, values := numbering{large: map[uint64]uint32{}}, map[string]uint64{}
	cell := c.make(1).first
	for i := range c.count {
		if n := c.at(i).load(c.size); index.get(n) == 0 {
			index.set(n, 1)
			cell.store(c.size, n)
			values[string(e.value(nil, c.Plan, cell))] = n
		}
	}
	buf = appendHead(append(buf, legendPrefix+"\x82"...), majorArray, uint64(len(values)))
	for i, item := range slices.Sorted(maps.Keys(values)) {
		index.set(values[item], uint32(i))
		buf = append(buf, item...)
	}
	buf, out := newColumn(buf, formUint, widthOf(uint64(len(values)-1)), c.count)
	for i := range c.count {
		out.set(i, uint64(index.get(c.at(i).load(c.size))))
	}
	return buf
}

// packed reads a packed list: by column if it has the type's very shape, and otherwise item by item.
func (d *decoder) packed(p *Plan, data []byte, at place) (rest []byte, m *misfit) {
	item, rest := split(data)
	t, ok := openTable(item)
	if !ok {
		return nil, misfitf("is a packed list that is malformed")
	}
	first, m := d.makeItems(p, t.count, at)
	if m != nil || d.columns(p.row, t, first) {
		return rest, m
	}
	var buf []byte
	for i := 0; i < t.count && m == nil; i++ {
		buf = t.appendItem(buf[:0], i)
		_, m = d.item(p, i, buf, first)
	}
	return rest, m
}

// columns reports whether every column has gone into its leaf.
func (d *decoder) columns(r *row, t *table, first place) bool {
	if r == nil || !slices.EqualFunc(r.glue, t.glue, bytes.Equal) {
		return false
	}
	for i := range t.columns {
		if !d.column(&t.columns[i], r.cells(i, first, t.count)) {
			return false
		}
	}
	return true
}

func (d *decoder) column(from *column, to *cells) bool {
	switch {
	case from.legend != nil && to.form != formID && to.form != formArray:
		values, cell := make([]uint64, len(from.legend)), to.make(1).first
		for i, item := range from.legend {
			cell.store(to.size, 0)
			if _, m := d.value(to.Plan, item, cell); m != nil {
				return false
			}
			values[i] = cell.load(to.size)
		}
		for i := range to.count {
			to.at(i).store(to.size, values[from.number(i)])
		}
	case from.form != to.form || from.width > to.size || from.width < to.size && to.form != formInt && to.form != formUint:
		return false
	case to.size == 1:
		scatter(to.first, to.stride, from.data)
	case to.form == formID || to.form == formArray:
		for i := range to.count {
			copy(to.at(i).bytes(to.size), from.cell(i))
		}
	case to.form == formInt:
		for i := range to.count {
			to.at(i).store(to.size, uint64(extendSign(from.number(i), from.width)))
		}
	default:
		for i := range to.count {
			to.at(i).store(to.size, from.number(i))
		}
	}
	return true
}
