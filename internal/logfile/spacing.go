package logfile

import (
	"fmt"
	"time"

	"github.com/reprise/reprise/internal/records"
)

// Whole keyframes are spaced by what lies between them: enough that they stay a
// small share of the file, and no more, because a seek runs the steps.
const (
	keyframeShare    = 25      // it takes this many times the bytes of the whole keyframe before it
	keyframeMessages = 8192    // and is this many messages,
	keyframeBytes    = 4 << 20 // or this many bytes
)

// In a flood of messages, a difference is due sooner: after keyframeMessages since any keyframe,
// and this many times the bytes of the whole one.
const differenceShare = 6

// Two keyframes may always wait for the disk. Up to maxPending may, while they
// would weigh less than maxPendingBytes.
const maxPending, maxPendingBytes = 64, 16 << 20

// sizes describe the log's file, in bytes.
type sizes struct {
	end      int64         // of the last commit
	firstEnd int64         // of the first keyframe,
	began    time.Duration // which has this time
	wholeEnd int64         // of the last whole keyframe,
	whole    int64         // which has this length
	wholeSeq uint64        // and this seq
	lastEnd  int64         // of the last keyframe,
	lastSeq  uint64        // which has this seq
	weight   int           // and this weight
}

// sizes is for the committer, which owns what it reads.
func (w *Writer) sizes() sizes {
	s := w.out.sizes
	s.end, s.weight = w.out.written, w.series.last.Weight()
	return s
}

// spacing is what decides when a keyframe is due.
type spacing struct {
	file         sizes
	now          time.Duration // of the last step
	done         int           // keyframes that are committed
	pending      int           // and that are not,
	pendingWhole int           // of which these must be whole
}

func (s *spacing) committed(j *job) {
	if j.encode != nil {
		s.done, s.pending = s.done+1, s.pending-1
	}
	if j.whole {
		s.pendingWhole--
	}
}

// crowded says whether another keyframe must wait for the disk.
func (s *spacing) crowded() bool {
	return s.pending >= maxPending || s.pending >= 2 && s.pending*s.file.weight >= maxPendingBytes
}

// KeyframeDue says whether the log needs a keyframe, which the caller
// should give it with [Writer.AppendEntry] or [Writer.Keyframe].
func (w *Writer) KeyframeDue() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.wholeDue() || w.differenceDue()
}

func (w *Writer) differenceDue() bool {
	f := &w.spacing.file
	return w.spacing.pending == 0 && f.end-f.lastEnd >= differenceShare*f.whole && w.last-f.lastSeq >= keyframeMessages
}

func (w *Writer) wholeDue() bool {
	f := &w.spacing.file
	since := f.end - f.wholeEnd
	full := w.isOld() || f.end >= w.opts.MaxSize && f.end-f.firstEnd >= f.whole
	spaced := since >= keyframeShare*f.whole && (w.last-f.wholeSeq >= keyframeMessages || since >= keyframeBytes)
	return w.spacing.pendingWhole == 0 && (full || spaced)
}

// isOld reports whether the log spans as much time as its retention lets it.
func (w *Writer) isOld() bool { return w.opts.Keeper.outlives(w.spacing.now - w.spacing.file.began) }

// queueKeyframe puts a keyframe after the steps so far. If it must be whole and
// the file is long or old enough, it ends that and starts a new session.
func (w *Writer) queueKeyframe(j *job, encode func() *records.Keyframe, whole bool) {
	s := &w.spacing
	if whole && !j.ends && s.pendingWhole == 0 && (s.file.end >= w.opts.MaxSize || w.isOld()) {
		j.ends, j.started = true, time.Now().UTC()
		j.next = nameAfter(j.started, w.session)
		w.session = j.next
	}
	j.encode, j.whole = encode, whole
	if s.pending++; whole {
		s.pendingWhole++
	}
	if whole || s.crowded() {
		w.commitQueue()
	}
}

func checkSeq(k *records.Keyframe, last uint64) error {
	if k.Seq != last {
		return fmt.Errorf("the log is at seq %d, and cannot take a keyframe of seq %d", last, k.Seq)
	}
	return nil
}
