//go:build !windows

package durable

import (
	"errors"
	"os"
)

// SyncDir makes the names in dir durable: those created, renamed and removed.
func SyncDir(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

func rename(from, to string) error { return os.Rename(from, to) }
