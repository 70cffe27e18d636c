package slotfile

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/reprise/reprise/internal/order"
	"github.com/reprise/reprise/internal/parallel"
	"github.com/reprise/reprise/state"
)

// draft is what a file should hold.
type draft struct {
	head    head
	buckets buckets
	records []state.Record
	lists   map[uint32][]byte // the keys of the pieces of each long record
	pieces  []piece
	packed  map[key][]byte // pieces that need not be compressed again
}

// record returns a record, and its content.
func (d *draft) record(index uint32) (*state.Record, []byte) {
	r := &d.records[index]
	if len(r.State) >= longState {
		return r, d.lists[index]
	}
	return r, r.State
}

// draftOf checks a slot, and returns what its file should hold.
func draftOf(slot *state.Slot) (*draft, error) {
	d := &draft{head: head{Meta: slot.Meta}, buckets: buckets{}, records: slot.Records}
	if err := d.check(); err != nil {
		return nil, err
	}
	var err error
	if d.head.Shapes, err = packShapes(slot.Shapes); err != nil {
		return nil, err
	}
	d.cutLongStates()
	// bbolt takes quadratic time over unsorted keys.
	sorted := order.Sorted(d.sumRecords(), func(e *entry) uint64 { return binary.BigEndian.Uint64(e.key[:]) }, entry.compare)
	for i := 1; i < len(sorted); i++ {
		if sorted[i].key == sorted[i-1].key {
			a, b := d.records[sorted[i-1].index], d.records[sorted[i].index]
			return nil, fmt.Errorf("two records have the SaveID %s: %q in scene %q, and %q in scene %q", a.ID, a.Type, a.Scene, b.Type, b.Scene)
		}
	}
	d.sortIntoBuckets(sorted)
	return d, nil
}

// check holds the draft to the limits, and counts its records and their bytes.
func (d *draft) check() error {
	for key, value := range d.head.Meta.Custom {
		if value != nil && !json.Valid(value) {
			return fmt.Errorf("its custom field %.40q is not JSON", key)
		}
	}
	for i := range d.records {
		r := &d.records[i]
		d.head.add(0, uint64(len(r.State)))
		if d.head.Bytes > maxState || max(len(r.Scene), len(r.Type), len(r.Process)) > maxName {
			return fmt.Errorf("record %s (%.60s) is too large: the limits are %d bytes of state in all records together, and %d of each name", r.ID, r.Type, maxState, maxName)
		}
	}
	return nil
}

func (d *draft) cutLongStates() {
	d.lists = map[uint32][]byte{}
	var entries []entry
	for i := range d.records {
		if state := d.records[i].State; len(state) >= longState {
			pieces := cut(state)
			d.lists[uint32(i)] = listOf(pieces)
			for _, p := range pieces {
				entries, d.pieces = append(entries, entry{key: p.key, index: uint32(len(d.pieces))}), append(d.pieces, p)
			}
		}
	}
	slices.SortFunc(entries, entry.compare)
	d.buckets[piecesBucket] = slices.CompactFunc(entries, func(a, b entry) bool { return a.key == b.key })
}

// sumRecords returns an entry for each record, and adds their checksums to the head.
func (d *draft) sumRecords() []entry {
	entries := make([]entry, len(d.records))
	var digest atomic.Uint64
	_ = parallel.Shares(len(entries), batchSize, func(from, to int) error {
		var body []byte
		var sums, bucketHash uint64
		for i := from; i < to; i++ {
			r, content := d.record(uint32(i))
			if i == from || r.Scene != d.records[i-1].Scene {
				bucketHash = xxh3.HashString(bucketName(r.Scene))
			}
			body = append(appendFields(body[:0], r), content...)
			entries[i] = entry{key: r.ID, sum: checksum(bucketHash, r.ID[:], body), index: uint32(i)}
			sums += entries[i].sum
		}
		digest.Add(sums)
		return nil
	})
	d.head.Digest = digest.Load()
	return entries
}

// sortIntoBuckets gives each scene's bucket its entries, in the order given.
func (d *draft) sortIntoBuckets(entries []entry) {
	var (
		numbers  = map[string]uint32{}
		numberOf = make([]uint32, len(d.records)) // of each record's scene
		counts   []int
		number   uint32
	)
	for i := range d.records {
		if scene := d.records[i].Scene; i == 0 || scene != d.records[i-1].Scene {
			var known bool
			if number, known = numbers[scene]; !known {
				number, numbers[scene], counts = uint32(len(counts)), uint32(len(counts)), append(counts, 0)
			}
		}
		numberOf[i] = number
		counts[number]++
	}
	lists := make([][]entry, len(counts))
	for number, count := range counts {
		lists[number] = make([]entry, 0, count)
	}
	for _, e := range entries {
		lists[numberOf[e.index]] = append(lists[numberOf[e.index]], e)
	}
	for scene, number := range numbers {
		d.buckets[bucketName(scene)] = lists[number]
	}
}
