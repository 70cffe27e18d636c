// Package slotfile reads and writes the files that hold slots, for package
// savestore and for the tools. docs/formats.md describes their format.
package slotfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/reprise/reprise/internal/layout"
	"github.com/reprise/reprise/internal/order"
	"github.com/reprise/reprise/internal/valid"
	"github.com/reprise/reprise/state"
)

const savesFolder = layout.SavesDir

// Folder is the path of a data folder. It need not exist before the first write.
type Folder string

func (d Folder) saves() string { return filepath.Join(string(d), savesFolder) }

// File returns the file of a slot, which need not exist.
func (d Folder) File(slot string) File {
	return File{path: locate(d.saves(), slot), slot: slot, err: valid.SlotName(slot)}
}

// Files returns the file of every slot, damaged or not, sorted by name.
func (d Folder) Files() ([]File, error) {
	entries, err := os.ReadDir(d.saves())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var files []File
	for _, entry := range entries {
		stem, isSlot := strings.CutSuffix(entry.Name(), extension)
		if !isSlot || entry.IsDir() || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		f := At(filepath.Join(d.saves(), entry.Name()))
		if f.slot == "" { // a long name, or a file that somebody copied in
			f.slot = stem
			if meta, err := At(f.path).Meta(); err == nil && fileName(meta.Slot) == entry.Name() {
				f.slot = meta.Slot
			}
		}
		files = append(files, f)
	}
	order.Stable(files, func(a, b File) int { return strings.Compare(a.slot, b.slot) })
	return files, err
}

// Write saves a slot under the name in its Meta, as a game does. The contract
// is that of savestore's Store.Write.
func (d Folder) Write(slot *state.Slot, keep int) error {
	return d.File(slot.Meta.Slot).write(slot, keep)
}

// Backups describes the backups that the tools have kept, as far as they can be read.
func (d Folder) Backups() (metas []state.Meta) {
	entries, _ := os.ReadDir(d.saves())
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), backupExtension) {
			if meta, err := At(filepath.Join(d.saves(), entry.Name())).Meta(); err == nil {
				metas = append(metas, meta)
			}
		}
	}
	return metas
}

// Profile returns the file of the profile, which has the format of a slot.
func (d Folder) Profile() File { return At(filepath.Join(string(d), profileName+extension)) }

// WriteProfile replaces the profile's records.
func (d Folder) WriteProfile(records []state.Record) error {
	types := map[string]int{}
	for _, r := range records {
		types[r.Type] = max(types[r.Type], r.Version)
	}
	return d.Profile().write(&state.Slot{Meta: state.Meta{Slot: profileName, Types: types}, Records: records}, 0)
}
