package reprise

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"golang.org/x/time/rate"

	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// Open starts a game in a data folder, and returns once its first scene is ready.
func Open(game *lifecycle.Game, o Options) (*Node, error) {
	return OpenContext(context.Background(), game, o)
}

// OpenContext is [Open] for a node that may have to stand by, which it does
// until ctx ends. Once the node is the host, ctx does not matter.
func OpenContext(ctx context.Context, game *lifecycle.Game, o Options) (*Node, error) {
	game, o.Logger = application.Ensure(game), cmp.Or(o.Logger, slog.Default())
	if err := o.check(game); err != nil {
		return nil, err
	}
	home, err := claimFolder(o.Dir)
	if err != nil {
		return nil, err
	}
	if o.Cluster.URL != "" {
		if err := home.joinCluster(ctx, game, &o); err != nil {
			home.release()
			return nil, err
		}
	}
	start, err := planStart(game, home, o)
	if err == nil && start.recovers && (o.New || o.Load != "") {
		if err = saveCrashedGame(game, home, o, start); err == nil {
			start, err = planStart(game, home, o)
		}
	}
	if err != nil {
		home.release()
		return nil, err
	}
	return run(game, home, o, start, home.release)
}

func (o *Options) check(game *lifecycle.Game) error {
	switch {
	case o.Dir == "":
		return errors.New("a node needs a data folder")
	case o.New && o.Load != "":
		return errors.New("a node cannot both begin a new game and load a slot")
	case o.Cluster.URL != "" && (o.Offline || o.Server != nil || o.Authorize != nil):
		return errors.New("a node on a cluster uses the cluster's servers and their users: it cannot be offline, or have a Server or Authorize")
	case o.Load != "":
		if err := state.CheckSlotName(o.Load); err != nil {
			return err
		}
	}
	_, err := lifecycle.NewMachine(game)
	return err
}

// saveCrashedGame recovers a game and quits it, so that its progress is in a
// slot before another game takes the folder.
func saveCrashedGame(game *lifecycle.Game, home *folder, o Options, start *start) error {
	n, err := run(game, home, Options{Offline: true, EngineTicks: true, NoSync: o.NoSync, Logger: o.Logger}, start, func() {})
	if err == nil {
		err = n.dismissProcesses()
		err = errors.Join(err, n.Close())
	}
	if err != nil {
		return fmt.Errorf("the last session crashed, and its game could not be saved: %w", err)
	}
	return nil
}

// dismissProcesses stops a node that nobody can reach from waiting for anybody.
func (n *Node) dismissProcesses() error {
	for _, name := range n.Status().Processes {
		if err := lifecycle.Leave.Call(context.Background(), n, lifecycle.Departure{Name: name, Gone: true}); err != nil {
			return err
		}
	}
	return nil
}

// run starts a session. It calls release when the session is over, or could not start.
func run(game *lifecycle.Game, home *folder, o Options, start *start, release func()) (*Node, error) {
	n := &Node{
		game: game, options: o, home: home, logger: o.Logger, store: home.store(),
		machine: start.machine, poison: start.poison, budget: newBudget(o.CaptureEveryStep),
		waiters: map[uint64][]waiter{}, warnings: rate.NewLimiter(1, 20),
		release: release, done: make(chan struct{}),
	}
	n.gate.L, n.held.durable = &n.mu, n.machine.Seq()
	n.ctx, n.cancel = context.WithCancel(context.Background())
	n.clock = newClock(n.machine.Now(), o.Adapters)
	n.tasks = newTasks(n.ctx, n.inject)
	n.machine.EngineTicks, n.machine.OnPanic = o.EngineTicks, logPanics(n.logger)

	err := n.listen()
	if err == nil {
		err = n.createLog(start.header)
	}
	if err == nil {
		err = n.serve()
	}
	if err == nil {
		n.wg.Go(func() { n.clock.run(n.ctx, n.runDue) })
		n.stopIfDeposed()
		err = n.boot(start.inputs)
	}
	if err != nil {
		n.stop(err)
		if err := n.Wait(); err != nil {
			return nil, err
		}
	}
	return n, nil // a game may have quit in order already
}

func (n *Node) createLog(header eventlog.Header) error {
	first, err := n.machine.Keyframe()
	if err != nil {
		return err
	}
	options := logfile.Options{Committed: n.committed, Failed: n.stop, NoSync: n.options.NoSync}
	if n.home.cluster != nil {
		options.Replica = n.home.cluster
	}
	n.log, err = logfile.Create(n.home.sessions(), header, first, options)
	if err == nil {
		n.machine.Running = n.log.Running()
		n.watchdog = newWatchdog(n.logger, n.log.Running())
	}
	return err
}

// boot applies a session's first inputs, and then lets outside ones in.
func (n *Node) boot(inputs []bus.Message) error {
	n.mu.Lock()
	for i := range inputs {
		if !n.stopping {
			n.watched(func() { _ = n.step(n.clock.now(), &inputs[i], waiter{}) })
		}
		for n.machine.Busy() && !n.stopping {
			n.gate.Wait()
		}
	}
	n.started, n.startedAt = !n.stopping, time.Now()
	started := n.started
	n.attachAdapters()
	n.clock.wakeAt(n.machine.NextDue())
	n.gate.Broadcast()
	n.mu.Unlock()
	if !started {
		return errStopped
	}

	if err := n.log.Sync(); err != nil {
		return err
	}
	n.prune()
	return n.home.announce(nodeFile, n.URL())
}

// attachAdapters starts each adapter, the first time that it is called.
func (n *Node) attachAdapters() {
	if n.attached || n.stopping {
		return
	}
	n.attached = true
	for _, adapter := range n.options.Adapters {
		go func() {
			if err := adapter.Attach(n.ctx, caller{n, bus.SourceAdapter}); err != nil && n.ctx.Err() == nil {
				n.logger.Error("an adapter has stopped", "adapter", fmt.Sprintf("%T", adapter), "error", err)
			}
		}()
	}
}

func (n *Node) prune() {
	if n.options.Retention == (eventlog.Retention{}) {
		return
	}
	removed, err := logfile.Prune(n.home.sessions(), n.options.Retention)
	if err == nil && n.home.cluster != nil {
		err = n.home.cluster.Prune()
	}
	if err != nil {
		n.logger.Warn("could not remove old logs", "error", err)
	} else if len(removed) > 0 {
		n.logger.Info("removed old logs", "count", len(removed))
	}
}

func logPanics(logger *slog.Logger) func(string, []byte) {
	limit := rate.NewLimiter(1, 5)
	return func(cause string, stack []byte) {
		if limit.Allow() {
			logger.Error("the game's code panicked", "cause", cause, "stack", string(stack))
		}
	}
}
