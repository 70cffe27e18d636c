// Package savestore keeps saved games on disk, one bbolt file to a slot.
//
// A slot is always a whole old save or a whole new one, whenever the process
// dies. Every record has a checksum, and damage is an error that wraps
// [state.ErrDamaged] and says how to restore the slot from the log. A file is
// open only while it is read or written, so tools work beside a running game.
package savestore

import (
	"errors"
	"io/fs"

	"github.com/reprise/reprise/internal/slotfile"
	"github.com/reprise/reprise/state"
)

// ErrBusy is wrapped by the error of a read or write that gave up waiting for
// another one.
var ErrBusy = slotfile.ErrBusy

// Store is the slots and the profile of one data folder. It holds nothing
// open, and any number of goroutines and processes may use one folder at once.
type Store struct{ folder slotfile.Folder }

// New returns the store of a data folder. The first write creates the folder.
func New(dataDir string) *Store { return &Store{slotfile.Folder(dataDir)} }

// Path returns where a slot's file is, or would be.
func (s *Store) Path(slot string) string { return s.folder.File(slot).Path() }

// Read returns a whole slot, with its records in order of scene and SaveID.
// The error wraps [fs.ErrNotExist] if there is no such slot.
func (s *Store) Read(slot string) (*state.Slot, error) { return s.folder.File(slot).Read() }

// Write saves a slot under the name in its Meta, and returns once it is on
// disk. The records may come in any order. Only what changed is written, unless
// that is so much that a new file is better.
//
// If keep is above zero, the old slot becomes NAME-1, that one NAME-2, and so
// on up to NAME-keep. It may be at most 100. The oldest is dropped, unless it
// has the most play.
//
// Write refuses to replace a slot that is damaged, or that holds a newer
// version of a type ([state.ErrNewer]). A failed Write leaves every slot as it was.
func (s *Store) Write(slot *state.Slot, keep int) error {
	return s.folder.Write(slot, keep)
}

// Delete removes a slot for good, whatever its condition. The error wraps
// [fs.ErrNotExist] if there is no such slot.
func (s *Store) Delete(slot string) error {
	return s.folder.File(slot).Delete()
}

// Meta describes a slot without reading its records. The error wraps
// [fs.ErrNotExist] if there is no such slot.
func (s *Store) Meta(slot string) (state.Meta, error) { return s.folder.File(slot).Meta() }

// List describes every slot, sorted by name, without reading the records. If
// some cannot be read, it returns the others together with an error.
func (s *Store) List() ([]state.Meta, error) {
	files, err := s.folder.Files()
	errs := []error{err}
	metas := make([]state.Meta, 0, len(files))
	for _, f := range files {
		if meta, err := f.Meta(); err == nil {
			metas = append(metas, meta)
		} else if !errors.Is(err, fs.ErrNotExist) { // deleted meanwhile
			errs = append(errs, err)
		}
	}
	return metas, errors.Join(errs...)
}

// ReadProfile returns the records that belong to no slot, or nil if none have
// been written.
func (s *Store) ReadProfile() ([]state.Record, error) {
	profile, err := s.folder.Profile().Read()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return profile.Records, nil
}

// WriteProfile replaces the profile, with the guarantees of [Store.Write].
func (s *Store) WriteProfile(records []state.Record) error {
	return s.folder.WriteProfile(records)
}
