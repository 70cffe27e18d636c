// Package terminal bridges a text terminal to a game. It forwards the
// terminal's focus, and raises the quit event on Ctrl-C or when the terminal
// goes away. The game draws on the [tcell.Screen], and gets its other events.
package terminal

import (
	"context"
	"fmt"
	"sync"

	"github.com/gdamore/tcell/v2"

	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/bus"
)

// Terminal is an [application.Adapter]. Give it to the node, and then start it.
type Terminal struct {
	screen tcell.Screen
	raw    chan tcell.Event // from the screen to Attach
	events chan tcell.Event // from Attach to the game
	closed chan struct{}
	close  sync.Once
}

// New returns an adapter that leaves the terminal alone until [Terminal.Start].
func New() *Terminal {
	return &Terminal{raw: make(chan tcell.Event), events: make(chan tcell.Event), closed: make(chan struct{})}
}

// Start takes over the process's terminal, until [Terminal.Close].
func (t *Terminal) Start() (tcell.Screen, error) {
	screen, err := tcell.NewScreen()
	if err == nil {
		err = t.StartOn(screen)
	}
	if err != nil {
		return nil, fmt.Errorf("no usable terminal: %w", err)
	}
	return screen, nil
}

// StartOn is [Terminal.Start] for a screen of the caller's choice, such as a simulated one.
func (t *Terminal) StartOn(screen tcell.Screen) error {
	if err := screen.Init(); err != nil {
		return err
	}
	t.screen = screen
	screen.EnableFocus()
	go screen.ChannelEvents(t.raw, t.closed)
	return nil
}

// Events gives the events that are the game's own to handle, such as keys and
// changes of size. Focus is forwarded in order with them, so keep reading.
func (t *Terminal) Events() <-chan tcell.Event { return t.events }

// Close puts the terminal back as it was.
func (t *Terminal) Close() {
	t.close.Do(func() {
		close(t.closed)
		if t.screen != nil {
			t.screen.Fini()
		}
	})
}

// Attach implements [application.Adapter].
func (t *Terminal) Attach(ctx context.Context, game bus.Caller) error {
	// A recovered game may have crashed out of focus.
	focus, err := application.CallFocus(ctx, game)
	if err == nil && !focus.HasFocus {
		err = application.PublishFocus(ctx, game, true)
	}
	for err == nil {
		select {
		case event, open := <-t.raw:
			if !open {
				return nil
			}
			err = t.forward(ctx, game, event)
		case <-ctx.Done():
			return nil
		}
	}
	return err
}

func (t *Terminal) forward(ctx context.Context, game bus.Caller, event tcell.Event) error {
	switch event := event.(type) {
	case *tcell.EventFocus:
		return application.PublishFocus(ctx, game, event.Focused)
	case *tcell.EventError:
		return application.PublishQuit(ctx, game)
	case *tcell.EventKey:
		if event.Key() == tcell.KeyCtrlC {
			return application.PublishQuit(ctx, game)
		}
	}
	select {
	case t.events <- event:
	case <-t.closed:
	case <-ctx.Done():
	}
	return nil
}
