package slotfile

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"runtime/debug"

	"github.com/reprise/reprise/internal/durable"
	"github.com/reprise/reprise/internal/mmap"
	"github.com/reprise/reprise/state"
)

// Read returns the whole slot, with its records in order of scene and SaveID. The
// error wraps [fs.ErrNotExist] if there is no such file.
func (f File) Read() (*state.Slot, error) {
	slot := new(state.Slot)
	err := f.view(func(v *view) error {
		slot.Meta = f.named(v.head.Meta)
		if v.head.Records > 0 {
			slot.Records = make([]state.Record, 0, v.head.Records)
		}
		var types, processes names
		var scene, last string
		var long []int // the records whose State is still the keys of their pieces
		states := make([]byte, 0, min(v.head.Bytes, v.head.Records*longState, 4*uint64(len(v.pages.data))))
		err := v.check(func(bucket string, id key, _ uint64, b *body) {
			if b == nil {
				return
			}
			if bucket != last {
				scene, _ = sceneOf(bucket)
				last = bucket
			}
			r := state.Record{
				ID: id, Type: types.intern(b.typ), Scene: scene, Version: b.version,
				Process: processes.intern(b.process), Order: b.order, Flags: b.flags,
			}
			if start := len(states); len(b.content) > 0 {
				states = append(states, b.content...)
				r.State = states[start:len(states):len(states)]
			}
			if b.form == formPieces {
				long = append(long, len(slot.Records))
			}
			slot.Records = append(slot.Records, r)
		})
		if err != nil {
			return err
		}
		if slot.Shapes, err = v.head.unpackShapes(); err != nil {
			return err
		}
		var pieces []expansion
		for _, i := range long {
			slot.Records[i].State, pieces = v.layOut(slot.Records[i].State, pieces)
		}
		return expand(pieces)
	})
	if err != nil {
		return nil, err
	}
	return slot, nil
}

// Meta describes the slot without reading, or checking, its records.
func (f File) Meta() (meta state.Meta, err error) {
	err = f.view(func(v *view) error {
		meta = f.named(v.head.Meta)
		return nil
	})
	return meta, err
}

// named puts the name that the file has now into meta. The stored name is out of
// date if the file was moved.
func (f File) named(meta state.Meta) state.Meta {
	meta.Slot = cmp.Or(f.slot, nameFor(filepath.Base(f.path), meta.Slot))
	return meta
}

// names keeps one copy of each name, however many records repeat it.
type names struct {
	last string
	all  map[string]string
}

func (n *names) intern(raw []byte) string {
	if string(raw) == n.last {
		return n.last
	}
	name, known := n.all[string(raw)]
	if !known {
		if n.all == nil {
			n.all = map[string]string{}
		}
		name = string(raw)
		n.all[name] = name
	}
	n.last = name
	return name
}

// view is a slot's file while it is locked against writers and mapped.
type view struct {
	pages   *pages
	head    *head
	buckets []storedBucket
	pieces  map[key]*storedPiece // once the file has been checked
}

// view calls read with the file open, and explains any error.
func (f File) view(read func(*view) error) error {
	if f.err != nil {
		return f.err
	}
	headRead := false
	err := guardedRead(f.path, func(file *os.File) error {
		data, err := mmap.ForReading(file)
		if err != nil {
			return err
		}
		defer data.Unmap() //nolint:errcheck // nothing was written
		v, err := openView(data)
		if err != nil {
			return err
		}
		headRead = true
		return read(v)
	})
	return f.explain(err, headRead)
}

// openExisting keeps bbolt from taking a missing or empty file for a new one.
func openExisting(path string, flag int) (*os.File, error) {
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a file")
	case info.Size() == 0:
		return nil, faultf("the file is empty")
	case info.Size() < emptyFile:
		return nil, faultf("it is cut off or not a slot: it has only %d bytes", info.Size())
	}
	return durable.OpenFile(path, flag&^os.O_CREATE)
}

// guarded turns a panic into damage. A mapped file raises one if its disk
// fails, or if it is cut short while it is being read.
func guarded(run func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = faultf("it cannot be read: %v", cause)
		}
	}()
	return run()
}

func openView(data []byte) (*view, error) {
	p, err := openPages(data)
	if err != nil {
		return nil, err
	}
	v := &view{pages: p}
	err = p.eachBucket(func(name, value []byte) error {
		bucket := storedBucket{string(name), value, p.leaf}
		if bucket.name != headBucket {
			v.buckets = append(v.buckets, bucket)
			return nil
		}
		return p.each(bucket, func(key, value []byte) (err error) {
			if string(key) == headKey {
				v.head, err = decodeHead(value)
			}
			return err
		})
	})
	switch size := uint64(len(p.data)); {
	case err != nil:
		return nil, err
	case v.head == nil:
		return nil, errNotSlot
	case v.head.Bytes > max(size, maxState) || v.head.Records > size/(elementSize+keySize+sumSize):
		return nil, faultf("its head lists more records, or more bytes of state, than a slot of this size can hold")
	}
	return v, nil
}
