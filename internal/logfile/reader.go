package logfile

import (
	"io"
	"os"
	"sync"
	"sync/atomic"

	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/durable"
)

// Reader reads one log. It is safe for concurrent use.
//
// Opening reads the header, the index and the end. Damage elsewhere is reported
// by whatever reads that far, and by [Reader.Check].
type Reader struct {
	name   string
	r      io.ReaderAt
	file   *os.File // nil unless Open made the reader
	header storedHeader
	start  chain

	refreshing sync.Mutex
	seen       atomic.Pointer[view]
	rebuilt    rebuilts
}

// view is the log as of the last refresh.
type view struct {
	index
	cut, live bool
	short     bool // it ends before a length that was synced
	keyframes func() []eventlog.Mark
}

// Open opens a log. Of one that is being written, it shows what is durable.
func Open(path string) (*Reader, error) {
	r, size, err := openStart(path)
	if err != nil {
		return nil, err
	}
	if err := r.look(size); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// openStart opens a file and reads no further than its header.
func openStart(path string) (r *Reader, size int64, err error) {
	stat, err := os.Stat(path)
	if err != nil {
		return nil, 0, err
	}
	if !stat.Mode().IsRegular() { // opening a pipe would wait for ever
		return nil, 0, inFile(path, damaged("it is not a file; logs are the .rlog files in a data folder's sessions/"))
	}
	f, err := durable.Open(path)
	if err != nil {
		return nil, 0, err
	}
	r = &Reader{name: path, r: f, file: f}
	if r.header, r.start, err = readStart(f, stat.Size()); err != nil {
		f.Close()
		return nil, 0, inFile(path, err)
	}
	return r, stat.Size(), nil
}

// NewReader reads a log of a fixed size. Errors call it name.
func NewReader(from io.ReaderAt, size int64, name string) (*Reader, error) {
	header, start, err := readStart(from, size)
	if err != nil {
		return nil, inFile(name, err)
	}
	r := &Reader{name: name, r: from, header: header, start: start}
	if err := r.look(size); err != nil {
		return nil, err
	}
	return r, nil
}

// look brings the view up to date. A file is asked for its size.
func (r *Reader) look(size int64) error {
	synced, ok := r.start.salt.readReceipt(r.r, int64(receiptAt))
	if !ok {
		return inFile(r.name, damaged("the preamble fails its checksum\n%s", repairAdvice))
	}
	var v view
	if r.file != nil {
		// Sizes only grow, so the claim is read before the size that it is about.
		claimed, live := r.askSidecar()
		stat, err := r.file.Stat()
		if err != nil {
			return err
		}
		size, synced, v.live = stat.Size(), max(synced, claimed), live
		if live {
			size = min(size, synced)
		}
	}
	s := survey{r: r.r, start: r.start, size: size, synced: synced}
	if old := r.seen.Load(); old != nil {
		v.index = old.index
		s.size = max(s.size, v.size)
	} else {
		v.index = s.skipAhead()
	}
	var err error
	if v.cut, err = s.extend(&v.index); err != nil {
		return inFile(r.name, err)
	}
	v.short = v.size < synced
	r.see(v)
	return nil
}

func (r *Reader) see(v view) {
	v.keyframes = sync.OnceValue(func() []eventlog.Mark {
		marks := make([]eventlog.Mark, len(v.marks))
		for i, m := range v.marks {
			marks[i] = m.Mark
		}
		return marks
	})
	r.seen.Store(&v)
}

// Refresh takes in what was written since the log was opened. Loops that have
// already begun do not see it.
func (r *Reader) Refresh() (grew bool, err error) {
	r.refreshing.Lock()
	defer r.refreshing.Unlock()
	old := r.seen.Load()
	if r.file == nil || old.sealed {
		return false, nil
	}
	err = r.look(0)
	return r.seen.Load().size > old.size, err
}

// Header returns the log's header.
func (r *Reader) Header() eventlog.Header { return r.header.Header }

// Info sums up the log as of the last refresh.
func (r *Reader) Info() eventlog.Info {
	v := r.seen.Load()
	info := v.info()
	info.Cut, info.Live = v.cut, v.live && !v.sealed
	return info
}

// Keyframes lists the keyframes in order. There is at least one. The list is
// shared between callers, and is read-only.
func (r *Reader) Keyframes() []eventlog.Mark { return r.seen.Load().keyframes() }

// Close closes the file, if [Open] opened one.
func (r *Reader) Close() error {
	if r.file == nil {
		return nil
	}
	return r.file.Close()
}
