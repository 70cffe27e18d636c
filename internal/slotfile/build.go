package slotfile

import (
	"errors"
	"os"

	bolt "go.etcd.io/bbolt"

	"github.com/reprise/reprise/internal/durable"
	"github.com/reprise/reprise/state"
)

const (
	// batchSize is how many records one transaction puts in a new file.
	batchSize = 4096
	// newFill is how full the pages of a new file are: records can grow a little
	// before a page splits.
	newFill = 0.95
	// emptyFile is the length of a new bbolt file.
	emptyFile = 4 * pageSize
)

// build writes a new file and syncs it.
func build(path string, c *contents, records []state.Record) error {
	// A file that a crash left at this path may still be there: Windows cannot remove it while a scanner has it open.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	db, err := bolt.Open(path, 0o600, &bolt.Options{
		Timeout: lockWait, NoStatistics: true, PageSize: pageSize, InitialMmapSize: mapSize(c.size),
		NoSync: true, NoGrowSync: true,
	})
	if err != nil {
		return errors.Join(openError(err), file.Close())
	}
	// bbolt writes a page at a time, which is three times as quick over zeros
	// that were written in long runs.
	size := int64(0)
	if err = durable.WriteZeros(file, emptyFile, int64(float64(c.size)/newFill)); err == nil {
		size, err = fill(db, c, records)
	}
	if err = errors.Join(err, db.Close()); err == nil {
		err = errors.Join(file.Truncate(size), durable.SyncData(file))
	}
	return errors.Join(err, file.Close())
}

// fill puts everything into a new file, and returns the length that it takes.
// Nobody reads the file yet, so it can be written in many transactions, each
// while the next is being encoded.
func fill(db *bolt.DB, c *contents, records []state.Record) (size int64, err error) {
	c.head.Stamp = 1
	edits, _ := c.editsFrom(&contents{})
	batches := make(chan batch, 1)
	go func() {
		defer close(batches)
		for first := true; first || len(edits) > 0; first = false {
			var taken []edit
			taken, edits = takeBatch(edits)
			batches <- encodeBatch(taken, records, len(edits) == 0)
		}
	}()
	for b := range batches {
		if err == nil {
			err = db.Update(func(tx *bolt.Tx) error { return b.apply(tx, &c.head, newFill) })
		}
	}
	if err == nil {
		err = db.View(func(tx *bolt.Tx) error { size = tx.Size(); return nil })
	}
	return size, err
}

// takeBatch splits off the edits for the first batchSize records. The edits must
// hold only puts.
func takeBatch(edits []edit) (taken, rest []edit) {
	for room := batchSize; len(edits) > 0 && room > 0; {
		e := &edits[0]
		n := min(room, len(e.put))
		taken = append(taken, edit{scene: e.scene, put: e.put[:n]})
		if room, e.put = room-n, e.put[n:]; len(e.put) == 0 {
			edits = edits[1:]
		}
	}
	return taken, edits
}
