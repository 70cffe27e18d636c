package slotfile

import (
	"bytes"
	"encoding/binary"
	"hash/fnv"

	"github.com/reprise/reprise/internal/boltimage"
)

// bbolt trusts its files: it follows a loop of pages until memory runs out,
// and silently falls back to the commit before if the newest is bad.
// So files are read here,
// with every offset checked, and bbolt is given only those that have passed.

const (
	pageSize    = boltimage.PageSize
	pageHeader  = boltimage.PageHeader
	elementSize = boltimage.ElementSize
	rootHeader  = 16           // of a bucket: its root page and a counter
	emptyFile   = 4 * pageSize // the length of a new bbolt file

	boltMagic   = boltimage.Magic
	boltVersion = boltimage.Version

	branchPage   = boltimage.BranchPage
	leafPage     = boltimage.LeafPage
	freelistPage = boltimage.FreelistPage
)

var native = binary.NativeEndian

// pages is the newest commit of a bbolt file.
type pages struct {
	data           []byte // up to the last page in use
	root, freelist uint64
	claimed        []bool // each page has one owner, which rules out loops
	leaf           leaf   // that holds the key being visited
	free           int    // pages, once the free list has been checked
}

// leaf is a page of keys and values.
type leaf struct {
	id   uint32
	size int
}

func openPages(file []byte) (*pages, error) {
	var metas [2][]byte
	for i := range metas {
		metas[i] = file[i*pageSize+pageHeader:][:64]
	}
	if native.Uint32(metas[0]) != boltMagic && native.Uint32(metas[1]) != boltMagic {
		return nil, errNotSlot
	}
	for i, meta := range metas {
		sum := fnv.New64a()
		sum.Write(meta[:56])
		if native.Uint64(meta[56:]) != sum.Sum64() {
			return nil, faultf("meta page %d fails its checksum, so the newest save cannot be told from the one before", i)
		}
		if native.Uint32(meta) != boltMagic || native.Uint32(meta[4:]) != boltVersion || native.Uint32(meta[8:]) != pageSize {
			return nil, errNotSlot
		}
	}
	commit := func(meta []byte) uint64 { return native.Uint64(meta[48:]) }
	newest, older := metas[0], metas[1]
	if commit(older) > commit(newest) {
		newest, older = older, newest
	}
	if commit(newest) != commit(older)+1 || commit(metas[0])%2 != 0 {
		return nil, faultf("its meta pages are not those of two commits in a row")
	}
	count := native.Uint64(newest[40:])
	if count > uint64(len(file)/pageSize) {
		return nil, faultf("it is cut off after %d of %d pages", len(file)/pageSize, count)
	}
	return &pages{
		data:     file[:count*pageSize],
		root:     native.Uint64(newest[16:]),
		freelist: native.Uint64(newest[32:]),
		claimed:  make([]bool, count),
	}, nil
}

func (p *pages) claim(id uint64) error {
	if id < 2 || id >= uint64(len(p.claimed)) || p.claimed[id] {
		return faultf("page %d is out of range or used twice", id)
	}
	p.claimed[id] = true
	return nil
}

// page claims a page, and those that it overflows into.
func (p *pages) page(id uint64) ([]byte, error) {
	if err := p.claim(id); err != nil {
		return nil, err
	}
	page := p.data[id*pageSize:]
	if native.Uint64(page) != id {
		return nil, faultf("page %d has been overwritten", id)
	}
	overflow := uint64(native.Uint32(page[12:]))
	for i := range overflow {
		if err := p.claim(id + 1 + i); err != nil {
			return nil, err
		}
	}
	return page[:(1+overflow)*pageSize], nil
}

// visitor gets each key of a bucket in order. The bytes are borrowed.
type visitor func(key, value []byte) error

// eachBucket visits the name and value of every top-level bucket.
func (p *pages) eachBucket(visit visitor) error {
	page, err := p.page(p.root)
	if err != nil {
		return err
	}
	return (&walk{pages: p, flags: 1, visit: visit}).page(page, nil, 0)
}

// storedBucket is a top-level bucket.
type storedBucket struct {
	name  string
	value []byte
	leaf  leaf // that holds the value
}

// each visits the keys of a bucket.
func (p *pages) each(b storedBucket, visit visitor) (err error) {
	bucket := b.value
	p.leaf = b.leaf
	if len(bucket) < rootHeader {
		return faultf("a bucket is cut off")
	}
	page := bucket[rootHeader:] // a small bucket holds its one page inline
	if root := native.Uint64(bucket); root != 0 {
		if page, err = p.page(root); err != nil {
			return err
		}
	} else if len(page) < pageHeader || native.Uint16(page[8:]) != leafPage {
		return faultf("a bucket is malformed")
	}
	return (&walk{pages: p, visit: visit}).page(page, nil, 0)
}

// walk is one pass over the tree of a bucket.
type walk struct {
	pages *pages
	flags uint32 // that every key must have: 1 for a bucket
	visit visitor
	last  []byte
}

// page visits everything under a page, whose parent knows it by its first key.
func (w *walk) page(page, first []byte, depth int) error {
	malformed := func() error { return faultf("page %d is malformed", native.Uint64(page)) }
	kind, count := native.Uint16(page[8:]), uint64(native.Uint16(page[10:]))
	next := pageHeader + count*elementSize // keys and values follow the elements with no gap
	if kind != branchPage && kind != leafPage || next > uint64(len(page)) || depth > maxTreeDepth ||
		count == 0 && (depth > 0 || kind == branchPage) {
		return malformed()
	}
	if id := native.Uint64(page); id != 0 { // it does not lie inline
		w.pages.leaf = leaf{uint32(id), len(page)}
	}
	for i := range count {
		at := pageHeader + i*elementSize
		element := page[at : at+elementSize]
		word := func(n int) uint64 { return uint64(native.Uint32(element[4*n:])) }
		offset, keySize, valueSize := word(0), word(1), uint64(0)
		if kind == leafPage {
			offset, keySize, valueSize = word(1), word(2), word(3)
		}
		if at+offset != next || keySize == 0 || next+keySize+valueSize > uint64(len(page)) {
			return malformed()
		}
		key, value := page[next:][:keySize], page[next+keySize:][:valueSize]
		next += keySize + valueSize
		if i == 0 && depth > 0 && !bytes.Equal(key, first) || bytes.Compare(key, w.last) <= 0 {
			return faultf("the keys of page %d are out of order", native.Uint64(page))
		}
		var err error
		switch {
		case kind == branchPage:
			var child []byte
			if child, err = w.pages.page(native.Uint64(element[8:])); err == nil {
				err = w.page(child, key, depth+1)
			}
		case word(0) != uint64(w.flags):
			err = malformed()
		default:
			w.last, err = key, w.visit(key, value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkFreelist runs after every bucket has been walked. A page that is both
// free and in use would be overwritten by the next save.
func (p *pages) checkFreelist() error {
	page, err := p.page(p.freelist)
	if err != nil {
		return err
	}
	count, ids := uint64(native.Uint16(page[10:])), page[pageHeader:]
	if count == 0xffff {
		count, ids = native.Uint64(ids), ids[8:]
	}
	if native.Uint16(page[8:]) != freelistPage || count > uint64(len(ids)/8) {
		return faultf("its list of free pages is malformed")
	}
	p.free = int(count)
	for i := range count {
		if err := p.claim(native.Uint64(ids[8*i:])); err != nil {
			return err
		}
	}
	return nil
}
