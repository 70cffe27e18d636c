// Package boltimage lays out a whole bbolt file in memory, for the browser, where
// bbolt does not compile. A slot from there is then a slot like any other.
package boltimage

import (
	"encoding/binary"
	"hash/fnv"
	"maps"
	"slices"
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
)

var native = binary.NativeEndian

// Pair is a key and its value.
type Pair struct{ Key, Value []byte }

// Of returns a file with some buckets, each of which has its pairs in order of key.
func Of(buckets map[string][]Pair) []byte {
	f := file(make([]byte, freelistID*PageSize))
	f.addPage(FreelistPage, 0, PageHeader)
	var roots []Pair
	for _, name := range slices.Sorted(maps.Keys(buckets)) {
		root := f.addTree(buckets[name], 0)
		roots = append(roots, Pair{[]byte(name), words(root, 0)}) // and the bucket's counter
	}
	root := f.addTree(roots, bucketFlag)
	f.setMeta(0, root)
	f.setMeta(1, root)
	return f
}

type file []byte

// addTree adds the leaves and then each level of branches, and returns the root.
func (f *file) addTree(pairs []Pair, flags uint32) (root uint64) {
	for kind := uint16(LeafPage); ; kind = BranchPage {
		var children []Pair // the first key of each page, and its id
		for {
			n, size := fitting(pairs, kind)
			root = f.addNode(kind, pairs[:n], size, flags)
			if n == len(pairs) && children == nil {
				return root
			}
			children = append(children, Pair{pairs[0].Key, words(root)})
			if pairs = pairs[n:]; len(pairs) == 0 {
				break
			}
		}
		pairs = children
	}
}

// fitting returns how many pairs go on the next page, and their size. bbolt needs
// two on every page but a root, even if the page then overflows.
func fitting(pairs []Pair, kind uint16) (n, size int) {
	for size = PageHeader; n < len(pairs); n++ {
		more := ElementSize + len(pairs[n].Key)
		if kind == LeafPage {
			more += len(pairs[n].Value)
		}
		if size+more > PageSize && n >= 2 && len(pairs)-n >= 2 {
			break
		}
		size += more
	}
	return n, size
}

// addNode adds a leaf or a branch: an element for each pair, and then the bytes that those point to.
func (f *file) addNode(kind uint16, pairs []Pair, size int, flags uint32) (id uint64) {
	id, page := f.addPage(kind, len(pairs), size)
	next := PageHeader + len(pairs)*ElementSize
	for i, p := range pairs {
		at := PageHeader + i*ElementSize
		offset, keySize := uint32(next-at), uint32(len(p.Key))
		next += copy(page[next:], p.Key)
		if kind == LeafPage {
			put(page[at:], flags, offset, keySize, uint32(len(p.Value)))
			next += copy(page[next:], p.Value)
		} else {
			put(page[at:], offset, keySize)
			copy(page[at+8:], p.Value)
		}
	}
	return id
}

// addPage adds a page of at least size bytes, and fills in its header.
func (f *file) addPage(kind uint16, count, size int) (id uint64, page []byte) {
	start, overflow := len(*f), (size-1)/PageSize
	*f = append(*f, make([]byte, (1+overflow)*PageSize)...)
	id, page = uint64(start/PageSize), (*f)[start:]
	setHeader(page, id, kind, count, overflow)
	return id, page
}

func setHeader(page []byte, id uint64, kind uint16, count, overflow int) {
	native.PutUint64(page, id)
	native.PutUint16(page[8:], kind)
	native.PutUint16(page[10:], uint16(count))
	put(page[12:], uint32(overflow))
}

// setMeta fills in a meta page, as that of the commit with the same number.
func (f file) setMeta(id, root uint64) {
	page := f[id*PageSize:]
	setHeader(page, id, MetaPage, 0, 0)
	meta := page[PageHeader:]
	put(meta, Magic, Version, PageSize, 0)
	copy(meta[16:], words(root, 0, freelistID, uint64(len(f)/PageSize), id))
	sum := fnv.New64a()
	sum.Write(meta[:56])
	native.PutUint64(meta[56:], sum.Sum64())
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
