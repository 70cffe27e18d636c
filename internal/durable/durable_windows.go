package durable

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/windows"
)

// SyncDir only checks that dir exists. Windows cannot sync a folder; NTFS
// journals its changes, and [Rename] writes through.
func SyncDir(dir string) error {
	_, err := os.Stat(dir)
	return err
}

func rename(from, to string) error {
	source, err := windows.UTF16PtrFromString(from)
	var target *uint16
	if err == nil {
		target, err = windows.UTF16PtrFromString(to)
	}
	if err == nil {
		err = windows.MoveFileEx(source, target, windows.MOVEFILE_REPLACE_EXISTING|windows.MOVEFILE_WRITE_THROUGH)
	}
	if err != nil {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: err}
	}
	return nil
}

// IsFull says whether err comes from a disk or quota with no room left.
func IsFull(err error) bool {
	return errors.Is(err, windows.ERROR_DISK_FULL) || errors.Is(err, windows.ERROR_HANDLE_DISK_FULL) || errors.Is(err, syscall.ENOSPC)
}

// IsReadOnly says whether err comes from a volume that cannot be written.
func IsReadOnly(err error) bool { return errors.Is(err, windows.ERROR_WRITE_PROTECT) }
