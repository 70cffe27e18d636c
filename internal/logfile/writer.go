package logfile

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/block"
	"github.com/reprise/reprise/internal/durable"
	"github.com/reprise/reprise/internal/records"
)

// DefaultMaxSize is the length at which a log rolls over, unless Options set another.
const DefaultMaxSize = 1 << 30

const (
	// blockSize is the length, before compression, at which a block is full.
	blockSize = 1 << 20
	// maxBacklog is how many bytes of steps may wait for the disk.
	maxBacklog = 4 << 20

	// After a commit of floodSteps steps or more, the next waits up to maxLinger
	// for its block to fill. Full blocks are smaller and take fewer syncs.
	floodSteps = 128
	maxLinger  = 5 * time.Millisecond
)

// ErrClosed is what a Writer returns after Seal or Close.
var ErrClosed = errors.New("the log is closed")

// Options configure a Writer. The zero value is safe.
type Options struct {
	// Committed is called with each block once it is durable: in order, on the
	// writer's own goroutine. The writer waits for it, so it must not wait for
	// the writer, or for a lock that is held around Append, Sync, Seal or Close.
	Committed func(block.Block)
	// Failed is called once, on that goroutine, if the writer stops for good.
	// It may call Close.
	Failed func(error)
	// NoSync commits without waiting for the disk. Steps then survive the death
	// of the process, but a power cut can lose them or damage the log.
	NoSync bool
	// PackAll packs blocks however fast their steps come. It is for a log in which
	// every step is captured, which is otherwise twice as large.
	PackAll bool
	// MaxSize is the length past which the next keyframe starts a new session.
	MaxSize int64
	// Keeper, if set, makes room before the log grows, and has it roll over in time.
	Keeper *Keeper
	// Replica, if set, must accept each commit before the file gets it.
	Replica Replica
	// Disk, if set, takes the place of [RealDisk].
	Disk Disk
}

// share lowers a number of bytes to a small share of a log that a Keeper keeps short.
func (o *Options) share(bytes int) int {
	if size := o.Keeper.maxSize(); size > 0 {
		return min(bytes, int(size/8+1))
	}
	return bytes
}

// Writer appends to the newest log of a folder, which has one writer at a time.
// It is safe for concurrent use, but steps must come in order. After any failure
// to write or sync it writes nothing more, and every method returns that error.
type Writer struct {
	dir  string
	opts Options
	done chan struct{}

	// These are the committer's.
	out    *output
	series series

	captureBytes atomic.Int64
	waiting      atomic.Int32 // callers that are held up; blocks are packed in a hurry for them

	mu       sync.Mutex
	work     sync.Cond // the committer waits for something to do
	progress sync.Cond // callers wait for the committer
	side     *sidecar
	session  string
	open     *block.Builder // the steps after those in queue; nil if none
	closedAt time.Duration  // the time of the step before those
	queue    []*job
	backlog  int    // bytes in queue, and in the commit under way
	appended int    // steps since the committer last took any
	flooded  bool   // that was many
	last     uint64 // the last seq appended
	queued   uint64 // the last seq before the open block
	taken    uint64 // the last seq that the committer has taken
	durable  uint64 // the last seq committed
	settled  uint64 // the last seq for which Committed has returned
	spacing  spacing
	due      due
	closing  bool
	err      error
}

// Create starts a session in dir, and returns once its header and first keyframe
// are durable. It sets the header's Format and Session, and Started if that is
// zero. The first step has the seq after the keyframe's, which may be beyond the
// end of the session before, but not short of it.
func Create(dir string, h eventlog.Header, first *records.Keyframe, opts Options) (*Writer, error) {
	opts.MaxSize = cmp.Or(max(opts.MaxSize, 0), opts.Keeper.maxSize(), DefaultMaxSize)
	opts.Disk = cmp.Or[Disk](opts.Disk, RealDisk{})
	w := &Writer{dir: dir, opts: opts, done: make(chan struct{})}
	w.last, w.queued, w.taken, w.durable, w.settled = first.Seq, first.Seq, first.Seq, first.Seq, first.Seq
	w.work.L, w.progress.L = &w.mu, &w.mu
	if err := w.start(h, first); err != nil {
		return nil, fmt.Errorf("cannot start a log in %s: %w", dir, advise(err))
	}
	go w.run()
	return w, nil
}

func (w *Writer) start(h eventlog.Header, first *records.Keyframe) error {
	keyframe, err := w.series.store(first, true)
	if err != nil {
		return err
	}
	if err := durable.MkdirAll(w.dir); err != nil {
		return err
	}
	previous, err := prepareFolder(w.dir, first.Seq)
	if err != nil {
		return err
	}
	if h.Started.IsZero() {
		h.Started = time.Now().UTC()
	}
	h.Format, h.Session = Format, nameAfter(h.Started, previous, h.Parent)
	if w.side, err = createSidecar(sidecarPath(w.dir, h.Session)); err != nil {
		return err
	}
	w.out, err = createOutput(logPath(w.dir, h.Session), storedHeader{h, h.Session}, keyframe, &w.opts)
	if err != nil {
		return errors.Join(err, w.side.close(false))
	}
	w.side.claim(w.out.salt, w.out.written)
	w.session, w.spacing.file = h.Session, w.sizes()
	return nil
}

