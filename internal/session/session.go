// Package session is the one driver of a host. It starts a game or recovers it
// (start.go), steps it (step.go), logs each step (record.go), and keeps every effect
// inside the process until the step behind it is on disk (held.go).
//
// A [Session] has no clock, goroutine or network of its own. Its owner passes in
// the time, the disk, the store and a way to run tasks. [Live] is the owner for
// real play, and package gametest is the owner for a test.
package session

import (
	"cmp"
	"errors"
	"log/slog"
	"os"
	"time"

	"golang.org/x/time/rate"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/block"
	"github.com/reprise/reprise/internal/durable"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// Config says what a session runs, and where.
type Config struct {
	Game *lifecycle.Game
	// Topics describes the game in the header of each log. It may be empty.
	Topics string
	// Boot says how a game begins. After a crash, only its Date and Strict count.
	Boot    machine.BootOptions
	Machine machine.Options

	// Logs is the folder of the logs, and Log says how they are written. The
	// session calls Log.Committed before it lets a block's other effects go.
	Logs string
	Log  logfile.Options
	// Heard reports whether another process would get a step once it is on disk. If
	// it is set, steps that nobody waits for are committed lazily (record.go).
	Heard func(*bus.Step) bool
	// Shared says that other nodes take turns at hosting this game.
	Shared           bool
	CaptureEveryStep bool
	// WantsCapture, if set, decides in place of the budgets whether a step that has
	// touched about size bytes is captured. It is called once for each step.
	WantsCapture func(size int) bool

	Store machine.Store
	// Backups, if set, describes the backups that the tools have kept of slots.
	Backups func() []state.Meta
	Logger  *slog.Logger

	suspects suspects // as a recovery has judged them; nil if there was none
}

// Owner is how a session reaches whoever drives it.
type Owner struct {
	// Tasks starts and cancels tasks. It may be called on the log's goroutine.
	Tasks func(start []*machine.Work, drop []uint64, store machine.Store)
	// Stepped is shown each step as soon as it has run.
	Stepped func(*machine.Output)
}

// Session is one run of a host, and its log. It is not safe for concurrent use,
// except for the methods that say so.
type Session struct {
	// Host is for reading. Every input goes through [Session.Step].
	Host   *machine.Host
	Counts Counts

	config Config
	owner  Owner
	log    *logfile.Writer
	logs   os.FileInfo // the folder that it is in
	err    error       // why the log takes no more

	pace         Pace
	captureBytes int64 // of the log's, those that the pace has paid for
	inputCommits inputCommits
	wary         time.Duration // no commit is put off before this

	held     held
	waiters  map[uint64][]Waiter // for deferred replies, by seq
	inside   []insideReply
	warnings *rate.Limiter // so that a flood of bad messages is not a flood of warnings
}

// Counts are from the start of the session. Refused counts the inputs whose senders could not be told.
type Counts struct{ Steps, Refused, Failures uint64 }

// ErrStopped is the reply to whatever a session can no longer do.
var ErrStopped = machine.ErrStopped

// Begin creates the session's log. The first input to step is [Plan.First].
func Begin(p *Plan, owner Owner) (s *Session, err error) {
	s = &Session{
		Host: p.host, config: p.config, owner: owner,
		pace: NewPace(p.host.Now(), p.config.CaptureEveryStep || p.config.WantsCapture != nil), waiters: map[uint64][]Waiter{}, warnings: rate.NewLimiter(1, 20),
	}
	s.held.durable = s.Host.Seq()
	if len(s.config.suspects) > 0 { // if one kills the process again, the log must reach to that moment
		s.wary = s.Host.Now() + 2*MaxUnheardTicks
	}
	first := p.keyframe
	p.keyframe = nil
	options := s.config.Log
	options.PackAll = s.config.CaptureEveryStep
	options.Committed = s.committed
	if s.log, err = logfile.Create(s.config.Logs, p.header, first, options); err != nil {
		return nil, err
	}
	if s.logs, err = durable.Stat(s.config.Logs); err != nil {
		return nil, errors.Join(err, s.log.Close())
	}
	s.Host.Running().Component = s.log.Running()
	return s, nil
}

// committed runs on the log's goroutine, for each block that has reached the disk.
func (s *Session) committed(b block.Block) {
	if publish := s.config.Log.Committed; publish != nil {
		publish(b)
	}
	s.held.releaseTo(b.Last)
}

// Name returns the name of the log that is being written. Any goroutine may call it.
func (s *Session) Name() string { return s.log.Session() }

// Durable returns the seq of the last message on disk. Any goroutine may call it.
func (s *Session) Durable() uint64 { return s.held.durableSeq() }

// Sync waits until every step so far is on disk, and its effects have been let go. Any goroutine may call it.
func (s *Session) Sync() error { return s.log.Sync() }

// Flush is Sync if the commit of any step has been put off. Any goroutine may call it.
func (s *Session) Flush() error { return s.log.Flush() }

// Over reports whether the game has quit, or the session cannot go on.
func (s *Session) Over() bool { return s.err != nil || s.Host.Done() }

// Err returns why the session cannot go on, or nil.
func (s *Session) Err() error { return cmp.Or(s.Host.Err(), s.err) }

// Checkpoint logs a keyframe of this moment, which a replay then compares with the whole machine.
func (s *Session) Checkpoint() error {
	keyframe, err := s.Host.Keyframe()
	if err != nil {
		return err
	}
	return s.log.Keyframe(keyframe)
}

// Close ends the session, and answers whoever still waits. It seals the log if
// every component has been torn down. Otherwise it leaves the log as a crash
// would, and the next session recovers the game.
func (s *Session) Close() error {
	s.Host.Running().Component = new(state.SaveID) // the log is about to unmap its own
	defer func() {
		for _, waiters := range s.waiters {
			for _, w := range waiters {
				w.Reply(bus.Reply{Err: ErrStopped})
			}
		}
		clear(s.waiters)
	}()
	if s.Host.Done() && (s.Err() == nil || !s.Host.Ready()) {
		if last, err := s.Host.Keyframe(); err == nil {
			return s.log.Seal(last)
		}
	}
	return s.log.Close()
}
