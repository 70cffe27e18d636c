package slotfile

import (
	"github.com/reprise/reprise/state"
)

// FileName returns the name of a slot's file in a saves folder.
func FileName(slot string) string { return fileName(slot) }

// Image returns the bytes of a file that holds a slot.
func Image(slot *state.Slot) ([]byte, error) {
	d, err := draftOf(slot)
	if err != nil {
		return nil, err
	}
	var file memoryFile
	err = d.writeTo(&file)
	return file, err
}

type memoryFile []byte

func (f *memoryFile) WriteAt(data []byte, at int64) (int, error) {
	*f = append(*f, make([]byte, max(0, int(at)+len(data)-len(*f)))...)
	return copy((*f)[at:], data), nil
}

// Shapes returns the slot's [state.Slot.Shapes] without reading its records, or nil if they cannot be read.
func (f File) Shapes() map[string]string { return f.described().shapes }
