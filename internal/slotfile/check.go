package slotfile

import (
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/reprise/reprise/state"
)

// entryVisitor gets a piece, whose body is nil, or a record, whose content is
// not squeezed. The body is borrowed.
type entryVisitor func(bucket string, k key, sum uint64, b *body)

// check checks the whole file. It visits each piece, and then each record in
// order of bucket and SaveID. If it returns an error, discard what was visited.
func (v *view) check(visit entryVisitor) error {
	if err := v.checkPieces(visit); err != nil {
		return err
	}
	c := checker{view: v, dictionary: newDictionary(v.head.Dictionary)}
	for _, bucket := range v.buckets {
		if bucket.name == piecesBucket {
			continue
		}
		if err := c.checkRecords(bucket, visit); err != nil {
			return err
		}
	}
	if c.found != v.head.tally {
		return faultf("its %d records are not the %d that were saved", c.found.Records, v.head.Records)
	}
	for k, p := range v.pieces {
		if !p.listed {
			return faultf("piece %x belongs to no record", k)
		}
	}
	return v.pages.checkFreelist()
}

func (v *view) checkPieces(visit entryVisitor) error {
	v.pieces = map[key]*storedPiece{}
	at := slices.IndexFunc(v.buckets, func(b storedBucket) bool { return b.name == piecesBucket })
	if at < 0 {
		return nil
	}
	return v.pages.each(v.buckets[at], func(k, value []byte) error {
		p, err := parsePiece(k, value)
		if err == nil {
			v.pieces[key(k)] = p
			visit(piecesBucket, key(k), 0, nil)
		}
		return err
	})
}

// checker is one pass over a file's records.
type checker struct {
	*view
	dictionary dictionary
	found      tally

	body     body // of the record at hand
	restored shortBuffer
	whole    []byte
}

func (c *checker) checkRecords(bucket storedBucket, visit entryVisitor) error {
	scene, ok := sceneOf(bucket.name)
	if !ok {
		return faultf("it has a stray bucket %.40q", bucket.name)
	}
	bucketHash, b := xxh3.HashString(bucket.name), &c.body
	return c.pages.each(bucket, func(id, value []byte) error {
		if len(id) != keySize || len(value) <= sumSize {
			return faultf("a record in bucket %.40q is malformed", bucket.name)
		}
		sum := little.Uint64(value)
		if whole, ok := c.open(value[sumSize:]); !ok || sum != checksum(bucketHash, id, whole) {
			return faultf("record %s (%s) fails its checksum", state.SaveID(id), describe(b, scene))
		}
		size := uint64(len(b.content))
		if b.form == formPieces {
			if size, ok = c.claim(b.content); !ok {
				return faultf("record %s (%s) has lost a piece", state.SaveID(id), describe(b, scene))
			}
		}
		if c.found.add(sum, size); c.found.Bytes > c.head.Bytes {
			return faultf("its records hold more than the %d bytes that were saved", c.head.Bytes)
		}
		visit(bucket.name, key(id), sum, b)
		return nil
	})
}

// open parses what follows a record's checksum into c.body, and returns the bytes that the checksum covers.
func (c *checker) open(data []byte) (whole []byte, ok bool) {
	b := &c.body
	if *b = (body{}); c.head.format > 1 {
		b.form, data = form(data[0]), data[1:]
	}
	if ok = b.parse(data) && b.form <= formPieces; !ok || b.form != formSqueezed {
		return data, ok
	}
	fields := data[:len(data)-len(b.content)]
	b.content, ok = c.dictionary.restore(&c.restored, b.content)
	c.whole = append(append(c.whole[:0], fields...), b.content...)
	return c.whole, ok
}

// claim marks the pieces of a list, and returns the length of the state that they make.
func (v *view) claim(list []byte) (size uint64, ok bool) {
	for k := range slices.Chunk(list, keySize) {
		if len(k) != keySize || v.pieces[key(k)] == nil {
			return 0, false
		}
		p := v.pieces[key(k)]
		p.listed, size = true, size+uint64(p.size)
	}
	return size, true
}

// layOut makes room for the state that a list stands for, and appends the work
// that fills it. The file must have passed its check, which bounds that room.
func (v *view) layOut(list []byte, work []expansion) ([]byte, []expansion) {
	size, _ := v.claim(list)
	state := make([]byte, size)
	rest := state
	for k := range slices.Chunk(list, keySize) {
		p := v.pieces[key(k)]
		work, rest = append(work, expansion{key(k), p.frame, rest[:p.size]}), rest[p.size:]
	}
	return state, work
}

// describe says what can still be told about a damaged record.
func describe(b *body, scene string) string {
	where := "global"
	if scene != "" {
		where = fmt.Sprintf("scene %.60q", scene)
	}
	if len(b.typ) > 0 {
		return fmt.Sprintf("%.60q, %s", b.typ, where)
	}
	return where
}
