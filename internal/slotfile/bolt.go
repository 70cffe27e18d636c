//go:build !js

package slotfile

import (
	"errors"
	"fmt"
	"os"
	"runtime"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/reprise/reprise/internal/boltimage"
	"github.com/reprise/reprise/internal/durable"
)

// This file has all that calls bbolt. In a browser, bolt_js.go takes its place.

// guardedRead calls read with a file that is locked against writers, and turns a panic into damage.
func guardedRead(path string, read func(*os.File) error) error {
	return guarded(func() error {
		var file *os.File
		defer func() { file.Close() }() // in case bbolt panics
		db, err := bolt.Open(path, 0, &bolt.Options{
			ReadOnly: true, Timeout: lockWait, NoStatistics: true,
			OpenFile: func(path string, flag int, _ os.FileMode) (_ *os.File, err error) {
				file, err = openExisting(path, flag)
				return file, err
			},
		})
		if err != nil {
			return openError(err)
		}
		defer db.Close()
		return read(file)
	})
}

func openError(err error) error {
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return errBusy()
	case errors.Is(err, bolterrors.ErrInvalid), errors.Is(err, bolterrors.ErrVersionMismatch):
		return errNotSlot
	case errors.Is(err, bolterrors.ErrChecksum):
		return faultf("both meta pages fail their checksums")
	}
	return err
}

// update changes a file that has passed its checks, in one transaction.
func (f File) update(next *draft, edits []edit, old *contents, unchanged func() error) error {
	b, err := next.packer().batch(edits)
	if err != nil {
		return err
	}
	file, err := openExisting(f.path, os.O_RDWR)
	if err != nil {
		return err
	}
	defer file.Close()
	if runtime.GOOS == "windows" {
		// Nobody can replace a file that is open for writing, and bbolt is about to change its time.
		if err := unchanged(); err != nil {
			return err
		}
		unchanged = func() error { return nil }
	}
	return guarded(func() error {
		db, err := bolt.Open(f.path, 0, &bolt.Options{
			Timeout: lockWait, NoStatistics: true, InitialMmapSize: mapSize(2*old.size + b.size()),
			OpenFile: func(path string, flag int, _ os.FileMode) (*os.File, error) { return openExisting(path, flag) },
		})
		if err != nil {
			return openError(err)
		}
		defer db.Close()
		if err := unchanged(); err != nil {
			return err
		}
		db.AllocSize = 0 // a slot is a file to share: grow it no more than needed
		failure := db.Update(func(tx *bolt.Tx) error {
			if !hasHead(tx, old.head) { // a program that takes no lock has written into the file
				return errSwapped
			}
			return b.apply(tx, &next.head)
		})
		if size, err := usedSize(db); runtime.GOOS == "windows" && err == nil && db.Close() == nil {
			// There bbolt makes a file as long as its map, which is a power of two. What follows the
			// last page is never read, so no harm is done if another process has it mapped, and Windows refuses.
			_ = durable.Retry(durable.Moment, func() error { return file.Truncate(size) })
		}
		return failure
	})
}

func hasHead(tx *bolt.Tx, want head) bool {
	bucket := tx.Bucket([]byte(headBucket))
	if bucket == nil {
		return false
	}
	stored, err := decodeHead(bucket.Get([]byte(headKey)))
	return err == nil && stored.Stamp == want.Stamp && stored.tally == want.tally
}

// usedSize returns where a file's last page ends.
func usedSize(db *bolt.DB) (size int64, err error) {
	err = db.View(func(tx *bolt.Tx) error { size = tx.Size(); return nil })
	return size, err
}

// mapSize returns how much to map so that a write of about size bytes need not
// map again, which copies every pending record. Windows would grow the file.
func mapSize(size int) int {
	if runtime.GOOS == "windows" {
		return 0
	}
	return size + size/2
}

// apply makes the edits, and puts the head.
func (b batch) apply(tx *bolt.Tx, h *head) error {
	for i, e := range b.edits {
		if err := e.apply(tx, b.pairs[i]); err != nil {
			return fmt.Errorf("bucket %q: %w", e.bucket, err)
		}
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

func (e edit) apply(tx *bolt.Tx, pairs []boltimage.Pair) error {
	if e.drop {
		return tx.DeleteBucket([]byte(e.bucket))
	}
	bucket, err := tx.CreateBucketIfNotExists([]byte(e.bucket))
	if err != nil {
		return err
	}
	for i := range e.gone {
		if err := bucket.Delete(e.gone[i].key[:]); err != nil {
			return err
		}
	}
	for _, p := range pairs {
		if err := bucket.Put(p.Key, p.Value); err != nil {
			return err
		}
	}
	return nil
}
