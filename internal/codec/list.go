package codec

import (
	"bytes"
	"slices"
)

// This file reads a list without a Go type, in whichever way it is stored, and never unpacks a whole one.

// minByteList is the shortest byte string whose bytes the tools take as a list's
// items. A shorter one, such as a generator's state, reads better as one value.
const minByteList = 256

// list gives the items of an array, a packed list or a byte string, in ascending order.
type list struct {
	count int
	table *table // nil for an array

	rest []byte // of an array, from the item with the index next
	next int
}

func openList(item []byte) (l list, ok bool) {
	switch h, body := readHead(item); h.major {
	case majorArray:
		return list{count: int(h.arg), rest: body}, true
	case majorBytes:
		l.table, ok = &table{len(body), make([][]byte, 2), []column{{form: formUint, width: 1, data: body}}}, true
	default:
		l.table, ok = openTable(item)
	}
	if ok {
		l.count = l.table.count
	}
	return l, ok
}

// openLongList is openList, except that it takes no short byte string.
func openLongList(item []byte) (l list, ok bool) {
	l, ok = openList(item)
	return l, ok && (majorOf(item) != majorBytes || l.count >= minByteList)
}

// item returns the i'th item, or nil past the end. Unless the list is an array, it is appended to buf.
func (l *list) item(buf []byte, i int) (item []byte) {
	switch {
	case i >= l.count:
		return nil
	case l.table != nil:
		return l.table.appendItem(buf, i)
	}
	for ; l.next <= i; l.next++ {
		item, l.rest = split(l.rest)
	}
	return item
}

// mismatches finds the items in which two lists may differ.
type mismatches struct {
	a, b *table // nil unless both lists are packed, with items of one shape
	next []int  // for each column, the first cell that differs, from where it was last searched
}

func mismatchesOf(a, b *list) *mismatches {
	if a.table == nil || b.table == nil || !slices.EqualFunc(a.table.glue, b.table.glue, bytes.Equal) {
		return &mismatches{}
	}
	return &mismatches{a.table, b.table, slices.Repeat([]int{-1}, len(a.table.columns))}
}

// from returns the first index, from i on, that is worth comparing.
func (m *mismatches) from(i int) int {
	if m.a == nil {
		return i
	}
	for j := range m.next {
		if m.next[j] < i {
			m.next[j] = mismatch(&m.a.columns[j], &m.b.columns[j], i, min(m.a.count, m.b.count))
		}
	}
	return slices.Min(m.next)
}

// mismatch returns the first cell from i on in which two columns differ, or else at least end.
func mismatch(a, b *column, i, end int) int {
	if a.form == b.form && a.width == b.width && slices.EqualFunc(a.legend, b.legend, bytes.Equal) {
		const run = 256 // cells that are compared at once
		for w := int(a.width); i+run <= end && bytes.Equal(a.data[i*w:][:run*w], b.data[i*w:][:run*w]); {
			i += run
		}
		for i < end && bytes.Equal(a.cell(i), b.cell(i)) {
			i++
		}
		return i
	}
	var one, other []byte
	for ; i < end; i++ {
		if one, other = a.appendItem(one[:0], i), b.appendItem(other[:0], i); !bytes.Equal(one, other) {
			break
		}
	}
	return i
}
