//go:build !js

package shelf

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/reprise/reprise/internal/layout"
	"github.com/reprise/reprise/internal/slotfile"
	"github.com/reprise/reprise/state"
)

// Saves returns a data folder with the slots that are kept with this session, for
// reading: its own, a temporary copy of its report's, or an empty one for a lone file.
// Call release when done with them.
func (s *Session) Saves() (dir string, release func(), err error) { return Saves(s.Shelf) }

// Saves is [Session.Saves] for any session on a shelf.
func Saves(on Shelf) (dir string, release func(), err error) {
	if f, ok := on.(folder); ok && f.dataDir() != "" {
		return f.dataDir(), func() {}, nil
	}
	dir, err = os.MkdirTemp("", "reprise-report-")
	if err != nil {
		return "", nil, err
	}
	release = func() { os.RemoveAll(dir) }
	if err := unpackSlots(on, dir); err != nil {
		release()
		return "", nil, err
	}
	return dir, release, nil
}

func unpackSlots(from Shelf, dataDir string) error {
	dir := filepath.Join(dataDir, layout.SavesDir)
	names, err := from.SlotFiles()
	if err := errors.Join(err, os.Mkdir(dir, 0o700)); err != nil {
		return err
	}
	for _, name := range names {
		if filepath.Ext(name) == PlainSlotExt {
			err = unpackPlainSlot(from, name, dataDir)
		} else {
			err = unpackSlotFile(from, name, dir)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func unpackSlotFile(from Shelf, name, dir string) error {
	file, err := os.Create(filepath.Join(dir, name))
	if err != nil {
		return err
	}
	return errors.Join(from.CopySlot(file, name), file.Close())
}

func unpackPlainSlot(from Shelf, name, dataDir string) error {
	var data bytes.Buffer
	if err := from.CopySlot(&data, name); err != nil {
		return err
	}
	slot := new(state.Slot)
	if err := state.Decode(data.Bytes(), slot); err != nil {
		return fmt.Errorf("the report's slot %.80q: %w: %w", name, state.ErrDamaged, err)
	}
	return slotfile.Folder(dataDir).Write(slot, 0)
}
