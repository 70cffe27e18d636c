package slotfile

import (
	"errors"
	"os"

	"github.com/reprise/reprise/internal/boltimage"
)

// bbolt does not compile for a browser. There a file is always written whole, and never changed.

// guardedRead calls read with a file, and turns a panic into damage.
func guardedRead(path string, read func(*os.File) error) error {
	file, err := openExisting(path, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer file.Close()
	return guarded(func() error { return read(file) })
}

// update replaces a file that has passed its checks.
func (f File) update(next *draft, _ []edit, _ int, unchanged func() error) error {
	return f.install(next, func(*moves) error { return unchanged() })
}

// build writes a new file and syncs it.
func build(path string, d *draft) error {
	d.head.Stamp, d.head.Dictionary = 1, sample(d.records)
	b, err := d.packer().batch(d.buckets.editsFrom(nil, nil), true)
	if err != nil {
		return err
	}
	head, err := d.head.encode()
	if err != nil {
		return err
	}
	pairs := map[string][]boltimage.Pair{headBucket: {{Key: []byte(headKey), Value: head}}}
	for i, e := range b.edits {
		for j := range e.put {
			pairs[e.bucket] = append(pairs[e.bucket], boltimage.Pair{Key: e.put[j].key[:], Value: b.values[i][j]})
		}
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if _, err = file.Write(boltimage.Of(pairs)); err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}
