package ebiten

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/reprise/reprise/lifecycle"
)

// suspensionPoll is how soon a suspension is noticed.
const suspensionPoll = 50 * time.Millisecond

// Suspend takes the game's focus, pauses it until the window has focus again, and
// autosaves it. It returns when the log and the slot are on disk, so the system may then
// kill the process. If ctx ends first, it returns at once and the saving goes on.
//
// On a phone the adapter does this by itself, just after the app has called
// suspendGame. Call Suspend there too, so that the system waits for it. Before
// [Adapter.Game] and after the game has quit, it does nothing.
func (a *Adapter) Suspend(ctx context.Context) error {
	l := a.loop.Load()
	if l == nil {
		return nil
	}
	done := make(chan error, 1)
	go func() { done <- l.suspend() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return fmt.Errorf("the game is still being saved: %w", ctx.Err())
	}
}

func (l *loop) suspend() error {
	// The log comes first: it is quick, and a start recovers the game from it if the slot was too slow.
	err := errors.Join(l.standStill(), l.node.Sync())
	saving := lifecycle.WriteSave.Call(context.Background(), l.node, lifecycle.SaveRequest{Auto: true})
	return errors.Join(err, unlessQuitting(saving), l.node.Sync())
}

// standStill stops game time, which would otherwise run on without ticks while the process lives.
func (l *loop) standStill() error {
	to := l.adapter.attachment.Load()
	if to == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return errors.Join(l.setFocus(to, false), l.setPaused(to, true))
}

// setPaused makes or releases the adapter's pause request, which a recovery releases too. The caller holds mu.
func (l *loop) setPaused(to *attachment, paused bool) error {
	if l.paused == paused {
		return nil
	}
	l.paused = paused
	return unlessQuitting(lifecycle.Pause.Call(to.ctx, to.game, lifecycle.PauseRequest{By: "suspension", Paused: paused}))
}

// watchSuspension suspends the game each time that the phone has. Ebitengine tells
// a game nothing of that: it stops the updates, and IsFocused turns false.
func (l *loop) watchSuspension() {
	for {
		if !l.adapter.focused() {
			select {
			case <-l.updated:
			default:
			}
			_ = l.suspend() // the game hears of a failed save, and a failed log stops the node
			select {
			case <-l.updated:
			case <-l.node.Done():
				return
			}
		}
		select {
		case <-time.After(suspensionPoll):
		case <-l.node.Done():
			return
		}
	}
}

func (l *loop) noteUpdate() {
	select {
	case l.updated <- struct{}{}:
	default:
	}
}
