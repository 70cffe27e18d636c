// Package durable changes files and folders so that the change survives a power cut.
// Syncing a file saves its bytes but not its name: that belongs to the folder.
//
// Every file of a data folder is opened, renamed and removed through it, since it
// also makes up for Windows: there a mode keeps nobody out, and a file that one
// program has open is closed to others.
package durable

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// MkdirAll creates dir and any missing parents, open to their owner only.
func MkdirAll(dir string) error {
	dir = filepath.Clean(dir)
	parent := filepath.Dir(dir)
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return os.MkdirAll(dir, 0o700) // nothing to create; it says why if dir is no folder
	}
	if err := MkdirAll(parent); err != nil {
		return err
	}
	if err := mkdir(dir); err != nil && os.MkdirAll(dir, 0o700) != nil { // another process may have made it
		return err
	}
	return SyncDir(parent)
}

// Rename moves a file atomically, replacing any file at to. The caller syncs
// the file's contents first. If either is in use, Rename waits with [Patience].
func Rename(from, to string) error { return RenameWithin(Patience, from, to) }

// RenameWithin is [Rename] with a wait of the caller's choice.
func RenameWithin(wait time.Duration, from, to string) error {
	if err := Retry(wait, func() error { return rename(from, to) }); err != nil {
		return err
	}
	if filepath.Dir(from) == filepath.Dir(to) {
		return SyncDir(filepath.Dir(to))
	}
	return errors.Join(SyncDir(filepath.Dir(to)), SyncDir(filepath.Dir(from)))
}

var zeros [256 << 10]byte

// WriteZeros fills [from, to). Unlike a hole or fallocate, that leaves the file
// system nothing to allocate or record when the space is used.
func WriteZeros(f io.WriterAt, from, to int64) error {
	for ; from < to; from += int64(len(zeros)) {
		if _, err := f.WriteAt(zeros[:min(to-from, int64(len(zeros)))], from); err != nil {
			return err
		}
	}
	return nil
}
