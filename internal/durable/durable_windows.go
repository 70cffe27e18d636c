package durable

import (
	"errors"
	"os"
	"path/filepath"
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
	err := move(from, to)
	// Windows has one error for a target that is open and for a lack of rights.
	if errors.Is(err, windows.ERROR_ACCESS_DENIED) && isWritableFile(to) {
		if err = moveOverReaders(from, to); err != nil && mayMove(from) && mayMove(to) {
			err = windows.ERROR_SHARING_VIOLATION
		}
	}
	if err != nil {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: err}
	}
	return nil
}

func move(from, to string) error {
	source, err := windows.UTF16PtrFromString(from)
	if err != nil {
		return err
	}
	target, err := windows.UTF16PtrFromString(to)
	if err != nil {
		return err
	}
	return windows.MoveFileEx(source, target, windows.MOVEFILE_REPLACE_EXISTING|windows.MOVEFILE_WRITE_THROUGH)
}

// moveOverReaders replaces a file whose readers allow that, as those of [Open] do,
// with the POSIX kind of rename. Only NTFS has it, and only [os.Root] offers it.
func moveOverReaders(from, to string) error {
	if filepath.Dir(from) != filepath.Dir(to) {
		return windows.ERROR_ACCESS_DENIED
	}
	dir, err := os.OpenRoot(filepath.Dir(to))
	if err != nil {
		return err
	}
	defer dir.Close()
	file, err := createFile(from, windows.GENERIC_WRITE, shareAll, windows.OPEN_EXISTING, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := dir.Rename(filepath.Base(from), filepath.Base(to)); err != nil {
		return err
	}
	return file.Sync() // such a rename cannot write through
}

func isWritableFile(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o200 != 0
}

// mayMove reports whether this user has the right to rename a file, in use or not.
func mayMove(path string) bool {
	err := checkMove(path)
	return err == nil || isInUse(err)
}

// checkMove returns why a file cannot be renamed or removed just now.
func checkMove(path string) error {
	file, err := createFile(path, windows.DELETE, shareAll, windows.OPEN_EXISTING, 0)
	if err != nil {
		return err
	}
	return file.Close()
}

// remove moves the file aside first. On some file systems, a removed file keeps
// its name until its last reader has closed it.
func remove(path string) error {
	aside := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".removed")
	if move(path, aside) != nil {
		return os.Remove(path)
	}
	err := os.Remove(aside)
	if err == nil {
		return nil
	}
	if errors.Is(err, windows.ERROR_ACCESS_DENIED) { // whoever may move a file may remove it, unless it is mapped
		err = windows.ERROR_USER_MAPPED_FILE
	} else {
		err = errors.Unwrap(err)
	}
	return errors.Join(&os.PathError{Op: "remove", Path: path, Err: err}, move(aside, path))
}

func isInUse(err error) bool {
	code, _ := errors.AsType[syscall.Errno](err)
	switch code {
	case windows.ERROR_SHARING_VIOLATION, windows.ERROR_LOCK_VIOLATION, windows.ERROR_USER_MAPPED_FILE, windows.ERROR_DELETE_PENDING:
		return true
	}
	return false
}

// IsFull says whether err comes from a disk or quota with no room left.
func IsFull(err error) bool {
	return errors.Is(err, windows.ERROR_DISK_FULL) || errors.Is(err, windows.ERROR_HANDLE_DISK_FULL) || errors.Is(err, syscall.ENOSPC)
}

// IsReadOnly says whether err comes from a volume that cannot be written.
func IsReadOnly(err error) bool { return errors.Is(err, windows.ERROR_WRITE_PROTECT) }
