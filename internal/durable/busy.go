package durable

import (
	"errors"
	"fmt"
	"time"
)

// On Windows, scanners, indexers and sync clients open every new file, mostly for
// a few milliseconds. These are the waits for them.
const (
	// Patience is for an operation that cannot be done without.
	Patience = 10 * time.Second
	// Moment is for one that has another way to its end.
	Moment = 500 * time.Millisecond

	longestPause = 50 * time.Millisecond // between two tries
)

// ErrBusy is wrapped by the error of an operation that gave up waiting for a file.
var ErrBusy = errors.New("in use by another process")

// Retry calls op until it no longer fails for a file that is in use, or the wait
// is over. It calls op at least once.
func Retry(wait time.Duration, op func() error) error {
	start := time.Now()
	for pause := time.Millisecond; ; pause = min(2*pause, longestPause) {
		err := op()
		switch {
		case err == nil || !isInUse(err) && !errors.Is(err, ErrBusy):
			return err
		case time.Since(start) < wait:
			time.Sleep(pause)
		case errors.Is(err, ErrBusy):
			return err
		default:
			return busy{err}
		}
	}
}

// busy is the system's last refusal.
type busy struct{ cause error }

func (b busy) Error() string {
	return fmt.Sprintf("the file is %v, such as a virus scanner or a sync client: close that, and try again (%v)", ErrBusy, b.cause)
}

func (busy) Unwrap() error { return ErrBusy }

// IsPinned reports whether, after a [Moment], a process still has a file open in
// a way that bars renaming or removing it.
func IsPinned(path string) bool {
	return errors.Is(Retry(Moment, func() error { return checkMove(path) }), ErrBusy)
}
