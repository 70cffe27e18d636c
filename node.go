package reprise

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// Node is a running game's host. It is safe for concurrent use, but not from
// inside the game's own hooks and handlers.
type Node struct {
	game    *lifecycle.Game
	options Options
	logger  *slog.Logger
	home    *folder
	store   lifecycle.Store
	log     *logfile.Writer
	wire    wire

	// mu is the loop: whoever holds it may step the machine.
	mu        sync.Mutex
	gate      sync.Cond // outside inputs wait here while the machine is between two worlds
	machine   *lifecycle.Machine
	clock     *clock
	budget    budget
	waiters   map[uint64][]waiter // for deferred replies, by seq
	observers []*observer
	poison    *bus.Message
	counts    counts
	startedAt time.Time
	started   bool
	attached  bool
	stopping  bool

	held     held
	tasks    *tasks
	watchdog *watchdog
	warnings *rate.Limiter // so that a flood of bad messages is not a flood of warnings

	ctx      context.Context // ends when the node stops
	cancel   context.CancelFunc
	wg       sync.WaitGroup
	stopOnce sync.Once
	release  func()
	done     chan struct{}
	err      error
}

var errStopped = bus.ErrRefused.Withf("the game has stopped")

// Call sends an input and waits for its reply. It implements [bus.Caller].
// Unlike a caller in another process it does not wait for the disk: see [Node.Sync].
func (n *Node) Call(ctx context.Context, in bus.Message) (bus.Reply, error) {
	return caller{n, bus.SourceOwner}.Call(ctx, in)
}

// caller is the node as one source uses it.
type caller struct {
	node   *Node
	source string
}

func (c caller) Call(ctx context.Context, in bus.Message) (reply bus.Reply, err error) {
	if err := ctx.Err(); err != nil {
		return reply, err
	}
	in.Source = c.source
	replies := make(chan bus.Reply, 1)
	c.node.request(&in, waiter{reply: func(r bus.Reply) { replies <- r }})
	select {
	case reply = <-replies:
	case <-ctx.Done():
		return reply, ctx.Err()
	}
	if reply.Err != nil {
		return reply, reply.Err
	}
	return reply, nil
}

// Send applies inputs in order, without their replies. Refusals are counted and logged.
func (n *Node) Send(inputs ...bus.Message) error {
	return n.submit(inputs, bus.SourceOwner)
}

// Sync waits until every step so far is on disk.
func (n *Node) Sync() error { return n.log.Sync() }

// Frame runs the timers that are due and then one tick, for an engine that has
// set [Options.EngineTicks] and calls it from its update function. While the
// game is paused or loading it does nothing.
func (n *Node) Frame() error {
	if !n.options.EngineTicks {
		return errors.New("the node ticks by itself, so Frame would tick it twice: open it with Options.EngineTicks")
	}
	n.runDue()
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.stopping {
		return errStopped
	}
	if tick, wanted := n.machine.NextTick(); wanted {
		n.watched(func() { _ = n.step(n.clock.now(), &tick, waiter{}) })
	}
	return nil
}

// View calls read between two steps, with a read-only context. The game waits
// for it, so copy out what drawing needs.
func (n *Node) View(read func(*lifecycle.Context)) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.machine.View(read)
}

type observer struct{ see func(*bus.Step) }

// Observe calls see with each step from now on, as soon as it has run, until
// stop is called. The step is valid only during the call. The game waits for
// see, which therefore must not call the node.
func (n *Node) Observe(see func(*bus.Step)) (stop func()) {
	o := &observer{see}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.observers = append(n.observers, o)
	return func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.observers = slices.DeleteFunc(n.observers, func(other *observer) bool { return other == o })
	}
}

// Done is closed once the node has stopped and let go of its folder.
func (n *Node) Done() <-chan struct{} { return n.done }

// Wait waits until the node has stopped. It returns nil if the game quit in
// order: saved, torn down, and its log sealed.
func (n *Node) Wait() error {
	<-n.done
	return n.err
}

// Close raises the quit event, and then is [Node.Wait].
func (n *Node) Close() error {
	n.quit()
	return n.Wait()
}

// stop ends the node, from any goroutine. With a nil cause, the machine says how it went.
func (n *Node) stop(cause error) {
	n.stopOnce.Do(func() { go n.shutDown(cause) })
}

func (n *Node) shutDown(cause error) {
	n.mu.Lock()
	n.stopping = true
	n.gate.Broadcast()
	if err := n.machine.Err(); err != nil || errors.Is(cause, errStopped) {
		cause = err
	}
	n.err = errors.Join(cause, n.closeLog(cause))
	for _, waiters := range n.waiters {
		for _, w := range waiters {
			w.reply(bus.Reply{Err: errStopped})
		}
	}
	clear(n.waiters)
	n.mu.Unlock()

	n.cancel()
	n.wg.Wait()
	n.tasks.wait()
	if n.err == nil {
		n.home.withdraw() // otherwise the next node takes up this address, and clients find it
	}
	n.wire.close()
	n.release()
	close(n.done)
}

// closeLog seals the log if every component was torn down, and otherwise leaves it for recovery.
func (n *Node) closeLog(cause error) error {
	if n.log == nil {
		return nil
	}
	n.watchdog.close()
	n.machine.Running = new(state.SaveID)
	if n.machine.Done() && (cause == nil || !n.machine.Ready()) {
		if last, err := n.machine.Keyframe(); err == nil {
			return n.log.Seal(last)
		}
	}
	if err := n.log.Close(); !errors.Is(cause, err) {
		return err
	}
	return nil
}