// Session names the session that the next step goes to.
func (w *Writer) Session() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.session
}

// Entry is what goes into the log with a step.
type Entry struct {
	// Keyframe, if set, returns the machine just after the step. The writer chooses
	// whether to store that whole or as a difference. Committed is not called for the
	// step until the keyframe is durable too.
	//
	// It is called once, on the writer's goroutine, unless the writer fails first, and
	// must not wait for the writer. Its result is only read, so a save can share it.
	Keyframe func() *records.Keyframe
	// AsCapture says that the keyframe is taken in place of a capture, and counts as one.
	AsCapture bool
	// Within is how long the commit may be put off, unless somebody waits for it.
	Within time.Duration
}

// Append is [Writer.AppendEntry] for a step alone, which is committed at once.
func (w *Writer) Append(s *bus.Step) error { return w.AppendEntry(s, Entry{}) }

// CaptureBytes returns how many bytes captures have taken on disk. A block of both
// captures and messages is shared out by their lengths before compression.
func (w *Writer) CaptureBytes() int64 { return w.captureBytes.Load() }

// AppendEntry copies a step into the log. It returns before the step is durable,
// but waits while too much else is not.
func (w *Writer) AppendEntry(s *bus.Step, e Entry) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.side != nil {
		w.side.keep()
	}
	w.waitWhile(func() bool {
		return (w.backlog >= w.opts.share(maxBacklog) || e.Keyframe != nil && w.spacing.crowded()) && w.stopped() == nil
	})
	if err := w.stopped(); err != nil {
		return err
	}
	if len(s.Messages) == 0 || s.Input().Seq != w.last+1 || s.LastSeq() != w.last+uint64(len(s.Messages)) {
		return fmt.Errorf("session %s is at seq %d: the next step needs messages numbered from %d, with no gaps", w.session, w.last, w.last+1)
	}
	if w.open == nil {
		w.open = builders.Get().(*block.Builder)
	}
	w.open.Add(s)
	w.appended++
	w.last, w.spacing.now = s.LastSeq(), s.Time
	if weight := w.open.Weight(); weight > block.MaxWeight {
		w.fail(tooHeavy("step", s.Input().Seq, weight))
		return w.err
	}
	if e.Keyframe != nil {
		j := w.closeBlock()
		j.asCapture = e.AsCapture
		w.queueKeyframe(j, e.Keyframe, w.wholeDue())
	} else if w.open.Size() >= w.opts.share(blockSize) {
		go w.compress(w.closeBlock())
		w.commitQueue()
	}
	w.commitWithin(s.Time, e.Within)
	return nil
}

// Keyframe appends the machine as it is after the last step, whole, and takes
// ownership of k. If the file has reached its MaxSize, k ends it and starts a new
// session.
func (w *Writer) Keyframe(k *records.Keyframe) error { return w.appendWhole(k, false) }

func (w *Writer) appendWhole(k *records.Keyframe, seals bool) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.waitWhile(func() bool { return w.spacing.crowded() && w.stopped() == nil })
	if err := cmp.Or(w.stopped(), checkSeq(k, w.last)); err != nil {
		return err
	}
	if w.open != nil {
		w.closeBlock()
	}
	j := &job{last: w.last, ends: seals}
	w.queue = append(w.queue, j)
	w.queueKeyframe(j, func() *records.Keyframe { return k }, true)
	if seals {
		w.closing = true
		w.side.drop()
	}
	return nil
}

// Sync waits until all that was appended is durable, and Committed has returned.
func (w *Writer) Sync() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.open != nil && w.backlog > 0 {
		go w.compress(w.closeBlock()) // while the commit before it waits for the disk
	}
	seq, keyframes := w.last, w.spacing.done+w.spacing.pending
	w.waitWhile(func() bool { return w.err == nil && (w.settled < seq || w.spacing.done < keyframes) })
	return w.err
}

// Seal ends the log with a last keyframe and the index, and closes it. If it
// fails, the log is closed without a seal.
func (w *Writer) Seal(last *records.Keyframe) error {
	err := w.appendWhole(last, true)
	return cmp.Or(w.Close(), err)
}

// Close commits what was appended and closes the log without a seal, as a crash
// would leave it. It may be called again, and after Seal.
func (w *Writer) Close() error {
	w.mu.Lock()
	w.closing = true
	w.work.Signal()
	w.progress.Broadcast()
	w.mu.Unlock()
	<-w.done

	w.mu.Lock()
	defer w.mu.Unlock()
	if w.side != nil {
		closed := w.side.close(w.err != nil)
		w.side, w.err = nil, cmp.Or(w.err, closed)
	}
	return w.err
}

// stopped says why nothing more can be appended.
func (w *Writer) stopped() error {
	if w.err == nil && w.closing {
		return ErrClosed
	}
	return w.err
}

// fail stops the writer for good. A sync that is tried again can succeed without
// writing what the first one lost.
func (w *Writer) fail(err error) {
	if w.err == nil {
		w.err = fmt.Errorf("session %s in %s stopped after seq %d: %w", w.session, w.dir, w.durable, advise(err))
	}
	w.work.Signal()
	w.progress.Broadcast()
}
