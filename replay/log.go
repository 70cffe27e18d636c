// Package replay reads what a session recorded, and runs it again.
//
// [Open] takes a log file, a data folder or a report. With the log alone,
// [Log.Messages], [Log.StateAt], [Log.Why], [Log.Blame] and [DiffLogs] say what
// happened. With the game's code, [Verify] checks that it would happen again,
// and a [Player] stands at any moment with a live machine.
//
// A log need not have the state of every moment. So each value comes with a
// [Basis], which says how sure it is.
//
// Everything streams, so memory follows the size of the game's state and not
// the length of its log. An error about a log that cannot be trusted wraps
// [state.ErrDamaged].
package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/erased"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/shelf"
	"github.com/reprise/reprise/state"
)

// Log is one session, and the way to the sessions and slots that are kept with
// it. It is safe for concurrent use.
type Log struct {
	*logfile.Reader
	erased.Box[*shelf.Session]
}

// Open opens a log file, the newest session of a data folder or of a folder of
// logs, or the session that a report was made of.
func Open(path string) (*Log, error) { return logOf(shelf.Open(path)) }

func logOf(session *shelf.Session, err error) (*Log, error) {
	if session == nil {
		return nil, err
	}
	l := &Log{Reader: session.Reader}
	*erased.Open(l) = session
	return l, nil
}

func (l *Log) kept() *shelf.Session { return *erased.Open(l) }

// Path says where the log is: a file's path, or a report's with the name inside it.
func (l *Log) Path() string { return l.kept().Shelf.Path(l.kept().Name) }

// Close releases the file. Logs that were opened through this one stay open.
func (l *Log) Close() error { return l.kept().File.Close() }

// Sessions names the sessions that are kept with this one, oldest first.
func (l *Log) Sessions() ([]string, error) { return l.kept().Shelf.Sessions() }

// Session opens one of [Log.Sessions]. The caller closes it.
func (l *Log) Session(name string) (*Log, error) { return logOf(l.kept().Sibling(name)) }

// Parent opens the session that this one continues. It returns nil if there is
// none, or if it is not kept with this one. The caller closes it.
func (l *Log) Parent() (*Log, error) { return logOf(l.kept().Parent()) }

// ancestry calls visit with this session and then with each parent, until it
// returns false. A log is open only during its visit.
func (l *Log) ancestry(visit func(*Log) (more bool, err error)) error {
	for session := l; session != nil; {
		var parent *Log
		more, err := visit(session)
		if more && err == nil {
			parent, err = session.Parent()
		}
		if session != l {
			session.Close()
		}
		if err != nil {
			return err
		}
		session = parent
	}
	return nil
}

// lineage names this session and its parents, oldest first, back to the first
// one that enough accepts.
func (l *Log) lineage(enough func(*Log) bool) (names []string, err error) {
	err = l.ancestry(func(session *Log) (bool, error) {
		names = append(names, session.kept().Name)
		return !enough(session), nil
	})
	slices.Reverse(names)
	return names, err
}

// eachSession visits the named sessions in turn. A log is open only during its visit.
func (l *Log) eachSession(names []string, visit func(*Log) error) error {
	for _, name := range names {
		session, err := l, error(nil)
		if name != l.kept().Name {
			if session, err = logOf(l.kept().Shelf.Open(name)); err != nil {
				return err
			}
		}
		if err = visit(session); session != l {
			session.Close()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// ErrOutside is wrapped by the error for a position that a log does not reach.
var ErrOutside = errors.New("outside the log")

func (l *Log) outside(seq, first uint64) error {
	if last := l.Info().LastSeq; last >= first {
		return fmt.Errorf("seq %d is %w: %s reaches from seq %d to %d", seq, ErrOutside, l.Path(), first, last)
	}
	return fmt.Errorf("seq %d is %w: %s has no messages", seq, ErrOutside, l.Path())
}

// Step returns a copy of the step that holds seq.
func (l *Log) Step(seq uint64) (*bus.Step, error) {
	info := l.Info()
	if seq >= info.FirstSeq && seq <= info.LastSeq {
		for step, err := range l.Steps(seq) {
			if err != nil {
				return nil, err
			}
			if step.Input().Seq <= seq && seq <= step.LastSeq() {
				return machine.CloneStep(step), nil
			}
			break
		}
	}
	return nil, l.outside(seq, info.FirstSeq)
}

// steps is Steps, ended by ctx and after the step that holds to, unless to is 0.
func (l *Log) steps(ctx context.Context, from, to uint64) iter.Seq2[*bus.Step, error] {
	return func(yield func(*bus.Step, error) bool) {
		info := l.Info()
		if from = max(from, info.FirstSeq); from > info.LastSeq || to != 0 && to < from {
			return
		}
		for step, err := range l.Steps(from) {
			if err == nil {
				err = ctx.Err()
			}
			if err != nil {
				yield(nil, err)
				return
			}
			if !yield(step, nil) || to != 0 && step.LastSeq() >= to {
				return
			}
		}
	}
}

// keyframeAt reports whether a keyframe follows the message seq.
func keyframeAt(marks []eventlog.Mark, seq uint64) bool {
	_, found := slices.BinarySearchFunc(marks, seq, func(mark eventlog.Mark, seq uint64) int { return cmp.Compare(mark.Seq, seq) })
	return found
}

// wrap puts the log's path before an error, if there is one.
func (l *Log) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", l.Path(), err)
}

func isDamage(err error) bool { return errors.Is(err, state.ErrDamaged) }
