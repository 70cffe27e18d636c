package codec

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
)

// A long list of flat items is packed by column, which is quick to write and
// compresses well. It is stored as a tag on [count, shape]. The shape looks like
// one item, except that each number, bool, SaveID or run of bytes in it is a
// column: that part of all the items.
//
// This file reads such a list without a Go type.
const (
	minPacked  = 16  // items
	maxColumns = 64  // of an item
	maxGrowth  = 256 // bytes of an unpacked item for each column, so that unpacking has a limit
)

// table is a packed list. An item is glue[0], columns[0], glue[1] and so on to the last glue.
type table struct {
	count   int
	glue    [][]byte
	columns []column
}

type column struct {
	form   form // formInt, formUint, formFloat, formID, or formArray for bytes
	width  uintptr
	data   []byte
	legend [][]byte // if not nil, the numbers are indexes of these items
}

// The typed arrays of RFC 8746, little-endian, by width.
var typedArrays = map[form]map[uintptr]uint64{
	formUint:  {1: 64, 2: 69, 4: 70, 8: 71},
	formInt:   {1: 72, 2: 77, 4: 78, 8: 79},
	formFloat: {4: 85, 8: 86},
}

// openTable reads an item that is a sound packed list.
func openTable(item []byte) (t *table, ok bool) {
	if t, ok = readTable(item); !ok || t.tooWide() {
		return nil, false
	}
	for _, c := range t.columns {
		if c.legend != nil && c.largest() >= uint64(len(c.legend)) {
			return nil, false
		}
	}
	return t, true
}

func readTable(item []byte) (t *table, ok bool) {
	const start = tablePrefix + "\x82"
	if !hasPrefix(item, start) {
		return nil, false
	}
	count, shape := readHead(item[len(start):])
	if count.major != majorUint || count.arg == 0 || count.arg > uint64(len(item)) {
		return nil, false
	}
	t = &table{count: int(count.arg), glue: [][]byte{nil}}
	_, ok = t.readShape(shape)
	return t, ok && len(t.columns) > 0
}

func (t *table) readShape(data []byte) (rest []byte, ok bool) {
	h, rest := readHead(data)
	if h.major != majorMap && h.major != majorArray {
		item, rest := split(data)
		c, ok := readColumn(item, t.count)
		t.columns, t.glue = append(t.columns, c), append(t.glue, nil)
		return rest, ok && len(t.columns) <= maxColumns
	}
	t.addGlue(data[:len(data)-len(rest)])
	for ok = true; h.arg > 0 && ok; h.arg-- {
		if h.major == majorMap {
			var key []byte
			if key, rest = split(rest); majorOf(key) > majorText {
				return nil, false
			}
			t.addGlue(key)
		}
		rest, ok = t.readShape(rest)
	}
	return rest, ok
}

func (t *table) addGlue(glue []byte) {
	last := &t.glue[len(t.glue)-1]
	*last = append(*last, glue...)
}

func readColumn(item []byte, count int) (c column, ok bool) {
	if hasPrefix(item, legendPrefix+"\x82") {
		legend, numbers := split(item[len(legendPrefix)+1:])
		if c, ok = readColumn(numbers, count); !ok || c.form != formUint || c.legend != nil || majorOf(legend) != majorArray {
			return c, false
		}
		c.legend = itemsOf(legend)
		return c, len(c.legend) > 0 && !slices.ContainsFunc(c.legend, func(item []byte) bool { return majorOf(item) > majorText && majorOf(item) != majorSimple })
	}
	tag, content := readHead(item)
	switch {
	case tag.major == majorBytes:
		c.form, c.width, content = formArray, uintptr(tag.arg)/uintptr(count), item
	case hasPrefix(item, idsPrefix):
		c.form, c.width = formID, 16
	case tag.major == majorTag:
		c.form, c.width = typedArray(tag.arg)
	}
	if c.width == 0 || majorOf(content) != majorBytes {
		return c, false
	}
	_, c.data = readHead(content)
	return c, uint64(len(c.data)) == uint64(count)*uint64(c.width)
}

func typedArray(tag uint64) (form, uintptr) {
	for form, widths := range typedArrays {
		for width, known := range widths {
			if known == tag {
				return form, width
			}
		}
	}
	return formForeign, 0
}

func (t *table) tooWide() bool {
	size := len(bytes.Join(t.glue, nil))
	for _, c := range t.columns {
		if c.legend != nil {
			size += len(slices.MaxFunc(c.legend, func(a, b []byte) int { return len(a) - len(b) }))
		}
	}
	return size > maxGrowth*len(t.columns)
}

// number returns the bits of the i'th number.
func (c *column) number(i int) uint64 {
	switch c.width {
	case 1:
		return uint64(c.data[i])
	case 2:
		return uint64(binary.LittleEndian.Uint16(c.data[2*i:]))
	case 4:
		return uint64(binary.LittleEndian.Uint32(c.data[4*i:]))
	}
	return binary.LittleEndian.Uint64(c.data[8*i:])
}

func (c *column) largest() (n uint64) {
	if c.width == 1 {
		return uint64(slices.Max(c.data))
	}
	for i := range len(c.data) / int(c.width) {
		n = max(n, c.number(i))
	}
	return n
}

func (c *column) cell(i int) []byte { return c.data[i*int(c.width):][:c.width] }

func (c *column) appendItem(buf []byte, i int) []byte {
	switch {
	case c.legend != nil:
		return append(buf, c.legend[c.number(i)]...)
	case c.form == formUint:
		return appendHead(buf, majorUint, c.number(i))
	case c.form == formInt:
		return appendInt(buf, extendSign(c.number(i), c.width))
	case c.form == formFloat && c.width == 4:
		return appendFloat(buf, float64(math.Float32frombits(uint32(c.number(i)))))
	case c.form == formFloat:
		return appendFloat(buf, math.Float64frombits(c.number(i)))
	case c.form == formID:
		return append(append(buf, IDPrefix...), c.cell(i)...)
	}
	return appendString(buf, majorBytes, c.cell(i))
}

// appendItem appends the i'th item, as a list that is not packed has it.
func (t *table) appendItem(buf []byte, i int) []byte {
	for j := range t.columns {
		buf = t.columns[j].appendItem(append(buf, t.glue[j]...), i)
	}
	return append(buf, t.glue[len(t.columns)]...)
}

func (t *table) appendList(buf []byte) []byte {
	buf = appendHead(buf, majorArray, uint64(t.count))
	for i := range t.count {
		buf = t.appendItem(buf, i)
	}
	return buf
}

// unpackAll returns a valid item with no packed list in it.
func unpackAll(item []byte) []byte {
	if !bytes.Contains(item, []byte(tablePrefix)) {
		return item
	}
	var buf []byte
	for rest := item; len(rest) > 0; {
		h, next := readHead(rest)
		switch h.major {
		case majorBytes, majorText:
			next = next[h.arg:]
		case majorTag:
			var tagged []byte
			tagged, next = split(rest)
			if t, ok := openTable(tagged); ok {
				buf, rest = t.appendList(buf), next
			}
		}
		buf, rest = append(buf, rest[:len(rest)-len(next)]...), next
	}
	return buf
}
