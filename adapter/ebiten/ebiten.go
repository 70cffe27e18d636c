// Package ebiten lets Ebitengine drive a Reprise game. Each update is one logged
// tick, the window's focus becomes the application's, and closing the window
// saves and quits. The session then replays in a program that has no window.
//
// The package is a module of its own, so that other games do not depend on Ebitengine.
package ebiten

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/hajimehoshi/ebiten/v2"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/realtime"
)

// Node is what the adapter needs of a *reprise.Node or a *solo.Node, which must
// have been opened with the adapter among its Adapters, and with EngineTicks.
type Node interface {
	bus.Caller
	Frame() error
	Sync() error
	Done() <-chan struct{}
}

// Adapter is an application.Adapter and an application.Clock for one window.
type Adapter struct {
	attachment atomic.Pointer[attachment]
	loop       atomic.Pointer[loop]
	clock      *realtime.Clock

	// A phone stops updating a game that is out of focus. Tests play one through these.
	phone   bool
	focused func() bool
}

// attachment is the way to the game, from the moment that it has joined.
type attachment struct {
	ctx  context.Context
	game bus.Caller
}

// New returns an adapter whose clock starts at this moment.
func New() *Adapter {
	return &Adapter{clock: realtime.Start(), phone: runtime.GOOS == "android" || runtime.GOOS == "ios", focused: ebiten.IsFocused}
}

// Attach is called by the node.
func (a *Adapter) Attach(ctx context.Context, game bus.Caller) error {
	a.attachment.Store(&attachment{ctx, game})
	<-ctx.Done()
	return nil
}

// Now is the game's real-time clock.
func (a *Adapter) Now() time.Duration { return a.clock.Now() }

// Run opens the window, and returns when the node has stopped. Call it on the
// main goroutine, in place of [ebiten.RunGame]. An error from window.Update, or a
// panic there or in window.Draw, ends Run with an error, and with the node still open.
func (a *Adapter) Run(node Node, window ebiten.Game) error {
	return a.RunWithOptions(node, window, nil)
}

// RunWithOptions is [Adapter.Run] in place of [ebiten.RunGameWithOptions].
func (a *Adapter) RunWithOptions(node Node, window ebiten.Game, options *ebiten.RunGameOptions) error {
	return ebiten.RunGameWithOptions(a.Game(node, window), options)
}

// Game returns what [Adapter.Run] runs, to hand to mobile.SetGame. Call it once.
// The result has LayoutF and DrawFinalScreen if the window has them.
//
// Each update forwards focus and closing, calls window.Update, which turns keys
// into messages, and then ticks the game. If the game's TickRate is not 60, call
// [ebiten.SetTPS] with it.
func (a *Adapter) Game(node Node, window ebiten.Game) ebiten.Game {
	ebiten.SetWindowClosingHandled(true)
	ebiten.SetRunnableOnUnfocused(true)
	l := &loop{Game: window, adapter: a, node: node, updated: make(chan struct{}, 1)}
	a.loop.Store(l)
	if a.phone {
		go l.watchSuspension()
	}
	l.watchTab()
	return withExtras(l, window)
}

// withExtras adds to a game the optional methods that the window has. Ebitengine
// acts on their mere presence, so each combination needs a type.
func withExtras(game, window ebiten.Game) ebiten.Game {
	layout, hasLayout := window.(ebiten.LayoutFer)
	final, hasFinal := window.(ebiten.FinalScreenDrawer)
	switch {
	case hasLayout && hasFinal:
		return struct {
			ebiten.Game
			ebiten.LayoutFer
			ebiten.FinalScreenDrawer
		}{game, layout, final}
	case hasLayout:
		return struct {
			ebiten.Game
			ebiten.LayoutFer
		}{game, layout}
	case hasFinal:
		return struct {
			ebiten.Game
			ebiten.FinalScreenDrawer
		}{game, final}
	}
	return game
}
