package durable

import (
	"errors"
	"io"
	"os"
	"time"
)

// Open opens a file for reading. It can be renamed and removed meanwhile.
func Open(path string) (*os.File, error) { return OpenFile(path, os.O_RDONLY) }

// OpenFile is [os.OpenFile] for a file that, if it is new, only its owner can
// read. If the file is in use, OpenFile waits with [Patience].
func OpenFile(path string, flag int) (*os.File, error) { return OpenFileWithin(Patience, path, flag) }

// OpenFileWithin is [OpenFile] with a wait of the caller's choice.
func OpenFileWithin(wait time.Duration, path string, flag int) (file *os.File, err error) {
	err = Retry(wait, func() (err error) {
		file, err = openFile(path, flag)
		return err
	})
	return file, err
}

// ReadFile is [os.ReadFile] by way of [Open].
func ReadFile(path string) ([]byte, error) {
	file, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

// WriteFile is [os.WriteFile] by way of [OpenFile]. It does not sync.
func WriteFile(path string, data []byte) error {
	file, err := OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

// ReplaceFile writes a small file that need only outlive the process. It appears
// whole, unless another process pins the old one: that is then written over.
func ReplaceFile(path string, data []byte) error {
	draft := path + ".new"
	_ = RemoveWithin(Moment, draft) // so that the file is new, and so private
	err := WriteFile(draft, data)
	if err == nil {
		err = Retry(Moment, func() error { return rename(draft, path) })
	}
	if errors.Is(err, ErrBusy) {
		_ = RemoveWithin(0, draft) // it only takes room
		return WriteFile(path, data)
	}
	return err
}

// Erase gets rid of a file that means nothing when it is empty. If another
// process pins the file, Erase empties it.
func Erase(path string) error {
	err := RemoveWithin(Moment, path)
	if errors.Is(err, ErrBusy) {
		return Retry(Moment, func() error { return os.Truncate(path, 0) })
	}
	return err
}

// Remove removes a file. If it is in use, Remove waits with [Patience].
func Remove(path string) error { return RemoveWithin(Patience, path) }

// RemoveWithin is [Remove] with a wait of the caller's choice.
func RemoveWithin(wait time.Duration, path string) error {
	return Retry(wait, func() error { return remove(path) })
}

// Stat is [os.Stat], with a result that [os.SameFile] can tell from a file that
// later takes the same path.
func Stat(path string) (os.FileInfo, error) {
	info, err := os.Stat(path)
	if err == nil {
		os.SameFile(info, info) // on Windows, the first comparison is what looks up the file's identity
	}
	return info, err
}

// Touch makes an empty file, unless there is one. It is for a lock, which can
// then be opened for reading alone: few programs bar that.
func Touch(path string) error {
	file, err := OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	if errors.Is(err, os.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return file.Close()
}
