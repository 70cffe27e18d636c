package logfile

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/block"
	"github.com/reprise/reprise/internal/durable"
)

// builders are shared, so that an idle writer holds none.
var builders = sync.Pool{New: func() any { return new(block.Builder) }}

// job is a block or a keyframe on its way to the disk.
type job struct {
	steps *block.Builder
	size  int

	keyframe *bus.Keyframe
	seals    bool      // the keyframe is the log's last
	next     string    // or it starts this session,
	started  time.Time // at this time

	once   sync.Once
	packed block.Block
	err    error
}

// pack compresses the job, or waits for the goroutine that is doing so. Full
// blocks and keyframes get a goroutine each, so they are packed while the
// committer waits for the disk.
func (w *Writer) pack(j *job) {
	j.once.Do(func() {
		if j.keyframe != nil {
			j.packed, j.err = packKeyframe(j.keyframe, j.seals)
			return
		}
		j.steps.Hurry = w.waiting.Load() > 0
		j.packed = j.steps.Lend()
	})
}

// closeBlock moves the open block to the queue.
func (w *Writer) closeBlock() *job {
	j := &job{steps: w.open, size: w.open.Size()}
	w.open, w.queue, w.backlog = nil, append(w.queue, j), w.backlog+j.size
	return j
}

func (w *Writer) queueKeyframe(k *bus.Keyframe, seals bool) (*job, error) {
	if err := w.stopped(); err != nil {
		return nil, err
	}
	if k.Seq != w.last {
		return nil, fmt.Errorf("session %s is at seq %d, and cannot take a keyframe of seq %d", w.session, w.last, k.Seq)
	}
	if w.open != nil {
		w.closeBlock()
	}
	j := &job{keyframe: k, seals: seals}
	w.queue = append(w.queue, j)
	w.spacing.pending++
	w.spacing.seq = k.Seq
	w.work.Signal()
	go w.pack(j)
	return j, nil
}

// run is the committer. Whatever is appended during one commit joins the next.
func (w *Writer) run() {
	var jobs []*job
	var blocks []block.Block
	for {
		if jobs = w.take(jobs[:0]); len(jobs) == 0 {
			break
		}
		var err error
		if jobs[0].keyframe != nil {
			err = w.commitKeyframe(jobs[0])
		} else {
			blocks = slices.Grow(blocks[:0], len(jobs))[:len(jobs)]
			err = w.commitBlocks(jobs, blocks)
		}
		if err != nil {
			w.locked(func() { w.fail(err) })
		}
		clear(jobs)
		clear(blocks)
	}
	w.finish()
}

// take waits for the jobs of the next commit: one keyframe, or all the blocks up
// to one. It returns none when the writer has stopped.
func (w *Writer) take(jobs []*job) []*job {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.flooded {
		w.linger()
	}
	for w.open == nil && len(w.queue) == 0 && w.stopped() == nil {
		w.work.Wait()
	}
	w.flooded, w.appended = w.appended >= floodSteps, 0
	if w.err != nil {
		return nil
	}
	n := slices.IndexFunc(w.queue, func(j *job) bool { return j.keyframe != nil })
	if n < 0 {
		if w.open != nil {
			w.closeBlock()
		}
		n = len(w.queue)
	} else {
		n = max(n, 1)
	}
	jobs = append(jobs, w.queue[:n]...)
	w.queue = slices.Delete(w.queue, 0, n)
	return jobs
}

// linger waits until a block is full, a caller waits for the disk, or time is up.
func (w *Writer) linger() {
	late := false
	timer := time.AfterFunc(maxLinger, func() { w.locked(func() { late = true; w.work.Signal() }) })
	defer timer.Stop()
	for len(w.queue) == 0 && (w.open == nil || w.waiting.Load() == 0) && !late && w.stopped() == nil {
		w.work.Wait()
	}
}

func (w *Writer) commitBlocks(jobs []*job, blocks []block.Block) error {
	size := 0
	for i, j := range slices.Backward(jobs) { // the last is the one that nobody else packs
		w.pack(j)
		blocks[i], size = j.packed, size+j.size
	}
	before, last := w.out.written, blocks[len(blocks)-1].Last
	if err := w.out.commitBlocks(blocks); err != nil {
		return err
	}
	w.claim()
	w.locked(func() {
		w.durable, w.backlog = last, w.backlog-size
		w.spacing.steps, w.spacing.size = w.spacing.steps+w.out.written-before, w.out.written
	})
	for _, j := range jobs {
		if w.opts.Committed != nil {
			w.opts.Committed(j.packed)
		}
		j.steps.Reset()
		builders.Put(j.steps)
	}
	w.locked(func() { w.settled = last })
	w.progress.Broadcast()
	return nil
}

func (w *Writer) commitKeyframe(j *job) error {
	w.pack(j)
	m, err := eventlog.Mark{Seq: j.keyframe.Seq, Time: j.keyframe.Time}, j.err
	switch {
	case err != nil:
	case j.seals:
		err = w.out.seal(m, j.packed, "")
	case j.next != "":
		err = w.rollOver(j, m)
	default:
		err = w.out.commitKeyframe(m, j.packed)
	}
	if err != nil {
		return err
	}
	w.claim()
	w.locked(func() {
		s := &w.spacing
		s.done, s.pending = s.done+1, s.pending-1
		s.length, s.steps, s.size = int64(len(j.packed.Frame)), 0, w.out.written
	})
	w.progress.Broadcast()
	return nil
}

// rollOver creates the new log before it seals the old, so that a crash between
// the two never leaves a sealed log as the newest, which means a clean end.
func (w *Writer) rollOver(j *job, m eventlog.Mark) error {
	old, h := w.out, w.out.header
	h.Parent, h.Session, h.Started = h.Session, j.next, j.started
	out, err := createOutput(logPath(w.dir, h.Session), h, m, j.packed, &w.opts)
	if err != nil {
		return err
	}
	w.out = out
	if err := old.seal(m, j.packed, h.Session); err != nil {
		return errors.Join(err, old.file.Close())
	}
	return old.close()
}

// claim tells readers how much of the file is committed.
func (w *Writer) claim() { w.side.claim(w.out.salt, w.out.written) }

// finish closes the file, and reports a failure.
func (w *Writer) finish() {
	var err error
	w.locked(func() { err, w.open, w.queue = w.err, nil, nil })
	if err != nil {
		w.out.file.Close()
	} else if closed := w.out.close(); closed != nil {
		w.locked(func() { w.fail(closed); err = w.err })
	}
	close(w.done)
	if err != nil && w.opts.Failed != nil {
		w.opts.Failed(err)
	}
}

// wait holds up a caller until the committer has made progress.
func (w *Writer) wait() {
	w.waiting.Add(1)
	w.work.Signal()
	w.progress.Wait()
	w.waiting.Add(-1)
}

func (w *Writer) locked(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

// advise adds what to do about the failures that people can put right.
func advise(err error) error {
	switch {
	case durable.IsFull(err):
		return fmt.Errorf("%w\nthe disk is full: free some space and start again; every acknowledged input is in the log", err)
	case errors.Is(err, fs.ErrPermission) || durable.IsReadOnly(err):
		return fmt.Errorf("%w\nthe folder is read-only: make it writable, or choose another", err)
	}
	return err
}
