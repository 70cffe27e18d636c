package boltimage

import "bytes"

// tree is one level of a bucket's pages: its leaves, or a row of branches.
type tree struct {
	w     *Writer
	kind  uint16
	flags uint32

	waiting  []Pair // that are on no page yet
	children []Pair // the first key of each page, and its id
}

// add puts pairs on pages, except those of the last, which more may join.
func (t *tree) add(pairs []Pair) {
	t.waiting = append(t.waiting, pairs...)
	all := t.waiting
	for n, size := t.fitting(); n < len(t.waiting); n, size = t.fitting() {
		first := bytes.Clone(t.waiting[0].Key)
		t.children = append(t.children, Pair{first, words(t.addPage(n, size))})
	}
	t.waiting = append(all[:0], t.waiting...)
}

// root adds the last page, and the levels above.
func (t *tree) root() uint64 {
	rest := t.waiting
	last := t.addPage(t.fitting())
	if t.children == nil {
		return last
	}
	above := tree{w: t.w, kind: BranchPage}
	above.add(append(t.children, Pair{rest[0].Key, words(last)}))
	return above.root()
}

// fitting returns how many pairs go on the next page, and their size. bbolt needs
// two on every page but a root, even if the page then overflows.
func (t *tree) fitting() (n, size int) {
	for size = PageHeader; n < len(t.waiting); n++ {
		more := ElementSize + len(t.waiting[n].Key)
		if t.kind == LeafPage {
			more += len(t.waiting[n].Value)
		}
		if size+more > fullPage && n >= 2 && len(t.waiting)-n >= 2 {
			break
		}
		size += more
	}
	return n, size
}

func (t *tree) addPage(n, size int) (id uint64) {
	id, page := t.w.addPage(t.kind, n, size)
	t.fill(page, t.waiting[:n])
	t.waiting = t.waiting[n:]
	return id
}

// fill writes an element for each pair, and then the bytes that those point to.
func (t *tree) fill(page []byte, pairs []Pair) {
	next := PageHeader + len(pairs)*ElementSize
	for i, p := range pairs {
		at := PageHeader + i*ElementSize
		offset, keySize := uint32(next-at), uint32(len(p.Key))
		next += copy(page[next:], p.Key)
		if t.kind == LeafPage {
			put(page[at:], t.flags, offset, keySize, uint32(len(p.Value)))
			next += copy(page[next:], p.Value)
		} else {
			put(page[at:], offset, keySize)
			copy(page[at+8:], p.Value)
		}
	}
}
