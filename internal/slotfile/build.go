//go:build !js

package slotfile

import (
	"cmp"
	"errors"
	"os"

	bolt "go.etcd.io/bbolt"

	"github.com/reprise/reprise/internal/durable"
)

// newFill is how full the pages of a new file are: records can grow a little
// before a page splits.
const newFill = 0.95

// build writes a new file and syncs it.
func build(path string, d *draft) error {
	file, err := durable.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return err
	}
	db, err := bolt.Open(path, 0o600, &bolt.Options{
		Timeout: lockWait, NoStatistics: true, PageSize: pageSize, InitialMmapSize: mapSize(int(d.head.Bytes) + 64*len(d.records)),
		NoSync: true, NoGrowSync: true,
	})
	if err != nil {
		return errors.Join(openError(err), file.Close())
	}
	size, err := fill(db, file, d)
	if err = errors.Join(err, db.Close()); err == nil {
		trim(file, size)
		err = durable.SyncData(file)
	}
	return errors.Join(err, file.Close())
}

// fill puts everything into a new file, and returns the length that it takes.
// Nobody reads the file yet, so it can be written in many transactions, each
// while the next is being encoded.
func fill(db *bolt.DB, file *os.File, d *draft) (size int64, err error) {
	d.head.Stamp, d.head.Dictionary = 1, sample(d.records)
	edits, packer := d.buckets.editsFrom(nil, nil), d.packer()
	batches := make(chan batch, 1)
	var unpacked error
	go func() {
		defer close(batches)
		for first := true; first || len(edits) > 0; first = false {
			var taken []edit
			taken, edits = takeBatch(edits)
			b, err := packer.batch(taken, len(edits) == 0)
			if unpacked = err; err != nil {
				return
			}
			batches <- b
		}
	}()
	for b := range batches {
		if err == nil {
			err = addZeros(file, int64(float64(b.size())/newFill))
		}
		if err == nil {
			err = db.Update(func(tx *bolt.Tx) error { return b.apply(tx, &d.head, newFill) })
		}
	}
	if err := cmp.Or(err, unpacked); err != nil {
		return 0, err
	}
	return usedSize(db)
}

// trim cuts off what follows a file's last page. That is never read, so no harm
// is done if another process has the file mapped, and Windows refuses.
func trim(file *os.File, size int64) {
	_ = durable.Retry(durable.Moment, func() error { return file.Truncate(size) })
}

// addZeros adds zeros to a file. bbolt writes a page at a time, which is three
// times as quick over zeros that were written in long runs.
func addZeros(file *os.File, more int64) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return durable.WriteZeros(file, info.Size(), info.Size()+more)
}

// takeBatch splits off the edits for the first batchSize entries. The edits must
// hold only puts.
func takeBatch(edits []edit) (taken, rest []edit) {
	for room := batchSize; len(edits) > 0 && room > 0; {
		e := &edits[0]
		n := min(room, len(e.put))
		taken = append(taken, edit{bucket: e.bucket, put: e.put[:n]})
		if room, e.put = room-n, e.put[n:]; len(e.put) == 0 {
			edits = edits[1:]
		}
	}
	return taken, edits
}
