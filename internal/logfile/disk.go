package logfile

import (
	"io"
	"os"

	"github.com/reprise/reprise/internal/durable"
)

// disk is what logs are written through, so that tests can make it fail.
type disk interface {
	open(path string, flag int) (file, error)
	rename(from, to string) error // durably
	remove(path string) error
}

type file interface {
	io.WriterAt
	Sync() error
	Truncate(size int64) error
	Close() error
}

type realDisk struct{}

func (realDisk) open(path string, flag int) (file, error) {
	f, err := os.OpenFile(path, flag, 0o600)
	if err != nil {
		return nil, err
	}
	return realFile{f}, nil
}

func (realDisk) rename(from, to string) error { return durable.Rename(from, to) }
func (realDisk) remove(path string) error     { return os.Remove(path) }

type realFile struct{ *os.File }

func (f realFile) Sync() error { return durable.SyncData(f.File) }

// createWhole makes a file that appears under its name complete or not at all.
func createWhole(d disk, path string, fill func(file) error) error {
	temp := path + tempExt
	f, err := d.open(temp, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	if err = fill(f); err == nil {
		err = f.Sync()
	}
	if closed := f.Close(); err == nil { // Windows does not rename an open file
		err = closed
	}
	if err == nil {
		err = d.rename(temp, path)
	}
	if err != nil {
		_ = d.remove(temp) // the first error is the one to tell
	}
	return err
}
