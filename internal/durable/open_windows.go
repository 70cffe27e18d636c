package durable

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"unsafe"

	"golang.org/x/sys/windows"
)

const (
	shareData = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE
	shareAll  = shareData | windows.FILE_SHARE_DELETE
)

// openFile differs from [os.OpenFile] in two ways: a new file is private, and a
// reader does not pin the file. A writer does, so that its work cannot be deleted under it.
func openFile(path string, flag int) (*os.File, error) {
	access, share := uint32(windows.GENERIC_READ), uint32(shareData)
	switch {
	case flag&os.O_APPEND != 0:
		access = windows.FILE_GENERIC_WRITE &^ windows.FILE_WRITE_DATA
	case flag&os.O_WRONLY != 0:
		access = windows.GENERIC_WRITE
	case flag&os.O_RDWR != 0:
		access |= windows.GENERIC_WRITE
	default:
		share = shareAll
	}
	how, flags := uint32(windows.OPEN_EXISTING), uint32(0)
	switch {
	case flag&os.O_EXCL != 0:
		how, flags = windows.CREATE_NEW, windows.FILE_FLAG_OPEN_REPARSE_POINT // so that no link is followed
	case flag&os.O_CREATE != 0:
		how = windows.OPEN_ALWAYS
	case flag == os.O_RDONLY:
		flags = windows.FILE_FLAG_BACKUP_SEMANTICS // it may be a folder
	}
	file, err := createFile(path, access, share, how, flags)
	if err != nil || flag&os.O_TRUNC == 0 {
		return file, err
	}
	if err := file.Truncate(0); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func createFile(path string, access, share, how, flags uint32) (*os.File, error) {
	var handle windows.Handle
	err := withPrivacy("open", path, func(name *uint16, private *windows.SecurityAttributes) (err error) {
		handle, err = windows.CreateFile(name, access, share, private, how, windows.FILE_ATTRIBUTE_NORMAL|flags, 0)
		return err
	})
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(handle), path), nil
}

func mkdir(dir string) error { return withPrivacy("mkdir", dir, windows.CreateDirectory) }

// withPrivacy makes a call that may create a file or a folder.
func withPrivacy(op, path string, call func(name *uint16, private *windows.SecurityAttributes) error) error {
	name, err := windows.UTF16PtrFromString(path)
	private := windows.SecurityAttributes{Length: uint32(unsafe.Sizeof(windows.SecurityAttributes{}))}
	if err == nil {
		private.SecurityDescriptor, err = ownerOnly()
	}
	if err == nil {
		err = call(name, &private)
	}
	if err != nil {
		return &os.PathError{Op: op, Path: path, Err: err}
	}
	return nil
}

// ownerOnly is what mode 0600 is elsewhere: it admits this user and the system,
// takes nothing from the folder above, and passes on to what a folder holds.
var ownerOnly = sync.OnceValues(func() (*windows.SECURITY_DESCRIPTOR, error) {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return nil, err
	}
	return windows.SecurityDescriptorFromString(fmt.Sprintf("O:%sD:P(A;OICI;FA;;;%[1]s)(A;OICI;FA;;;SY)", user.User.Sid))
})
