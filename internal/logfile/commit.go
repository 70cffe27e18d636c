package logfile

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"time"

	"github.com/reprise/reprise/internal/block"
	"github.com/reprise/reprise/internal/durable"
	"github.com/reprise/reprise/internal/records"
)

// These are shared, so that an idle writer holds none.
var (
	builders      = sync.Pool{New: func() any { return new(block.Builder) }}
	commitBuffers = sync.Pool{New: func() any { return new([]byte) }}
)

// job is what waits for the disk: a block, a keyframe, or one and then the other.
type job struct {
	steps        *block.Builder // not to be used once the block is made
	last         uint64         // the seq of its last step, or of its keyframe
	size         int
	captured     int // how much of size
	worthPacking bool
	once         sync.Once
	block        block.Block

	encode    func() *records.Keyframe
	asCapture bool      // see [Entry]
	whole     bool      // the keyframe may not be a difference
	ends      bool      // it is the log's last,
	next      string    // and perhaps the first of this session,
	started   time.Time // which starts at this time
}

// compress makes the job's block, or waits for the goroutine that is doing so.
// Each full block gets a goroutine, which works while the committer is busy.
func (w *Writer) compress(j *job) {
	j.once.Do(func() {
		j.steps.Hurry = w.waiting.Load() > 0
		j.block = j.steps.Seal()
		builders.Put(j.steps)
	})
}

// closeBlock moves the open block to the queue.
func (w *Writer) closeBlock() *job {
	j := &job{steps: w.open, last: w.last, size: w.open.Size(), captured: w.open.Captured()}
	j.worthPacking, w.closedAt = w.opts.PackAll || w.open.WorthPacking() || w.open.Unhurried(w.closedAt), w.spacing.now
	w.open, w.queue, w.backlog = nil, append(w.queue, j), w.backlog+j.size
	w.queued = w.last
	return j
}

// run is the committer. Whatever is appended during one commit joins the next.
func (w *Writer) run() {
	for jobs := w.take(); len(jobs) > 0; jobs = w.take() {
		if err := w.commit(jobs); err != nil {
			w.locked(func() { w.fail(err) })
		}
	}
	w.finish()
}

// take waits for the jobs of the next commit: one that ends the log, or all up to
// such a one. It returns none when the writer has stopped.
//
// It first wakes those who wait for the last commit. It holds the lock meanwhile,
// so what they go on to append never races with the choice of the next.
func (w *Writer) take() (jobs []*job) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.settled = w.durable
	w.progress.Broadcast()
	if w.flooded {
		w.linger()
	}
	for !w.mustCommit() && w.stopped() == nil {
		w.work.Wait()
	}
	w.flooded, w.appended = w.appended >= floodSteps, 0
	if w.err != nil {
		return nil
	}
	if n := slices.IndexFunc(w.queue, func(j *job) bool { return j.ends }); n >= 0 {
		jobs, w.queue = w.queue[:max(n, 1)], slices.Clone(w.queue[max(n, 1):])
	} else {
		if w.open != nil && (w.openIsDue() || w.closing) {
			w.closeBlock()
		}
		jobs, w.queue = w.queue, nil
	}
	if len(jobs) > 0 {
		w.taken = jobs[len(jobs)-1].last
	}
	if w.taken == w.last {
		w.due.cancel()
	}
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

// commit makes jobs durable, and only then says so.
func (w *Writer) commit(jobs []*job) error {
	if err := w.write(jobs); err != nil {
		return err
	}
	w.side.claim(w.out.salt, w.out.written)
	last := w.out.index.last.Seq
	w.locked(func() {
		w.durable, w.spacing.file = last, w.sizes()
		for _, j := range jobs {
			w.backlog -= j.size
			w.spacing.committed(j)
		}
	})
	for _, j := range jobs {
		if j.steps != nil && w.opts.Committed != nil {
			w.opts.Committed(j.block)
		}
	}
	return nil
}

// write puts jobs in the file with one write and one sync, apart from a keyframe
// that ends the log.
func (w *Writer) write(jobs []*job) (err error) {
	for _, j := range slices.Backward(jobs) { // the last is the one that nobody else compresses
		if j.steps != nil {
			w.compress(j)
		}
	}
	buf := commitBuffers.Get().(*[]byte)
	defer commitBuffers.Put(buf)
	*buf = (*buf)[:0]
	var keyframe storedKeyframe
	for _, j := range jobs {
		if j.steps != nil {
			*buf = w.appendBlock(*buf, j)
		}
		if j.encode != nil {
			k := j.encode()
			if err := checkSeq(k, w.out.index.last.Seq); err != nil {
				return err
			}
			if keyframe, err = w.series.store(k, j.whole); err != nil {
				return err
			}
			if !j.ends {
				*buf = w.out.appendKeyframe(*buf, kindKeyframe.within(*buf), keyframe)
			}
			if j.asCapture {
				w.captureBytes.Add(int64(frameOverhead + linkSize + markSize + len(keyframe.body)))
			}
		}
	}
	if len(*buf) > 0 {
		err = w.out.commit(*buf)
	}
	if err != nil || !jobs[0].ends {
		return err
	}
	return w.endLog(jobs[0], keyframe)
}

// appendBlock appends the frame of a job's block, packed if that pays.
func (w *Writer) appendBlock(buf []byte, j *job) []byte {
	b, k := j.block, kindBlock
	if j.worthPacking {
		b, k = w.series.pack(b)
	}
	if j.captured > 0 {
		w.captureBytes.Add(max(int64(len(b.Frame))*int64(j.captured)/int64(j.size), int64(b.StateBytes())))
	}
	return w.out.appendBlock(buf, k.within(buf), b)
}

// endLog seals the log. At a rollover it creates the new log first, so that a
// crash between the two never leaves a sealed log as the newest, which would
// mean a clean end.
func (w *Writer) endLog(j *job, last storedKeyframe) error {
	old, h := w.out, w.out.header
	if j.next == "" {
		return old.seal(last, "")
	}
	if err := cmp.Or(old.checkPlace(), old.checkTail()); err != nil {
		return err
	}
	h.Parent, h.Session, h.Started = h.Session, j.next, j.started
	out, err := createOutput(logPath(w.dir, h.Session), h, last, &w.opts)
	if err != nil {
		return err
	}
	w.out = out
	if err := old.seal(last, h.Session); err != nil {
		return errors.Join(err, old.file.Close())
	}
	return old.close()
}

// finish closes the file, and reports a failure.
func (w *Writer) finish() {
	var err error
	w.locked(func() {
		err, w.open, w.queue = w.err, nil, nil
		w.due.cancel()
	})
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

// waitWhile holds up a caller, and hurries what has been appended so far. What others append meanwhile may still be put off.
func (w *Writer) waitWhile(heldUp func() bool) {
	if !heldUp() {
		return
	}
	w.waiting.Add(1)
	w.hurry()
	w.work.Signal() // it may be lingering
	for heldUp() {
		w.progress.Wait()
	}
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
