package slotfile

import "bytes"

// contents is what a file holds.
type contents struct {
	head       head
	buckets    buckets
	packed     map[key][]byte // the value of each piece
	leaves     map[uint32]int // the length of each page that has entries
	size, free int            // in bytes: of the file, and of its free pages
}

// stored checks the whole file and returns its contents. It reads the file every
// time: with checksums remembered from the last write, a save would miss damage
// done since, and report success.
func (f File) stored() (*contents, error) {
	c := &contents{buckets: buckets{}, packed: map[key][]byte{}, leaves: map[uint32]int{}}
	return c, f.view(func(v *view) error {
		entries, current, leaf := make([]entry, 0, v.head.Records), piecesBucket, uint32(0)
		err := v.check(func(bucket string, k key, sum uint64, _ *body) {
			if bucket != current {
				c.buckets[current] = entries
				entries, current = entries[len(entries):], bucket
			}
			if now := v.pages.leaf; now.id != leaf {
				leaf, c.leaves[now.id] = now.id, now.size
			}
			entries = append(entries, entry{key: k, sum: sum, leaf: leaf})
		})
		c.buckets[current] = entries
		for k, p := range v.pieces {
			c.packed[k] = bytes.Clone(p.value)
		}
		c.head, c.size, c.free = *v.head, len(v.pages.data), v.pages.free*pageSize
		return err
	})
}

// mayWaste returns how many bytes of free pages a file may have beside those in use.
// A small file is quick to make anew, so it may have few.
func mayWaste(used int) int { return 32<<10 + max(used/8, used/2-1<<20) }

// editsFor returns the edits that turn the file into next, and whether they are
// better than a new file. A bbolt file never shrinks, and has room for both versions
// of each page that changed.
func (c *contents) editsFor(next *draft) (edits []edit, worthwhile bool) {
	if c.head.format != format {
		return append(buckets{}.editsFrom(c.buckets, func(entry) {}), next.buckets.editsFrom(nil, nil)...), false
	}
	spoiled := 0
	edits = next.buckets.editsFrom(c.buckets, func(e entry) {
		spoiled += c.leaves[e.leaf]
		delete(c.leaves, e.leaf)
	})
	// A file that has outgrown its dictionary gets a new one.
	grown := next.head.Records > 2*c.head.Records+recordsPerSample*maxSamples
	return edits, !grown && max(spoiled, c.free) <= mayWaste(c.size-c.free)
}
