package logfile

import (
	"errors"
	"io"
	"os"

	"github.com/reprise/reprise/internal/durable"
)

// Disk is what logs are written through. A test wraps [RealDisk] to hold up or
// fail an operation. Readers and the sidecar do not go through it.
type Disk interface {
	// Open opens a file for writing, with the flags of [os.OpenFile].
	Open(path string, flag int) (File, error)
	// Rename returns once the new name is durable.
	Rename(from, to string) error
	Remove(path string) error
}

// File is an open file of a [Disk].
type File interface {
	io.ReaderAt
	io.WriterAt
	Sync() error
	// InPlace reports whether the path by which the file was opened still leads to it.
	InPlace() bool
	Truncate(size int64) error
	Close() error
}

// RealDisk is the operating system's file system.
type RealDisk struct{}

// Open opens a file that only its owner can read.
func (RealDisk) Open(path string, flag int) (File, error) {
	f, err := durable.OpenFile(path, flag)
	if err != nil {
		return nil, err
	}
	opened, err := f.Stat()
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return realFile{f, opened}, nil
}

// Rename renames a file, and syncs its folder.
func (RealDisk) Rename(from, to string) error { return durable.Rename(from, to) }

// Remove removes a file.
func (RealDisk) Remove(path string) error { return durable.Remove(path) }

type realFile struct {
	*os.File
	opened os.FileInfo
}

func (f realFile) InPlace() bool { return leadsTo(f.Name(), f.opened) }

func statLeadsTo(path string, file os.FileInfo) bool {
	found, err := os.Stat(path)
	return err == nil && os.SameFile(found, file)
}

func (f realFile) Sync() error { return durable.SyncData(f.File) }

// createWhole makes a file that appears under its name complete or not at all.
func createWhole(d Disk, path string, fill func(File) error) error {
	temp := path + tempExt
	f, err := d.Open(temp, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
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
		err = d.Rename(temp, path)
	}
	if err != nil {
		_ = d.Remove(temp) // the first error is the one to tell
	}
	return err
}
