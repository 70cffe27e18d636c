package savestore

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	bolt "go.etcd.io/bbolt"

	"github.com/reprise/reprise/internal/durable"
	"github.com/reprise/reprise/state"
)

// newFill is how full the pages of a new file are: records can grow a little
// before a page splits.
const newFill = 0.95

func (f File) write(slot *state.Slot, keep int) error {
	if keep > MaxKeep {
		return fmt.Errorf("cannot keep %d old slots: the limit is %d", keep, MaxKeep)
	}
	return f.change(func() error {
		var old *contents
		checked := make(chan error)
		go func() {
			var err error
			old, err = f.stored()
			checked <- err
		}()
		next, err := contentsOf(slot)
		switch unreadable := <-checked; {
		case err != nil:
			return err
		case errors.Is(unreadable, fs.ErrNotExist):
			return f.install(next, slot.Records, nil)
		case unreadable != nil:
			return unreadable
		}
		if err := checkNewer(old.head.Meta, slot.Meta); err != nil {
			return err
		}
		if keep > 0 {
			return f.install(next, slot.Records, func(m *moves) error { return f.rotate(m, slot.Meta, keep) })
		}
		// A bbolt file never shrinks, and holds both versions of what changed.
		edits, touched := next.editsFrom(old)
		if next.size > 1<<20 && touched > len(slot.Records)/4 || old.size > 4*next.size+1<<20 {
			return f.install(next, slot.Records, nil)
		}
		next.head.Stamp = old.head.Stamp + 1
		return f.update(next, edits, slot.Records, old.size)
	})
}

// update changes a file that has passed its checks, in one transaction.
func (f File) update(next *contents, edits []edit, records []state.Record, oldSize int) error {
	return guarded(func() error {
		db, err := bolt.Open(f.path, 0, &bolt.Options{
			Timeout: lockWait, NoStatistics: true, InitialMmapSize: mapSize(oldSize + next.size),
			OpenFile: func(path string, flag int, _ os.FileMode) (*os.File, error) { return openExisting(path, flag) },
		})
		if err != nil {
			return openError(err)
		}
		defer db.Close()
		db.AllocSize = 0 // a slot is a file to share: grow it no more than needed
		return db.Update(func(tx *bolt.Tx) error {
			return encodeBatch(edits, records, true).apply(tx, &next.head, bolt.DefaultFillPercent)
		})
	})
}

// mapSize returns how much to map so that a write of about size bytes need not
// map again, which copies every pending record. Windows would grow the file.
func mapSize(size int) int {
	if runtime.GOOS == "windows" {
		return 0
	}
	return size + size/2
}

// install writes a whole file under a temporary name, and moves it into place
// after any moves that makeRoom plans.
func (f File) install(next *contents, records []state.Record, makeRoom func(*moves) error) error {
	m := moves{dir: filepath.Dir(f.path)}
	defer m.clean()
	temp := m.temp("new")
	if err := build(temp, next, records); err != nil {
		return err
	}
	if makeRoom != nil {
		if err := makeRoom(&m); err != nil {
			return err
		}
	}
	m.add(temp, f.path)
	return m.run()
}

// build writes a new file and syncs it.
func build(path string, c *contents, records []state.Record) error {
	db, err := bolt.Open(path, 0o600, &bolt.Options{
		Timeout: lockWait, NoStatistics: true, PageSize: pageSize, InitialMmapSize: mapSize(c.size),
		NoSync: true, NoGrowSync: true,
	})
	if err != nil {
		return openError(err)
	}
	c.head.Stamp = 1
	edits, _ := c.editsFrom(&contents{})
	// Nobody reads this file yet, so it can be written in many transactions,
	// each while the next is being encoded.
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
		err = db.Sync()
	}
	return errors.Join(err, db.Close())
}

func remove(path string) error {
	if err := os.Remove(path); err != nil {
		return err
	}
	return durable.SyncDir(filepath.Dir(path))
}
