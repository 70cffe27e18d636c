package slotfile

import (
	"errors"
	"os"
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
func (f File) update(next *draft, _ []edit, _ *contents, unchanged func() error) error {
	return f.install(next, func(*moves) error { return unchanged() })
}

// build writes a new file and syncs it.
func build(path string, d *draft) error {
	image, err := d.image()
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if _, err = file.Write(image); err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}
