package shelf

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/reprise/reprise/internal/layout"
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
	if err := unpackSlots(on, filepath.Join(dir, layout.SavesDir)); err != nil {
		release()
		return "", nil, err
	}
	return dir, release, nil
}

func unpackSlots(from Shelf, dir string) error {
	names, err := from.SlotFiles()
	if err := errors.Join(err, os.Mkdir(dir, 0o700)); err != nil {
		return err
	}
	for _, name := range names {
		file, err := os.Create(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		if err := errors.Join(from.CopySlot(file, name), file.Close()); err != nil {
			return err
		}
	}
	return nil
}
