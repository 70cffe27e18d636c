// Package guest drives a guest's machine: it joins the host, follows its feed
// (feed.go), sends it what the guest raises (post.go), and answers watched queries (watch.go).
package guest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/session"
	"github.com/reprise/reprise/lifecycle"
)

// partingTime is how long a guest that is leaving or has quit waits for the host to hear of it.
const partingTime = 15 * time.Second

// Driver runs one guest. It is safe for concurrent use.
type Driver struct {
	game   *lifecycle.Game
	logger *slog.Logger
	client *client.Client

	mu      sync.Mutex
	machine *machine.Guest // nil until it has caught up with its own joining
	clock   *session.Clock
	pace    session.Pace
	post    post
	stepped chan struct{} // closed after the next step, or nil if nobody waits for that

	ctx    context.Context
	cancel context.CancelCauseFunc
	ready  chan struct{}
	done   chan struct{}
	err    error
}

// Join connects to the host, and returns once the guest's components have started.
func Join(game *lifecycle.Game, url string, o client.Options, captureEveryStep bool) (*Driver, error) {
	err := machine.Check(game)
	if err != nil {
		return nil, err
	}
	g := &Driver{
		game: game, logger: o.Logger, clock: session.NewClock(0, nil), pace: session.NewPace(0, captureEveryStep),
		post: post{more: make(chan struct{}, 1)}, ready: make(chan struct{}), done: make(chan struct{}),
	}
	if g.client, err = client.Connect(url, o); err != nil {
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
func (g *Driver) View(read func(*lifecycle.Context)) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.machine == nil {
		return errors.New("the guest is joining again")
	}
	return g.machine.View(read)
}

// Done is closed once the guest has stopped.
func (g *Driver) Done() <-chan struct{} { return g.done }

// Wait waits until the guest has stopped. It returns nil if it left, or quit with the host.
func (g *Driver) Wait() error {
	<-g.done
	return g.err
}

// Close leaves the game, which keeps the guest's state for its return, and then is [Driver.Wait].
func (g *Driver) Close() error {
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

func (g *Driver) run() {
	var wg sync.WaitGroup
	wg.Go(g.keepPosting)
	wg.Go(func() { g.client.AnswerWatches(g.ctx, g.answerWatch) })
	wg.Go(func() { g.clock.Run(g.ctx, g.sendDue) })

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

func (g *Driver) canStartOver(err error) bool {
	_, lost := errors.AsType[lostPast](err)
	return g.ctx.Err() == nil && (lost || errors.Is(err, machine.ErrRejoin))
}
