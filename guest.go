package reprise

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/lifecycle"
)

// partingTime is how long a guest that is leaving or has quit waits for the host to hear of it.
const partingTime = 15 * time.Second

// GuestOptions say how a guest finds its host. Give either URL or Dir.
type GuestOptions struct {
	// URL is the owner's credential, or a cluster's URLs with commas between them.
	URL string
	// Dir is the host's data folder. The guest then finds the host wherever it restarts.
	Dir       string
	Namespace string
	// Credentials is the path of a .creds file or of an NKey seed, for a cluster that takes no password.
	Credentials string

	// Patience is how long the guest looks for a host that has gone. The default
	// is a minute, and a negative one has no end.
	Patience time.Duration
	// CaptureEveryStep records the guest's state after every step, whatever that costs.
	CaptureEveryStep bool
	// Logger is [slog.Default] if nil.
	Logger *slog.Logger
}

// Guest is a process with components of its own in another process's game. It
// keeps nothing on disk: its state is in the host's log and saves.
type Guest struct {
	game   *lifecycle.Game
	logger *slog.Logger
	client *client.Client

	mu      sync.Mutex
	machine *lifecycle.Machine // nil while joining
	live    bool               // it has caught up with the feed
	clock   *clock
	budget  budget
	tasks   *tasks
	post    post

	ctx    context.Context
	cancel context.CancelCauseFunc
	ready  chan struct{}
	done   chan struct{}
	err    error
}

// Join runs a game as a guest under its Name, and returns once its components
// have started. A guest that crashed goes on from where it was, having missed nothing.
func Join(game *lifecycle.Game, o GuestOptions) (*Guest, error) {
	if _, err := lifecycle.JoinInput(game, false); err != nil {
		return nil, err
	}
	g := &Guest{
		game: game, logger: cmp.Or(o.Logger, slog.Default()), clock: newClock(0, nil), budget: newBudget(o.CaptureEveryStep),
		post: newPost(), ready: make(chan struct{}), done: make(chan struct{}),
	}
	options := client.Options{Name: game.Name, Guest: true, Namespace: o.Namespace, Credentials: o.Credentials, Patience: o.Patience, Logger: g.logger}
	if o.Dir != "" {
		options.Locate = func() (string, error) { return URL(o.Dir) }
	}
	var err error
	if g.client, err = client.Connect(o.URL, options); err != nil {
		return nil, err
	}
	g.ctx, g.cancel = context.WithCancelCause(context.Background())
	go g.run()
	select {
	case <-g.ready:
		return g, nil
	case <-g.done:
		return nil, cmp.Or(g.err, errors.New("the game quit before the guest had started"))
	}
}

// View calls read between two steps, with a read-only context.
func (g *Guest) View(read func(*lifecycle.Context)) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.machine == nil {
		return errors.New("the guest is joining again")
	}
	return g.machine.View(read)
}

// Done is closed once the guest has stopped.
func (g *Guest) Done() <-chan struct{} { return g.done }

// Wait waits until the guest has stopped. It returns nil if it left, or quit with the host.
func (g *Guest) Wait() error {
	<-g.done
	return g.err
}

// Close leaves the game, which keeps the guest's state for its return, and then is [Guest.Wait].
func (g *Guest) Close() error {
	leave, err := lifecycle.Leave.Message(lifecycle.Departure{Name: g.game.Name})
	if err != nil {
		return err
	}
	g.send(leave)
	select {
	case <-g.done:
	case <-time.After(partingTime):
		g.cancel(fmt.Errorf("the host did not see the guest off within %v", partingTime))
	}
	return g.Wait()
}

func (g *Guest) run() {
	var wg sync.WaitGroup
	wg.Go(func() { g.cancel(g.deliverPost()) })
	wg.Go(func() { g.clock.run(g.ctx, g.sendDue) })

	err := g.takePart(false)
	for g.canStartOver(err) {
		g.logger.Warn("the guest starts over from the state that the host has of it", "guest", g.game.Name, "why", err)
		err = g.takePart(true)
	}
	if g.ctx.Err() != nil && err != nil {
		err = context.Cause(g.ctx)
	}
	g.cancel(nil)
	wg.Wait()
	g.client.Close()
	g.err = err
	close(g.done)
}

// lostPast is why a guest could not run the feed forward from its last keyframe.
type lostPast struct{ error }

func (g *Guest) canStartOver(err error) bool {
	_, lost := errors.AsType[lostPast](err)
	return g.ctx.Err() == nil && (lost || errors.Is(err, lifecycle.ErrRejoin))
}
