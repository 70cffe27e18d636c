package solo

import (
	"context"
	"errors"
	"iter"
	"os"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/node"
	"github.com/reprise/reprise/internal/session"
	"github.com/reprise/reprise/lifecycle"
)

// Node is a running game's host. It is safe for concurrent use, but not from
// inside the game's own hooks and handlers.
type Node struct{ face }

type face = node.Face

func (n *Node) live() *session.Live { return node.Behind(n).Live }

// ErrPending is wrapped by the error of a [Node.Call] whose context ended after
// its step had begun. The input takes its course, so do not send it again.
var ErrPending = session.ErrPending

// Call sends an input and waits for its reply. It implements [bus.Caller].
// Unlike a caller in another process it does not wait for the disk: see [Node.Sync].
//
// It returns by the deadline of ctx, whatever the game is doing. If the input's turn
// has not come by then, the error is that of ctx, and the input is never applied.
// Otherwise it is [ErrPending]. For a deferred reply, it wraps the error of ctx too.
func (n *Node) Call(ctx context.Context, in bus.Message) (bus.Reply, error) {
	return n.live().Caller(bus.SourceOwner).Call(ctx, in)
}

// Send applies inputs in order, without their replies. Refusals are counted and logged.
func (n *Node) Send(inputs ...bus.Message) error { return n.live().Submit(inputs, bus.SourceOwner) }

// Sync waits until every step so far is on disk.
func (n *Node) Sync() error { return n.live().Sync() }

// Frame runs the timers that are due and then one tick, for an engine that has
// set [Options.EngineTicks] and calls it from its update function. While the
// game is paused or loading it does nothing. After [lifecycle.SetSpeed] it runs
// as many ticks as are due, for at most 8 ms.
func (n *Node) Frame() error {
	if !node.Behind(n).Options.EngineTicks {
		return errors.New("the node ticks by itself, so Frame would tick it twice: open it with Options.EngineTicks")
	}
	return n.live().Frame()
}

// View calls read between two steps, with a read-only context. The game waits
// for it, so copy out what drawing needs.
func (n *Node) View(read func(*lifecycle.Context)) (err error) {
	n.live().Look(func(s *session.Session, _ time.Duration) { err = s.Host.View(read) })
	return err
}

// Observe calls see with each step from now on, as soon as it has run, until
// stop is called. The step is valid only during the call. The game waits for
// see, which therefore must not call the node.
func (n *Node) Observe(see func(*bus.Step)) (stop func()) { return n.live().Observe(see) }

// Watch implements [bus.Watcher].
func (n *Node) Watch(ctx context.Context, query bus.Message) iter.Seq2[bus.Reply, error] {
	query.Source = bus.SourceOwner
	return n.live().Watches().Answers(ctx, query)
}

// Done is closed once the node has stopped and let go of its folder.
func (n *Node) Done() <-chan struct{} { return n.live().Done() }

// Wait waits until the node has stopped. It returns nil if the game quit in
// order: saved, torn down, and its log sealed.
func (n *Node) Wait() error { return n.live().Wait() }

// Close raises the quit event, and then is [Node.Wait].
func (n *Node) Close() error {
	n.live().Quit()
	return n.Wait()
}

// Status describes a running node.
type Status struct {
	Game        string  `json:"game"`
	GameVersion string  `json:"game_version"`
	PID         int     `json:"pid"`
	Session     string  `json:"session"`
	Uptime      float64 `json:"uptime"`      // in seconds
	Seq         uint64  `json:"seq"`         // of the last message
	DurableSeq  uint64  `json:"durable_seq"` // of the last one on disk

	// These count from the start of the session.
	Steps    uint64 `json:"steps"`
	Refused  uint64 `json:"refused"` // inputs whose senders could not be told
	Failures uint64 `json:"failures"`

	// Stuck names a handler that has not returned. The fields that need the
	// machine are then empty.
	Stuck string `json:"stuck,omitempty"`

	lifecycle.Status
}

// Status describes the node as it is now.
func (n *Node) Status() Status {
	inner := node.Behind(n)
	status := Status{Game: inner.Game.Name, GameVersion: inner.Game.Version, PID: os.Getpid(), DurableSeq: n.live().Durable(), Stuck: n.live().Stuck()}
	if status.Stuck != "" {
		return status
	}
	n.live().Look(func(s *session.Session, uptime time.Duration) {
		status.Session, status.Seq, status.Status, status.Uptime = s.Name(), s.Host.Seq(), s.Host.Status(), uptime.Seconds()
		status.Steps, status.Refused, status.Failures = s.Counts.Steps, s.Counts.Refused, s.Counts.Failures
		if uptime > 0 { // before that, the network may still be starting
			status.Refused += inner.Network.Refused()
		}
	})
	return status
}
