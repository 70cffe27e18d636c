package ebiten

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"

	"github.com/hajimehoshi/ebiten/v2"

	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/bus"
)

// loop is the game's window with the adapter's part of each update.
type loop struct {
	ebiten.Game
	adapter  *Adapter
	node     Node
	closing  bool
	panicked error
	updated  chan struct{} // holds a token if there has been an update since the last was taken

	mu     sync.Mutex // a suspension comes on another goroutine
	focus  *bool      // as the game last heard it; a recovered game may have either
	paused bool       // by a suspension
}

// Draw keeps a panic for the next update to return.
func (l *loop) Draw(screen *ebiten.Image) {
	defer l.catch()
	l.Game.Draw(screen)
}

// catch turns a panic into an error. Ebitengine calls the window on a goroutine of its
// own, where a panic would end the process with no save and no word to the player.
func (l *loop) catch() {
	if cause := recover(); cause != nil && l.panicked == nil {
		l.panicked = fmt.Errorf("panic: %v\n\n%s", cause, debug.Stack())
	}
}

func (l *loop) Update() (err error) {
	if l.panicked == nil {
		err = l.update()
	}
	return cmp.Or(l.panicked, err)
}

func (l *loop) update() error {
	defer l.catch()
	select {
	case <-l.node.Done():
		return ebiten.Termination
	default:
	}
	defer l.noteUpdate()
	if err := l.forward(); err != nil {
		return err
	}
	if err := l.Game.Update(); err != nil {
		return err
	}
	return unlessQuitting(l.node.Frame())
}

// forward tells the game what has become of its window.
func (l *loop) forward() error {
	l.closing = l.closing || ebiten.IsWindowBeingClosed()
	to := l.adapter.attachment.Load()
	switch {
	case to == nil:
		return nil
	case l.closing:
		l.closing = false
		return unlessQuitting(application.PublishQuit(to.ctx, to.game))
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	focused := l.adapter.focused()
	return errors.Join(l.setFocus(to, focused), l.setPaused(to, l.paused && !focused))
}

// setFocus publishes a change of focus. The caller holds mu.
func (l *loop) setFocus(to *attachment, focused bool) error {
	if l.focus != nil && *l.focus == focused {
		return nil
	}
	l.focus = &focused
	return unlessQuitting(application.PublishFocus(to.ctx, to.game, focused))
}

// unlessQuitting drops the errors of a node that is on its way out. The window
// stays until the node is done.
func unlessQuitting(err error) error {
	if errors.Is(err, bus.ErrRefused) || errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}
