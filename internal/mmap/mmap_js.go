package mmap

import (
	"os"
	"sync"
	"syscall/js"
	"unsafe"
)

// MMap is a copy of a file's bytes. The page's file system knows where one for writing
// lies in the program's memory, and looks there whenever the file is read, and when the program ends.
type MMap []byte

// written has each map for writing, by its first byte, which keeps its memory from being reused.
var written sync.Map

// ForReading maps a whole file.
func ForReading(f *os.File) (MMap, error) {
	stat, err := f.Stat()
	if err != nil {
		return nil, err
	}
	return read(f, int(stat.Size()))
}

// ForWriting maps the first n bytes of a file.
func ForWriting(f *os.File, n int) (MMap, error) {
	m, err := read(f, n)
	if files := js.Global().Get("fs"); err == nil && files.Get("map").Truthy() { // Node.js has no such call
		written.Store(&m[0], files)
		files.Call("map", f.Fd(), m.address(), n)
	}
	return m, err
}

// Unmap ends the map.
func (m *MMap) Unmap() error {
	if files, found := written.LoadAndDelete(unsafe.SliceData(*m)); found {
		files.(js.Value).Call("unmap", m.address())
	}
	*m = nil
	return nil
}

func (m MMap) address() uintptr { return uintptr(unsafe.Pointer(&m[0])) }

func read(f *os.File, n int) (MMap, error) {
	m := make(MMap, n)
	_, err := f.ReadAt(m, 0)
	return m, err
}
