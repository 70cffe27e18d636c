package slotfile

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	bolt "go.etcd.io/bbolt"

	"github.com/reprise/reprise/state"
)

func (f File) write(slot *state.Slot, keep int) error {
	if keep > maxKeep {
		return fmt.Errorf("cannot keep %d old slots: the limit is %d", keep, maxKeep)
	}
	return f.change(func() error { return f.writeOver(slot, keep) })
}

// errSwapped is the error of a write during which another program, which takes no lock, replaced the file.
var errSwapped = errors.New("another program replaced it while it was being saved, and that file is kept: save again")

func (f File) writeOver(slot *state.Slot, keep int) error {
	unchanged := watch(f.path)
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
		return f.install(next, slot.Records, func(*moves) error { return unchanged() })
	case unreadable != nil:
		return unreadable
	}
	if err := checkNewer(old.head.Meta, slot.Meta); err != nil {
		return err
	}
	if keep > 0 {
		return f.install(next, slot.Records, func(m *moves) error { return cmp.Or(f.rotate(m, slot.Meta, keep), unchanged()) })
	}
	// A bbolt file never shrinks, and holds both versions of what changed.
	edits, touched := next.editsFrom(old)
	if next.size > 1<<20 && touched > len(slot.Records)/4 || old.size > 4*next.size+1<<20 {
		return f.install(next, slot.Records, func(*moves) error { return unchanged() })
	}
	next.head.Stamp = old.head.Stamp + 1
	return f.update(next, edits, slot.Records, old.size, unchanged)
}

// watch returns a function that fails if a file has come, or is another or has been written, since.
func watch(path string) func() error {
	was, _ := os.Stat(path)
	return func() error {
		if is, err := os.Stat(path); err == nil && (was == nil || !os.SameFile(was, is) || !was.ModTime().Equal(is.ModTime())) {
			return errSwapped
		}
		return nil
	}
}

// update changes a file that has passed its checks, in one transaction.
func (f File) update(next *contents, edits []edit, records []state.Record, oldSize int, unchanged func() error) error {
	return guarded(func() error {
		db, err := bolt.Open(f.path, 0, &bolt.Options{
			Timeout: lockWait, NoStatistics: true, InitialMmapSize: mapSize(oldSize + next.size),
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
	if err := makeRoom(&m); err != nil {
		return err
	}
	m.add(temp, f.path)
	return m.run()
}
