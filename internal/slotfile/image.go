package slotfile

import (
	"github.com/reprise/reprise/internal/boltimage"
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
	return d.image()
}

// image returns a whole new file.
func (d *draft) image() ([]byte, error) {
	d.head.Stamp, d.head.Dictionary = 1, sample(d.records)
	b, err := d.packer().batch(d.buckets.editsFrom(nil, nil), true)
	if err != nil {
		return nil, err
	}
	head, err := d.head.encode()
	if err != nil {
		return nil, err
	}
	pairs := map[string][]boltimage.Pair{headBucket: {{Key: []byte(headKey), Value: head}}}
	for i, e := range b.edits {
		for j := range e.put {
			pairs[e.bucket] = append(pairs[e.bucket], boltimage.Pair{Key: e.put[j].key[:], Value: b.values[i][j]})
		}
	}
	return boltimage.Of(pairs), nil
}

// Shapes returns the slot's [state.Slot.Shapes] without reading its records, or nil if they cannot be read.
func (f File) Shapes() map[string]string { return f.described().shapes }
