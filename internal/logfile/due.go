package logfile

import "time"

// maxPutOff is the most steps whose commit is put off. The sidecar holds the input of each.
const maxPutOff = 2048

// due says when the next commit is. A commit costs a page of the disk and a block
// of its own, so a step that nobody waits for may stay in memory for a while.
type due struct {
	upTo uint64 // it is now, if the committer has yet to take this seq

	// Otherwise it is at this logged time, or when the timer fires, whichever is first.
	at    time.Duration
	timer *time.Timer

	putOff uint64 // the last seq that was allowed to wait
}

func (d *due) cancel() {
	if d.timer != nil {
		d.timer.Stop()
		d.timer = nil
	}
}

// mustCommit reports whether a commit is due. A keyframe with no steps is never put off.
func (w *Writer) mustCommit() bool {
	return w.due.upTo > w.taken || len(w.queue) > 0 && w.queue[0].last == w.taken
}

// openIsDue reports whether the next commit must take the open block too.
func (w *Writer) openIsDue() bool { return w.due.upTo > w.queued }

// commitWithin sets a limit to how long all that has been appended stays in memory.
func (w *Writer) commitWithin(now, limit time.Duration) {
	if limit > 0 {
		w.due.putOff = w.last
	}
	switch d := &w.due; {
	case limit <= 0 || w.appended >= maxPutOff:
		w.hurry()
	case w.openIsDue(): // it joins a commit that is about to begin
	case d.timer != nil && now >= d.at:
		if d.cancel(); w.open != nil {
			w.closeBlock()
		}
		w.commitQueue()
	case d.timer == nil || now+limit < d.at:
		d.cancel()
		d.at, d.timer = now+limit, time.AfterFunc(limit, w.Hurry)
	}
}

// Hurry starts to commit all that has been appended, and does not wait for that.
func (w *Writer) Hurry() { w.locked(w.hurry) }

// Flush is [Writer.Sync] if a step whose commit was put off is not yet committed.
func (w *Writer) Flush() error {
	var putOff bool
	if w.locked(func() { putOff = w.due.putOff > w.settled }); !putOff {
		return nil
	}
	return w.Sync()
}

func (w *Writer) hurry() {
	w.due.cancel()
	if !w.openIsDue() { // or the committer has been woken already
		w.work.Signal()
	}
	w.due.upTo = w.last
}

func (w *Writer) commitQueue() {
	w.due.upTo = max(w.due.upTo, w.queued)
	w.work.Signal()
}
