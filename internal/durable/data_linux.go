package durable

import (
	"errors"
	"os"
	"syscall"
)

// SyncData makes a file's contents and size durable, but not its times. The
// caller must not close f meanwhile.
func SyncData(f *os.File) error {
	for {
		err := syscall.Fdatasync(int(f.Fd()))
		if err == nil {
			return nil
		}
		if !errors.Is(err, syscall.EINTR) {
			return &os.PathError{Op: "sync", Path: f.Name(), Err: err}
		}
	}
}
