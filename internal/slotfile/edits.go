package slotfile

import (
	"bytes"
	"maps"
	"slices"
)

// key is a record's SaveID, or the hash of a piece.
type key = [keySize]byte

const keySize = 16

// entry stands for one record or piece, in a file or about to be written.
type entry struct {
	key   key
	sum   uint64 // a record's checksum
	index uint32 // in a draft: of its record or piece
	leaf  uint32 // in a file: the page that holds it
}

func (e entry) compare(other entry) int { return bytes.Compare(e.key[:], other.key[:]) }

// buckets has each bucket's entries, in order of key.
type buckets map[string][]entry

// edit is what has to happen to one bucket.
type edit struct {
	bucket    string
	drop      bool
	put, gone []entry
}

// editsFrom returns the edits that turn old into b, in order of bucket. It calls
// spoil for each old entry whose page they rewrite or free.
func (b buckets) editsFrom(old buckets, spoil func(entry)) (edits []edit) {
	for name, entries := range old {
		if len(entries) > 0 && len(b[name]) == 0 {
			edits = append(edits, edit{bucket: name, drop: true})
			for _, e := range entries {
				spoil(e)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(b)) {
		e := edit{bucket: name}
		have, want := old[name], b[name]
		if len(want) == 0 {
			continue
		}
		for len(have) > 0 {
			switch {
			case len(want) > 0 && have[0].key == want[0].key:
				if have[0].sum != want[0].sum {
					spoil(have[0])
					e.put = append(e.put, want[0])
				}
				have, want = have[1:], want[1:]
			case len(want) == 0 || have[0].compare(want[0]) < 0:
				spoil(have[0])
				e.gone, have = append(e.gone, have[0]), have[1:]
			default:
				spoil(have[0])
				e.put, want = append(e.put, want[0]), want[1:]
			}
		}
		if e.put = append(e.put, want...); len(e.put)+len(e.gone) > 0 {
			edits = append(edits, e)
		}
	}
	return edits
}
