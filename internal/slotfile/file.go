package slotfile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/reprise/reprise/internal/autosave"
	"github.com/reprise/reprise/internal/durable"
	"github.com/reprise/reprise/internal/flock"
	"github.com/reprise/reprise/internal/lineage"
	"github.com/reprise/reprise/state"
)

// File is the place of one slot. Replace, Edit and Discard, which the tools use,
// keep the old file as a backup. Backups lie beside the file, as NAME.db.1.bak,
// NAME.db.2.bak and so on, and are slot files themselves.
type File struct {
	path string
	slot string // empty if only the file's contents can tell
	err  error  // why slot is no name
}

// At returns the slot file at a path, in a data folder or not.
func At(path string) File { return File{path: path, slot: slotName(filepath.Base(path))} }

// Path returns the file's path.
func (f File) Path() string { return f.path }

// Name returns the slot's name, or "" if the path does not give it.
func (f File) Name() string { return f.slot }

// Create writes a slot where there is none. The error wraps [fs.ErrExist] if
// there is one, or else [state.ErrNewer] if that one has a newer format.
func (f File) Create(slot *state.Slot) error {
	return f.change(func() error {
		if exists(f.path) {
			if _, err := f.Meta(); errors.Is(err, state.ErrNewer) {
				return err
			}
			return fs.ErrExist
		}
		_, err := f.replace(f.placed(slot))
		return err
	})
}

// Replace writes a slot over whatever is there, even if that is damaged or
// newer. It returns the path of the backup, or "" if there was nothing.
func (f File) Replace(slot *state.Slot) (backup string, err error) {
	err = f.change(func() error {
		backup, err = f.replace(f.placed(slot))
		return err
	})
	return backup, err
}

// placed returns a slot as it is once a tool has put it in f.
func (f File) placed(slot *state.Slot) *state.Slot {
	marked := *slot
	if f.slot == autosave.Slot {
		MarkEdited(&marked.Meta)
	}
	return &marked
}

// MarkEdited notes that a slot is a tool's work. A node goes on from such an
// autosave, whatever its logs hold.
func MarkEdited(meta *state.Meta) {
	l := lineage.Of(*meta)
	l.Placed(rand.Uint64())
	meta.Lineage = l.Encode()
}

// Edit reads the slot and lets edit change it, while other writers wait. If
// edit reports a change, Edit writes the slot and returns the backup's path.
func (f File) Edit(edit func(*state.Slot) (changed bool, err error)) (backup string, err error) {
	err = f.changeExisting(func() error {
		slot, err := f.Read()
		if err != nil {
			return err
		}
		if changed, err := edit(slot); err != nil || !changed {
			return err
		}
		backup, err = f.replace(slot)
		return err
	})
	return backup, err
}

// Discard turns the slot into a backup, and returns its path.
func (f File) Discard() (backup string, err error) {
	err = f.changeExisting(func() error {
		if info, err := os.Stat(f.path); err == nil && info.IsDir() {
			return errors.New("it is a folder")
		}
		backup = backupPath(f.path)
		return durable.Rename(f.path, backup)
	})
	return backup, err
}

// Delete removes the slot for good, and keeps no backup.
func (f File) Delete() error {
	return f.changeExisting(func() error {
		if err := durable.Remove(f.path); err != nil {
			return err
		}
		return durable.SyncDir(filepath.Dir(f.path))
	})
}

func (f File) replace(slot *state.Slot) (backup string, err error) {
	next, err := draftOf(slot)
	if err != nil {
		return "", err
	}
	next.head.Meta = f.named(slot.Meta)
	err = f.install(next, func(m *moves) error {
		if !exists(f.path) {
			return nil
		}
		backup = backupPath(f.path)
		return m.addCopy(f.path, backup)
	})
	if err != nil {
		return "", err
	}
	return backup, nil
}

// changeExisting is like change, but fails if the file is not there.
func (f File) changeExisting(run func() error) error {
	if f.err == nil && !exists(f.path) {
		return missing{f}
	}
	return f.change(run)
}

// change calls run as the only writer in the file's folder.
func (f File) change(run func() error) error {
	if f.err != nil {
		return f.err
	}
	err := withLock(filepath.Dir(f.path), run)
	if err == nil || strings.HasPrefix(err.Error(), f.path) { // it names the file already
		return err
	}
	return fmt.Errorf("cannot change %s: %w", f.path, err)
}

func withLock(dir string, run func() error) error {
	if err := durable.MkdirAll(dir); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	lock, err := folderLock(dir)
	if err != nil {
		return err
	}
	err = durable.Retry(durable.Patience, func() error {
		_, err := lock.TryLockContext(ctx, 2*time.Millisecond)
		return err
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return errBusy()
	} else if err != nil {
		return err
	}
	defer lock.Close()
	return run()
}

// folderLock returns the lock by which the writers in dir take turns. It is on
// the folder itself where the system allows, so that it leaves nothing behind.
func folderLock(dir string) (lock *flock.Flock, err error) {
	path := dir
	if runtime.GOOS == "windows" {
		path = filepath.Join(dir, ".save.lock")
		err = durable.Touch(path)
	}
	return flock.New(path, flock.SetFlag(os.O_RDONLY)), err
}
