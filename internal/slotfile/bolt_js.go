package slotfile

import "os"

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
