//go:build !windows

package durable

import (
	"errors"
	"os"
	"syscall"
)

// SyncDir makes the names in dir durable: those created, renamed and removed.
func SyncDir(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

func openFile(path string, flag int) (*os.File, error) { return os.OpenFile(path, flag, 0o600) }

func mkdir(dir string) error       { return os.Mkdir(dir, 0o700) }
func rename(from, to string) error { return os.Rename(from, to) }
func remove(path string) error     { return os.Remove(path) }

// Here no program keeps another from a file by having it open.
func isInUse(error) bool     { return false }
func checkMove(string) error { return nil }

// IsFull says whether err comes from a disk or quota with no room left.
func IsFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

// IsReadOnly says whether err comes from a volume that cannot be written.
func IsReadOnly(err error) bool { return errors.Is(err, syscall.EROFS) }
