package terminal_test

import (
	"context"
	"io"
	"testing"

	"github.com/gdamore/tcell/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/adapter/terminal"
	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/bus"
)

// listener answers the focus query, and passes on all else that it is sent.
type listener struct {
	hasFocus bool
	heard    chan string
}

func (l listener) Call(_ context.Context, m bus.Message) (bus.Reply, error) {
	if m.Topic == application.Get.Topic() {
		data, err := bus.Encode(application.Focus{HasFocus: l.hasFocus})
		return bus.Reply{Data: data}, err
	}
	l.heard <- m.Topic + " " + string(m.Data)
	return bus.Reply{}, nil
}

const (
	lost   = `application.changed {"subject":"focus","has_focus":false}`
	gained = `application.changed {"subject":"focus","has_focus":true}`
	quit   = `application.quit {"subject":"application"}`
)

func attach(t *testing.T, hasFocus bool) (*terminal.Terminal, tcell.Screen, <-chan string) {
	term, screen := terminal.New(), tcell.NewSimulationScreen("")
	game := listener{hasFocus, make(chan string, 10)}
	detached := make(chan error)
	go func() { detached <- term.Attach(context.Background(), game) }()
	require.NoError(t, term.StartOn(screen))
	t.Cleanup(func() {
		term.Close()
		assert.NoError(t, <-detached)
	})
	return term, screen, game.heard
}

func TestFocusGoesToTheGameAndKeysToTheCaller(t *testing.T) {
	term, screen, heard := attach(t, true)
	key := tcell.NewEventKey(tcell.KeyRune, 'x', 0)
	for _, event := range []tcell.Event{tcell.NewEventFocus(false), tcell.NewEventFocus(true), key} {
		require.NoError(t, screen.PostEvent(event))
	}
	assert.Same(t, key, <-term.Events())
	assert.Equal(t, []string{lost, gained}, []string{<-heard, <-heard})
	assert.Empty(t, heard)
}

func TestCtrlCAndALostTerminalQuit(t *testing.T) {
	_, screen, heard := attach(t, true)
	for _, event := range []tcell.Event{tcell.NewEventKey(tcell.KeyCtrlC, 0, 0), tcell.NewEventError(io.EOF)} {
		require.NoError(t, screen.PostEvent(event))
		assert.Equal(t, quit, <-heard)
	}
}

func TestAGameRecoveredOutOfFocusRegainsIt(t *testing.T) {
	_, _, heard := attach(t, false)
	assert.Equal(t, gained, <-heard)
}
