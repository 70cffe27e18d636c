package slotfile

import (
	"cmp"
	"errors"
	"io"
	"os"

	"github.com/reprise/reprise/internal/boltimage"
	"github.com/reprise/reprise/internal/durable"
)

// build writes a new file and syncs it.
func build(path string, d *draft) error {
	file, err := durable.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return err
	}
	if err = d.writeTo(file); err == nil {
		err = durable.SyncData(file)
	}
	return errors.Join(err, file.Close())
}

// writeTo writes a whole new file, each batch while the next is being packed.
func (d *draft) writeTo(file io.WriterAt) error {
	d.head.Stamp, d.head.Dictionary = 1, sample(d.records)
	head, err := d.head.encode()
	if err != nil {
		return err
	}
	w := boltimage.NewWriter(file)
	w.Add(headBucket, []boltimage.Pair{{Key: []byte(headKey), Value: head}})

	batches, packer := make(chan batch, 1), d.packer()
	go func() {
		defer close(batches)
		for edits := d.buckets.editsFrom(nil, nil); len(edits) > 0 && err == nil; {
			var taken []edit
			var b batch
			taken, edits = takeBatch(edits)
			b, err = packer.batch(taken)
			batches <- b
		}
	}()
	for b := range batches {
		for i, e := range b.edits {
			w.Add(e.bucket, b.pairs[i])
		}
	}
	return cmp.Or(err, w.Close())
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
