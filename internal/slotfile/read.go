package slotfile

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"

	"github.com/edsrzf/mmap-go"
	"github.com/zeebo/xxh3"
	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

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
		states := make([]byte, 0, v.head.Bytes)
		var types, processes names
		return v.eachRecord(func(scene string, id []byte, _ uint64, b *body) {
			r := state.Record{
				ID: state.SaveID(id), Type: types.intern(b.typ), Scene: scene, Version: b.version,
				Process: processes.intern(b.process), Order: b.order, Flags: b.flags,
			}
			if start := len(states); len(b.state) > 0 {
				states = append(states, b.state...)
				r.State = states[start:len(states):len(states)]
			}
			slot.Records = append(slot.Records, r)
		})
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
}

type storedBucket struct {
	name  string
	value []byte
}

// view calls read with the file open, and explains any error.
func (f File) view(read func(*view) error) error {
	if f.err != nil {
		return f.err
	}
	headRead := false
	err := guarded(func() error {
		var file *os.File
		defer func() { file.Close() }() // in case bbolt panics
		db, err := bolt.Open(f.path, 0, &bolt.Options{
			ReadOnly: true, Timeout: lockWait, NoStatistics: true,
			OpenFile: func(path string, flag int, _ os.FileMode) (_ *os.File, err error) {
				file, err = openExisting(path, flag)
				return file, err
			},
		})
		if err != nil {
			return openError(err)
		}
		defer db.Close()
		data, err := mmap.Map(file, mmap.RDONLY, 0)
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
	return os.OpenFile(path, flag&^os.O_CREATE, 0)
}

func openError(err error) error {
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return errBusy()
	case errors.Is(err, bolterrors.ErrInvalid), errors.Is(err, bolterrors.ErrVersionMismatch):
		return errNotSlot
	case errors.Is(err, bolterrors.ErrChecksum):
		return faultf("both meta pages fail their checksums")
	}
	return err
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
		if string(name) != headBucket {
			v.buckets = append(v.buckets, storedBucket{string(name), value})
			return nil
		}
		return p.each(value, func(key, value []byte) (err error) {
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
	case v.head.Bytes > size || v.head.Records > size/uint64(elementSize+len(state.SaveID{})+sumSize):
		return nil, faultf("its head lists more records than the file can hold")
	}
	return v, nil
}

// eachRecord checks the whole file, and visits each record in order of bucket
// and SaveID. If it returns an error, discard what was visited.
func (v *view) eachRecord(visit func(scene string, id []byte, sum uint64, b *body)) error {
	var found tally
	var b body
	for _, bucket := range v.buckets {
		scene, ok := sceneOf(bucket.name)
		if !ok {
			return faultf("it has a stray bucket %.40q", bucket.name)
		}
		bucketHash := xxh3.HashString(bucket.name)
		err := v.pages.each(bucket.value, func(id, value []byte) error {
			if len(id) != len(state.SaveID{}) || len(value) < sumSize {
				return faultf("a record in bucket %.40q is malformed", bucket.name)
			}
			sum := little.Uint64(value)
			if !b.parse(value[sumSize:]) || sum != checksum(bucketHash, id, value[sumSize:]) {
				return faultf("record %s (%s) fails its checksum", state.SaveID(id), describe(value[sumSize:], scene))
			}
			found.add(sum, len(b.state))
			visit(scene, id, sum, &b)
			return nil
		})
		if err != nil {
			return err
		}
	}
	if found != v.head.tally {
		return faultf("its %d records are not the %d that were saved", found.Records, v.head.Records)
	}
	return v.pages.checkFreelist()
}

// describe says what can still be told about a damaged record.
func describe(data []byte, scene string) string {
	where := "global"
	if scene != "" {
		where = fmt.Sprintf("scene %.60q", scene)
	}
	if b := new(body); b.parse(data) {
		return fmt.Sprintf("%.60q, %s", b.typ, where)
	}
	return where
}
