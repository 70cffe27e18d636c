// Package boltimage writes a whole new bbolt file, from its first page to its last. That is
// several times as quick as putting each key, and works in a browser, where bbolt does not compile.
package boltimage

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"hash/fnv"
	"io"

	"github.com/reprise/reprise/internal/order"
)

// The measures of a bbolt file.
const (
	PageSize    = 4096
	PageHeader  = 16 // id, kind, count, overflow
	ElementSize = 16

	Magic   = 0xED0CDAED
	Version = 2
)

// The kinds of page.
const (
	BranchPage   = 0x01
	LeafPage     = 0x02
	MetaPage     = 0x04
	FreelistPage = 0x10
)

const (
	freelistID = 2 // after the two meta pages
	bucketFlag = 1 // of an element whose value is a bucket

	// fullPage is how much of a page is filled, so that values can grow a little before it splits.
	fullPage = PageSize * 95 / 100
	// maxInline is the size up to which a bucket's one page lies in its value, as bbolt has it.
	maxInline = PageSize / 4
	// writeSize is how much is written at a time.
	writeSize = 256 << 10
)

var native = binary.NativeEndian

// Pair is a key and its value.
type Pair struct{ Key, Value []byte }

// Writer lays out a file. Its methods do nothing after an error, which Close returns.
type Writer struct {
	out     io.WriterAt
	err     error
	written int64
	pages   []byte // that follow those

	buckets []Pair // that are complete
	name    string // of the one that is being added to,
	open    *tree  // if there is one
}

// NewWriter returns a writer to an empty file.
func NewWriter(out io.WriterAt) *Writer {
	w := &Writer{out: out, pages: make([]byte, freelistID*PageSize)}
	w.addPage(FreelistPage, 0, PageHeader)
	return w
}

// Add appends pairs to a bucket, and borrows their bytes until Close. All of a bucket's
// pairs must come in order of key, with none of another bucket between them.
func (w *Writer) Add(bucket string, pairs []Pair) {
	if w.open == nil || bucket != w.name {
		w.endBucket()
		w.name, w.open = bucket, &tree{w: w, kind: LeafPage}
	}
	w.open.add(pairs)
}

func (w *Writer) endBucket() {
	t := w.open
	if t == nil {
		return
	}
	value := words(0, 0) // its root page, and its counter
	if n, size := t.fitting(); t.children == nil && n == len(t.waiting) && size <= maxInline {
		page := make([]byte, size)
		setHeader(page, 0, LeafPage, n, 0)
		t.fill(page, t.waiting)
		value = append(value, page...)
	} else {
		value = words(t.root(), 0)
	}
	w.buckets, w.open = append(w.buckets, Pair{[]byte(w.name), value}), nil
}

// Close completes the file. It does not sync it.
func (w *Writer) Close() error {
	w.endBucket()
	t := tree{w: w, kind: LeafPage, flags: bucketFlag}
	t.add(order.Stable(w.buckets, func(a, b Pair) int { return bytes.Compare(a.Key, b.Key) }))
	root := t.root()
	w.flush()
	_, err := w.out.WriteAt(append(w.meta(0, root), w.meta(1, root)...), 0)
	return cmp.Or(w.err, err)
}

// addPage adds a page of at least size bytes, and fills in its header. It may be written to until the next is added.
func (w *Writer) addPage(kind uint16, count, size int) (id uint64, page []byte) {
	if len(w.pages) >= writeSize {
		w.flush()
	}
	start, overflow := len(w.pages), (size-1)/PageSize
	w.pages = append(w.pages, make([]byte, (1+overflow)*PageSize)...)
	id, page = uint64(w.written+int64(start))/PageSize, w.pages[start:]
	setHeader(page, id, kind, count, overflow)
	return id, page
}

func (w *Writer) flush() {
	if w.err == nil {
		_, w.err = w.out.WriteAt(w.pages, w.written)
	}
	w.written, w.pages = w.written+int64(len(w.pages)), w.pages[:0]
}

func setHeader(page []byte, id uint64, kind uint16, count, overflow int) {
	native.PutUint64(page, id)
	native.PutUint16(page[8:], kind)
	native.PutUint16(page[10:], uint16(count))
	put(page[12:], uint32(overflow))
}

// meta returns a meta page, as that of the commit with the same number.
func (w *Writer) meta(id, root uint64) []byte {
	page := make([]byte, PageSize)
	setHeader(page, id, MetaPage, 0, 0)
	meta := page[PageHeader:]
	put(meta, Magic, Version, PageSize, 0)
	copy(meta[16:], words(root, 0, freelistID, uint64(w.written/PageSize), id))
	sum := fnv.New64a()
	sum.Write(meta[:56])
	native.PutUint64(meta[56:], sum.Sum64())
	return page
}

func put(to []byte, values ...uint32) {
	for i, v := range values {
		native.PutUint32(to[4*i:], v)
	}
}

func words(values ...uint64) (bytes []byte) {
	for _, v := range values {
		bytes = native.AppendUint64(bytes, v)
	}
	return bytes
}
