package logfile

import (
	"bytes"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
)

// faultyDisk keeps files in memory, and promises no more than a real disk: after
// a power cut, each sector that was not synced holds any of the contents it has
// had since, and the file has any of the lengths.
type faultyDisk struct {
	rand   *rand.Rand
	files  map[string]*faultyFile
	before func() // runs before each operation

	faultEvery int // one write or sync in this many fails; 0 for none
	capacity   int // of each file; 0 for no limit
	sabotage   sabotage

	failedSync   bool
	ignoredFault bool // something was written or synced after a sync failed
}

// sabotage removes a sync that the writer relies on.
type sabotage int

const (
	skipCommitSync sabotage = iota + 1
	skipFirstSync
	skipFolderSync
)

type faultyFile struct {
	disk     *faultyDisk
	name     string
	versions [][]byte // the first is on the disk, the last in the cache
}

func newFaultyDisk(r *rand.Rand) *faultyDisk {
	return &faultyDisk{rand: r, files: map[string]*faultyFile{}, before: func() {}}
}

func (d *faultyDisk) strikes() bool { return d.faultEvery > 0 && d.rand.IntN(d.faultEvery) == 0 }

func (d *faultyDisk) Open(path string, flag int) (File, error) {
	d.before()
	if flag&os.O_CREATE != 0 {
		d.files[path] = &faultyFile{disk: d, name: path, versions: [][]byte{nil}}
	}
	if d.files[path] == nil {
		return nil, fs.ErrNotExist
	}
	return d.files[path], nil
}

func (d *faultyDisk) Rename(from, to string) error {
	d.before()
	if d.strikes() {
		return syscall.EIO
	}
	f := d.files[from]
	delete(d.files, from)
	if d.files[to] = f; d.sabotage != skipFolderSync {
		f.name = to
	}
	return nil
}

func (d *faultyDisk) Remove(path string) error {
	delete(d.files, path)
	return nil
}

// logs returns the logs, oldest first, as a power cut or a kill would leave them.
func (d *faultyDisk) logs(powerCut bool) (logs [][]byte) {
	for _, path := range slices.Sorted(maps.Keys(d.files)) {
		switch f := d.files[path]; {
		case powerCut && strings.HasSuffix(f.name, logExt):
			logs = append(logs, f.afterPowerCut())
		case !powerCut && strings.HasSuffix(path, logExt):
			logs = append(logs, f.cached())
		}
	}
	return logs
}

func (f *faultyFile) cached() []byte { return f.versions[len(f.versions)-1] }

func (f *faultyFile) afterPowerCut() []byte {
	pick := func() []byte { return f.versions[f.disk.rand.IntN(len(f.versions))] }
	data := make([]byte, len(pick()))
	for at := 0; at < len(data); at += sectorSize {
		if version := pick(); at < len(version) {
			copy(data[at:min(at+sectorSize, len(data))], version[at:])
		}
	}
	return data
}

func resized(data []byte, size int) []byte {
	out := make([]byte, size)
	copy(out, data)
	return out
}

func (f *faultyFile) WriteAt(p []byte, at int64) (n int, err error) {
	d := f.disk
	d.before()
	d.ignoredFault = d.ignoredFault || d.failedSync
	n = len(p)
	if d.strikes() {
		if n, err = d.rand.IntN(n), syscall.EIO; len(p) == receiptSize {
			n = 0 // a change within one sector is made whole or not at all
		}
	}
	if d.capacity > 0 && int(at)+n > d.capacity {
		n, err = max(0, d.capacity-int(at)), syscall.ENOSPC
	}
	if n > 0 {
		data := resized(f.cached(), max(len(f.cached()), int(at)+n))
		copy(data[at:], p[:n])
		f.versions = append(f.versions, data)
	}
	return n, err
}

func (f *faultyFile) Truncate(size int64) error {
	f.disk.before()
	f.versions = append(f.versions, resized(f.cached(), int(size)))
	return nil
}

func (f *faultyFile) Sync() error {
	d := f.disk
	d.before()
	d.ignoredFault = d.ignoredFault || d.failedSync
	if d.strikes() { // Linux forgets what it failed to write, and the next sync succeeds
		f.versions, d.failedSync = [][]byte{f.afterPowerCut()}, true
		return syscall.EIO
	}
	first := strings.HasSuffix(f.name, tempExt)
	if first && d.sabotage == skipFirstSync || !first && d.sabotage == skipCommitSync {
		return nil
	}
	f.versions = [][]byte{bytes.Clone(f.cached())}
	return nil
}

func (f *faultyFile) Close() error { return nil }

func (f *faultyFile) ReadAt(p []byte, at int64) (int, error) {
	return bytes.NewReader(f.cached()).ReadAt(p, at)
}

func (*faultyFile) InPlace() bool { return true }
