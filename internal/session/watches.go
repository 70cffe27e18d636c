package session

import (
	"cmp"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/watch"
)

// Watches returns the hub of the session's watches.
func (l *Live) Watches() *watch.Hub { return l.watches }

// watched is a live session as its hub sees it.
type watched struct{ *Live }

func (w watched) Ask(query bus.Message, reading *watch.Reading) (bus.Reply, error) {
	open := w.enter()
	defer w.mu.Unlock()
	if !open && (w.session.Err() != nil || !w.session.Host.Ready() || w.session.Host.Busy()) { // a game that has quit still has its last moment
		return bus.Reply{}, watch.ErrBroken
	}
	// An asking is not logged, but one that hangs or kills the process is dealt with as an input is.
	w.watchdog.steps.Add(1)
	suspect, refusal := w.probation.beforeStep(&query)
	if refusal != nil {
		return bus.Reply{}, refusal
	}
	if suspect {
		defer w.probation.afterStep(true)
	}
	w.session.log.Attempt(w.session.Host.Now(), &query)
	defer w.session.log.Finished()
	return w.session.Host.Watch(query, reading)
}

func (w watched) Sync(seq uint64) error {
	if w.Durable() < seq {
		if _ = w.Live.Sync(); w.Durable() < seq {
			return watch.ErrBroken
		}
	}
	return nil
}

// endWatches is called when the log is closed.
func (l *Live) endWatches() {
	var cause error
	if cmp.Or(l.err, l.session.Err()) != nil || !l.session.Host.Done() {
		cause = watch.ErrBroken
	}
	l.watches.Close(cause)
}
