package lookup

import (
	"fmt"

	"github.com/reprise/reprise/internal/erased"
	"github.com/reprise/reprise/internal/shelf"
	"github.com/reprise/reprise/replay"
)

// Kept returns a log's name, and the way to its crash and its slots.
func Kept(l *replay.Log) *shelf.Session { return *erased.Open(l) }

// Holding opens the session that holds seq: l's again, or one of its parents.
// The caller closes it.
func Holding(l *replay.Log, seq uint64) (*replay.Log, error) {
	first, last := l.Info().FirstSeq, l.Info().LastSeq
	session, err := l.Session(Kept(l).Name)
	for session != nil {
		child := session
		if first = child.Info().FirstSeq; first <= seq && seq <= last {
			return child, nil
		}
		if session = nil; seq < first {
			session, err = child.Parent()
		}
		child.Close()
	}
	switch {
	case err != nil:
		return nil, err
	case last < first:
		return nil, fmt.Errorf("seq %d is %w: %s has no messages", seq, replay.ErrOutside, l.Path())
	}
	return nil, fmt.Errorf("seq %d is %w: %s reaches from seq %d to %d", seq, replay.ErrOutside, l.Path(), first, last)
}
