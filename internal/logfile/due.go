package logfile

import "time"

// maxPutOff is the most steps whose commit is put off. The sidecar holds the input of each.
const maxPutOff = 2048

// due says when the next commit is. A commit costs a page of the disk and a block
// of its own, so a step that nobody waits for may stay in memory for a while.
type due struct {
	queue bool // it is now, for the jobs in the queue,
	open  bool // and for the open block too

	// Otherwise it is at this logged time, or when the timer fires, whichever is first.
	at    time.Duration
	timer *time.Timer
}

func (d *due) cancel() {
	if d.timer != nil {
		d.timer.Stop()
		d.timer = nil
	}
}

func (w *Writer) mustCommit() bool {
	return w.due.queue && len(w.queue) > 0 || w.due.open && w.open != nil
}

// commitWithin sets a limit to how long all that has been appended stays in memory.
func (w *Writer) commitWithin(now, limit time.Duration) {
	switch d := &w.due; {
	case limit <= 0 || w.appended >= maxPutOff:
		w.hurry()
	case d.open: // it joins a commit that is about to begin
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

// Flush is [Writer.Sync] if the commit of any step has been put off.
func (w *Writer) Flush() error {
	var putOff bool
	if w.locked(func() { putOff = w.due.timer != nil }); !putOff {
		return nil
	}
	return w.Sync()
}

func (w *Writer) hurry() {
	w.due.cancel()
	if w.open != nil && !w.due.open || len(w.queue) > 0 && !w.due.queue {
		w.due.open = w.open != nil
		w.commitQueue()
	}
}

func (w *Writer) commitQueue() {
	w.due.queue = true
	w.work.Signal()
}
