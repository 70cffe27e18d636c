package slotfile

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/reprise/reprise/internal/order"
	"github.com/reprise/reprise/internal/parallel"
	"github.com/reprise/reprise/state"
)

// entry stands for one record, in a file or about to be written.
type entry struct {
	id     state.SaveID
	sum    uint64
	record uint32 // its index in the slot to be written
	bucket uint32
}

// contents is what a file holds, or should hold: its head, and each scene's
// entries in order of SaveID.
type contents struct {
	head   head
	scenes map[string][]entry
	size   int // about what the file takes, in bytes
}

// stored checks the whole file and returns its contents. It reads the file every
// time: with checksums remembered from the last write, a save would miss damage
// done since, and report success.
func (f File) stored() (*contents, error) {
	c := &contents{scenes: map[string][]entry{}}
	return c, f.view(func(v *view) error {
		c.head, c.size = *v.head, len(v.pages.data)
		entries, current := make([]entry, 0, v.head.Records), ""
		err := v.eachRecord(func(scene string, id []byte, sum uint64, _ *body) {
			if scene != current {
				c.scenes[current] = entries
				entries, current = entries[len(entries):], scene
			}
			entries = append(entries, entry{id: state.SaveID(id), sum: sum})
		})
		c.scenes[current] = entries
		return err
	})
}

// contentsOf checks a slot, and returns what its file should hold.
func contentsOf(slot *state.Slot) (*contents, error) {
	for key, value := range slot.Meta.Custom {
		if value != nil && !json.Valid(value) {
			return nil, fmt.Errorf("its custom field %.40q is not JSON", key)
		}
	}
	type bucket struct {
		scene string
		hash  uint64
		count int
	}
	var (
		c       = &contents{head: head{Meta: slot.Meta}, scenes: map[string][]entry{}}
		entries = make([]entry, len(slot.Records))
		buckets []bucket
		numbers = map[string]int{}
		number  int
	)
	for i := range slot.Records {
		r := &slot.Records[i]
		if len(r.State) > maxState || max(len(r.Scene), len(r.Type), len(r.Process)) > maxName {
			return nil, fmt.Errorf("record %s (%.60s) is too large: the limits are %d bytes of state and %d of each name", r.ID, r.Type, maxState, maxName)
		}
		if i == 0 || r.Scene != buckets[number].scene {
			var known bool
			if number, known = numbers[r.Scene]; !known {
				number, numbers[r.Scene] = len(buckets), len(buckets)
				buckets = append(buckets, bucket{scene: r.Scene, hash: xxh3.HashString(bucketName(r.Scene))})
			}
		}
		buckets[number].count++
		entries[i] = entry{id: r.ID, record: uint32(i), bucket: uint32(number)}
		c.head.Bytes += uint64(len(r.State))
	}
	var digest, size atomic.Uint64
	_ = parallel.Shares(len(entries), batchSize, func(from, to int) error {
		var body []byte
		var sums, sizes uint64
		for i := from; i < to; i++ {
			e := &entries[i]
			body = appendBody(body[:0], &slot.Records[i])
			e.sum = checksum(buckets[e.bucket].hash, e.id[:], body)
			sums, sizes = sums+e.sum, sizes+uint64(elementSize+len(e.id)+sumSize+len(body))
		}
		digest.Add(sums)
		size.Add(sizes)
		return nil
	})
	c.head.Records, c.head.Digest, c.size = uint64(len(entries)), digest.Load(), int(size.Load())

	// bbolt takes quadratic time over unsorted keys.
	sorted := order.Sorted(entries, func(e *entry) uint64 { return binary.BigEndian.Uint64(e.id[:]) }, func(a, b entry) int { return a.id.Compare(b.id) })
	lists := make([][]entry, len(buckets))
	for i, b := range buckets {
		lists[i] = make([]entry, 0, b.count)
	}
	for i, e := range sorted {
		if i > 0 && e.id == sorted[i-1].id {
			a, b := slot.Records[sorted[i-1].record], slot.Records[e.record]
			return nil, fmt.Errorf("two records have the SaveID %s: %q in scene %q, and %q in scene %q", e.id, a.Type, a.Scene, b.Type, b.Scene)
		}
		lists[e.bucket] = append(lists[e.bucket], e)
	}
	for i, b := range buckets {
		c.scenes[b.scene] = lists[i]
	}
	return c, nil
}

// edit is what has to happen to the bucket of one scene.
type edit struct {
	scene     string
	drop      bool
	put, gone []entry
}

// editsFrom returns the edits that turn old into c, in order of bucket, and
// how many records they touch.
func (c *contents) editsFrom(old *contents) (edits []edit, touched int) {
	for scene, entries := range old.scenes {
		if len(entries) > 0 && len(c.scenes[scene]) == 0 {
			edits = append(edits, edit{scene: scene, drop: true})
		}
	}
	for _, scene := range slices.Sorted(maps.Keys(c.scenes)) {
		e := edit{scene: scene}
		have, want := old.scenes[scene], c.scenes[scene]
		for len(have) > 0 && len(want) > 0 {
			switch {
			case have[0].id == want[0].id:
				if have[0].sum != want[0].sum {
					e.put = append(e.put, want[0])
				}
				have, want = have[1:], want[1:]
			case have[0].id.Compare(want[0].id) < 0:
				e.gone, have = append(e.gone, have[0]), have[1:]
			default:
				e.put, want = append(e.put, want[0]), want[1:]
			}
		}
		e.put, e.gone = append(e.put, want...), append(e.gone, have...)
		if n := len(e.put) + len(e.gone); n > 0 {
			edits, touched = append(edits, e), touched+n
		}
	}
	return edits, touched
}

// checkNewer refuses to let a build overwrite types that it knows only in an
// older version.
func checkNewer(stored, ours state.Meta) error {
	for _, name := range slices.Sorted(maps.Keys(stored.Types)) {
		if version, known := ours.Types[name]; known && version < stored.Types[name] {
			return fmt.Errorf("it was %w: type %q is at version %d there, and at version %d here; use that build, or another slot",
				state.ErrNewer, name, stored.Types[name], version)
		}
	}
	return nil
}
