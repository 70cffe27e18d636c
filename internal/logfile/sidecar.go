package logfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/durable"
	"github.com/reprise/reprise/internal/flock"
	"github.com/reprise/reprise/internal/mmap"
	"github.com/reprise/reprise/state"
)

// A sidecar is a file that a writer maps into memory. What is stored there costs
// no system call, and outlives the process, though not the machine. The writer
// holds a lock on it, which tells readers that the log is live.
//
// Windows bars reading a locked byte, so the first ones hold nothing.
const (
	claimAt   = 16 // a receipt for the current log
	runningAt = 32 // a SaveID
	endAt     = 48 // where the entries end during a step, and otherwise 0
	entriesAt = 64

	minSidecar  = 16 << 10
	keptSidecar = 2 << 20 // a larger one shrinks once its inputs are durable
)

type sidecar struct {
	file  *os.File
	lock  *flock.Flock
	cells mmap.MMap // the start of the file, which never moves
	all   mmap.MMap // the whole file, mapped again when it changes size

	kept int // where the entries of appended steps end
	end  int // and that of the step under way, if it is beyond kept
}

func createSidecar(path string) (*sidecar, error) {
	f, err := durable.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return nil, err
	}
	s := &sidecar{file: f, lock: flock.New(path), kept: entriesAt, end: entriesAt}
	if err = s.resize(minSidecar); err == nil {
		s.cells, err = s.mapFirst(entriesAt)
	}
	if err == nil {
		err = s.lock.Lock() // a reader holds it only for a moment
	}
	if err != nil {
		return nil, errors.Join(err, s.close(false))
	}
	return s, nil
}

func (s *sidecar) mapFirst(n int) (mmap.MMap, error) {
	m, err := mmap.ForWriting(s.file, n)
	if err != nil {
		return nil, fmt.Errorf("cannot map %s into memory: %w\nput the data folder on a local disk", s.file.Name(), err)
	}
	return m, nil
}

// resize writes the file out to its new size: storing to a hole on a full disk
// would kill the process.
func (s *sidecar) resize(size int) error {
	if err := durable.WriteZeros(s.file, int64(len(s.all)), int64(size)); err != nil {
		return err
	}
	all, err := s.mapFirst(size)
	if err != nil {
		return err
	}
	if s.all != nil {
		err = s.all.Unmap()
	}
	s.all = all
	_ = s.file.Truncate(int64(size)) // Windows refuses to shorten a mapped file, which does no harm
	return err
}

// claim is the one method that the committer calls, without the writer's lock.
func (s *sidecar) claim(log salt, size int64) { log.appendReceipt(s.cells[claimAt:claimAt], size) }

func (s *sidecar) publish(end int) {
	atomic.StoreUint32((*uint32)(unsafe.Pointer(&s.cells[endAt])), uint32(end))
}

// attempt stores the input that is about to get seq.
func (s *sidecar) attempt(seq uint64, at time.Duration, in *bus.Message, durable uint64) error {
	s.drop()
	need := maxEntrySize(in)
	if seq == durable+1 {
		s.kept, s.end = entriesAt, entriesAt
	}
	if s.kept+need > len(s.all) || s.kept == entriesAt && len(s.all) > keptSidecar {
		if err := s.makeRoom(need, durable); err != nil {
			return err
		}
	}
	s.end += len(appendEntry(s.all[s.kept:s.kept], seq, at, in))
	s.publish(s.end)
	return nil
}

// makeRoom forgets durable inputs, and leaves at least as much room as the rest
// take, so that each is moved about once.
func (s *sidecar) makeRoom(need int, durable uint64) error {
	from := entriesAt
	for from < s.kept && binary.LittleEndian.Uint64(s.all[from+entrySeqAt:]) <= durable {
		from += int(binary.LittleEndian.Uint32(s.all[from+entrySizeAt:]))
	}
	s.kept = entriesAt + copy(s.all[entriesAt:], s.all[from:s.kept])
	s.end = s.kept
	want := 2*s.kept + need
	if want > len(s.all) {
		return s.resize(max(want, 2*len(s.all)))
	}
	if len(s.all) > keptSidecar && want < keptSidecar/2 {
		return s.resize(max(want, minSidecar))
	}
	return nil
}

// keep ends the step under way, if there is one, and remembers its input.
func (s *sidecar) keep() {
	if s.end > s.kept {
		s.kept = s.end
		s.publish(0)
	}
}

// drop ends the step under way, if there is one, and forgets its input.
func (s *sidecar) drop() {
	if s.end > s.kept {
		s.end = s.kept
		s.publish(0)
	}
}

// close removes the file, unless asked to keep it or a step is under way.
func (s *sidecar) close(keep bool) error {
	var errs []error
	for _, m := range []mmap.MMap{s.all, s.cells} {
		if m != nil {
			errs = append(errs, m.Unmap())
		}
	}
	errs = append(errs, s.lock.Close(), s.file.Close())
	if !keep && s.end == s.kept {
		_ = durable.RemoveWithin(durable.Moment, s.file.Name()) // one that stays behind says nothing untrue
	}
	return errors.Join(errs...)
}

// Attempt notes that a step is about to run, so that [Unfinished] can return its
// input if the process dies in it. Append or Finished ends the step.
func (w *Writer) Attempt(at time.Duration, in *bus.Message) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stopped() != nil {
		return
	}
	size := len(w.side.all)
	if err := w.side.attempt(w.last+1, at, in, w.durable); err != nil {
		w.fail(err)
	} else if growth := len(w.side.all) - size; growth > 0 {
		w.opts.Keeper.makeRoom(int64(growth))
	}
}

// Finished ends an attempt whose input was turned away. After Append it does
// nothing.
func (w *Writer) Finished() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.side != nil {
		w.side.drop()
	}
}

// Running returns a cell in the sidecar, for the machine to keep the id of the
// running component in. Seal and Close unmap the cell: to touch it after either
// kills the process.
func (w *Writer) Running() *state.SaveID {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.side == nil {
		return new(state.SaveID)
	}
	return (*state.SaveID)(w.side.cells[runningAt:])
}
