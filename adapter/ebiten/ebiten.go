// Package ebiten lets Ebitengine drive a Reprise game. Each update is one logged
// tick, the window's focus becomes the application's, and closing the window
// saves and quits. The session then replays in a program that has no window.
//
// The package is a module of its own, so that other games do not depend on Ebitengine.
package ebiten

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/hajimehoshi/ebiten/v2"

	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/realtime"
)

// Node is what the adapter needs of a *reprise.Node, which must have been opened
// with the adapter among its Adapters, and with EngineTicks.
type Node interface {
	Frame() error
	Done() <-chan struct{}
}

// Adapter is an [application.Adapter] and an [application.Clock] for one window.
type Adapter struct {
	attachment atomic.Pointer[attachment]
	clock      *realtime.Clock
}

// attachment is the way to the game, from the moment that it has joined.
type attachment struct {
	ctx  context.Context
	game bus.Caller
}

// New returns an adapter whose clock starts at this moment.
func New() *Adapter { return &Adapter{clock: realtime.Start()} }

// Attach implements [application.Adapter].
func (a *Adapter) Attach(ctx context.Context, game bus.Caller) error {
	a.attachment.Store(&attachment{ctx, game})
	<-ctx.Done()
	return nil
}

// Now implements [application.Clock].
func (a *Adapter) Now() time.Duration { return a.clock.Now() }

// Run opens the window, and returns when the node has stopped. Call it on the
// main goroutine, in place of [ebiten.RunGame].
//
// Each update forwards focus and closing, calls window.Update, which turns keys
// into messages, and then ticks the game. If the game's TickRate is not 60, call
// [ebiten.SetTPS] with it. An error from window.Update ends Run with the node
// still open.
func (a *Adapter) Run(node Node, window ebiten.Game) error {
	ebiten.SetWindowClosingHandled(true)
	ebiten.SetRunnableOnUnfocused(true)
	return ebiten.RunGame(&loop{Game: window, adapter: a, node: node})
}

// loop is the game's window with the adapter's part of each update.
type loop struct {
	ebiten.Game
	adapter *Adapter
	node    Node

	focus   *bool // as the game last heard it; a recovered game may have either
	closing bool
}

func (l *loop) Update() error {
	select {
	case <-l.node.Done():
		return ebiten.Termination
	default:
	}
	if err := unlessQuitting(l.forward()); err != nil {
		return err
	}
	if err := l.Game.Update(); err != nil {
		return err
	}
	return unlessQuitting(l.node.Frame())
}

func (l *loop) forward() error {
	l.closing = l.closing || ebiten.IsWindowBeingClosed()
	to, focused := l.adapter.attachment.Load(), ebiten.IsFocused()
	switch {
	case to == nil:
	case l.closing:
		l.closing = false
		return application.PublishQuit(to.ctx, to.game)
	case l.focus == nil || *l.focus != focused:
		l.focus = &focused
		return application.PublishFocus(to.ctx, to.game, focused)
	}
	return nil
}

// unlessQuitting drops the errors of a node that is on its way out. The window
// stays until the node is done.
func unlessQuitting(err error) error {
	if errors.Is(err, bus.ErrRefused) || errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}
