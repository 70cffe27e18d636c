// Package savestore keeps saved games on disk, one bbolt file to a slot.
//
// A slot is always a whole old save or a whole new one, whenever the process
// dies. Every record has a checksum, and damage is an error that wraps
// [state.ErrDamaged] and says how to rebuild the slot from the log. A file is
// open only while it is read or written, so tools work beside a running game.
package savestore

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/layout"
	"github.com/reprise/reprise/state"
)

const savesFolder = layout.SavesDir

// Store is the slots and the profile of one data folder. It holds nothing
// open, and any number of goroutines and processes may use one folder at once.
type Store struct{ dir string }

// New returns the store of a data folder. The first write creates the folder.
func New(dataDir string) *Store { return &Store{dataDir} }

func (s *Store) saves() string { return filepath.Join(s.dir, savesFolder) }

// Path returns where a slot's file is, or would be.
func (s *Store) Path(slot string) string { return s.File(slot).Path() }

// File returns the file of a slot, which need not exist.
func (s *Store) File(slot string) File {
	return File{path: locate(s.saves(), slot), slot: slot, err: state.CheckSlotName(slot)}
}

// Read returns a whole slot, with its records in order of scene and SaveID.
// The error wraps [fs.ErrNotExist] if there is no such slot.
func (s *Store) Read(slot string) (*state.Slot, error) { return s.File(slot).Read() }

// ReadFile is [Store.Read] for a slot's file anywhere.
func ReadFile(path string) (*state.Slot, error) { return At(path).Read() }

// Write saves a slot under the name in its Meta, and returns once it is on
// disk. The records may come in any order. Only those that changed are written.
//
// If keep is above zero, the old slot becomes NAME-1, that one NAME-2, and so
// on up to NAME-keep.
//
// Write refuses to replace a slot that is damaged, or that holds a newer
// version of a type ([ErrNewer]). A failed Write leaves every slot as it was.
func (s *Store) Write(slot *state.Slot, keep int) error {
	return s.File(slot.Meta.Slot).write(slot, keep)
}

// Delete removes a slot for good, whatever its condition. The error wraps
// [fs.ErrNotExist] if there is no such slot.
func (s *Store) Delete(slot string) error {
	f := s.File(slot)
	return f.changeExisting(func() error { return remove(f.path) })
}

// Meta describes a slot without reading its records. The error wraps
// [fs.ErrNotExist] if there is no such slot.
func (s *Store) Meta(slot string) (state.Meta, error) { return s.File(slot).Meta() }

// List describes every slot, sorted by name, without reading the records. If
// some cannot be read, it returns the others together with an error.
func (s *Store) List() ([]state.Meta, error) {
	files, err := s.Files()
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

// Files returns the file of every slot, damaged or not, sorted by name.
func (s *Store) Files() ([]File, error) {
	entries, err := os.ReadDir(s.saves())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var files []File
	for _, entry := range entries {
		stem, isSlot := strings.CutSuffix(entry.Name(), extension)
		if !isSlot || entry.IsDir() || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		f := At(filepath.Join(s.saves(), entry.Name()))
		if f.slot == "" { // a long name, or a file that somebody copied in
			f.slot = stem
			if meta, err := At(f.path).Meta(); err == nil && fileName(meta.Slot) == entry.Name() {
				f.slot = meta.Slot
			}
		}
		files = append(files, f)
	}
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.slot, b.slot) })
	return files, err
}

// Profile returns the file of the profile, which has the format of a slot.
func (s *Store) Profile() File { return At(filepath.Join(s.dir, profileName+extension)) }

// ReadProfile returns the records that belong to no slot, or nil if none have
// been written.
func (s *Store) ReadProfile() ([]state.Record, error) {
	profile, err := s.Profile().Read()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return profile.Records, nil
}

// WriteProfile replaces the profile, with the guarantees of [Store.Write].
func (s *Store) WriteProfile(records []state.Record) error {
	types := map[string]int{}
	for _, r := range records {
		types[r.Type] = max(types[r.Type], r.Version)
	}
	return s.Profile().write(&state.Slot{Meta: state.Meta{Slot: profileName, Types: types}, Records: records}, 0)
}
