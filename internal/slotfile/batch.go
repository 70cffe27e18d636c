package slotfile

import (
	"fmt"

	bolt "go.etcd.io/bbolt"

	"github.com/reprise/reprise/state"
)

// batch is the work of one transaction.
type batch struct {
	edits  []edit
	values [][]byte // of each put in turn; bbolt borrows them
	last   bool     // the head goes with it
}

func encodeBatch(edits []edit, records []state.Record, last bool) batch {
	count, size := 0, 0
	for _, e := range edits {
		for _, put := range e.put {
			r := &records[put.record]
			count, size = count+1, size+maxValueOverhead+len(r.Type)+len(r.Process)+len(r.State)
		}
	}
	values, free := make([][]byte, 0, count), make([]byte, 0, size)
	for _, e := range edits {
		for _, put := range e.put {
			value := appendBody(little.AppendUint64(free, put.sum), &records[put.record])
			values, free = append(values, value), value[len(value):]
		}
	}
	return batch{edits, values, last}
}

// apply makes the edits. Pages that split are left as full as fill says.
func (b batch) apply(tx *bolt.Tx, h *head, fill float64) error {
	for _, e := range b.edits {
		if err := e.apply(tx, b.values, fill); err != nil {
			return fmt.Errorf("scene %q: %w", e.scene, err)
		}
		b.values = b.values[len(e.put):]
	}
	if !b.last {
		return nil
	}
	encoded, err := h.encode()
	if err != nil {
		return err
	}
	bucket, err := tx.CreateBucketIfNotExists([]byte(headBucket))
	if err != nil {
		return err
	}
	return bucket.Put([]byte(headKey), encoded)
}

func (e edit) apply(tx *bolt.Tx, values [][]byte, fill float64) error {
	name := []byte(bucketName(e.scene))
	if e.drop {
		return tx.DeleteBucket(name)
	}
	bucket, err := tx.CreateBucketIfNotExists(name)
	if err != nil {
		return err
	}
	bucket.FillPercent = fill
	for i := range e.gone {
		if err := bucket.Delete(e.gone[i].id[:]); err != nil {
			return err
		}
	}
	for i := range e.put {
		if err := bucket.Put(e.put[i].id[:], values[i]); err != nil {
			return err
		}
	}
	return nil
}
