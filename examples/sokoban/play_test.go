package main

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gdamore/tcell/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/adapter/terminal"
	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/examples/sokoban/game"
	"github.com/reprise/reprise/examples/sokoban/level"
	"github.com/reprise/reprise/internal/testkit/processtest"
)

// seat is a player at a simulated terminal.
type seat struct {
	tcell.SimulationScreen
	t     *testing.T
	node  *reprise.Node
	leave func()

	mu    sync.Mutex
	shown string
}

func takeSeat(t *testing.T, dir string, levels []level.Level) *seat {
	term := terminal.New()
	node, err := reprise.Open(game.New(levels), reprise.Options{Dir: dir, Offline: true, Adapters: []application.Adapter{term}})
	require.NoError(t, err)
	s := &seat{SimulationScreen: tcell.NewSimulationScreen(""), t: t, node: node}
	require.NoError(t, term.StartOn(s))
	ended := make(chan error)
	go func() { ended <- play(context.Background(), node, levels, s, term.Events()) }()
	s.leave = sync.OnceFunc(func() {
		s.typeIn("q")
		assert.NoError(t, <-ended)
		term.Close()
		assert.NoError(t, node.Close())
	})
	t.Cleanup(s.leave)
	return s
}

// Show keeps each finished frame as text.
func (s *seat) Show() {
	s.SimulationScreen.Show()
	cells, width, _ := s.GetContents()
	var text strings.Builder
	for i, cell := range cells {
		if text.Write(cell.Bytes); (i+1)%width == 0 {
			text.WriteByte('\n')
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shown = text.String()
}

func (s *seat) typeIn(letters string) {
	for _, letter := range letters {
		s.InjectKey(tcell.KeyRune, letter, 0)
	}
}

// see waits for a frame with all of the texts, and returns it.
func (s *seat) see(texts ...string) (frame string) {
	s.t.Helper()
	require.EventuallyWithT(s.t, func(t *assert.CollectT) {
		s.mu.Lock()
		defer s.mu.Unlock()
		frame = s.shown
		for _, text := range texts {
			assert.Contains(t, frame, text)
		}
	}, processtest.Patience, time.Millisecond)
	return frame
}

func TestKeysPlayTheGame(t *testing.T) {
	s := takeSeat(t, t.TempDir(), level.Builtin())
	s.see("First delivery  (1 of 10)", "██  @@[]    ██")
	s.InjectKey(tcell.KeyRight, 0, 0)
	s.typeIn("?")
	s.see("moves 1   pushes 1", "Go right. Moves to go: 4.")
	s.InjectKey(tcell.KeyF5, 0, 0)
	s.typeIn("ll?")
	s.see("moves 2 ", "Go up.")
	s.typeIn("uuu")
	s.see("moves 0 ", "no move to take back")
	s.InjectKey(tcell.KeyF9, 0, 0)
	s.typeIn("DWLj")
	s.see("Solved!", "best 5/3", "<>")
	s.InjectKey(tcell.KeyEnter, 0, 0)
	s.see("Two orders")
	s.typeIn("pr")
	s.see("First delivery", "moves 0 ", "best 5/3")
	s.typeIn("p")
	s.see("(10 of 10)")
}

func TestTheScreenFollowsFocusAndOtherPlayers(t *testing.T) {
	s := takeSeat(t, t.TempDir(), level.Builtin())
	require.NoError(t, s.PostEvent(tcell.NewEventFocus(false)))
	s.see("Paused.")
	require.NoError(t, s.PostEvent(tcell.NewEventFocus(true)))
	s.typeIn("h")
	assert.NotContains(t, s.see("moves 1 "), "Paused.")
	require.NoError(t, game.Move.Call(t.Context(), s.node, game.Heading{Dir: "u"}))
	s.see("moves 2 ")
}

func TestOtherLevelFilesMeetASavedGame(t *testing.T) {
	dir := t.TempDir()
	takeSeat(t, dir, level.Builtin()).leave()

	wall := strings.Repeat("#", 100)
	wide := level.Level{Name: "wide", Title: "\x1b[2Jtitle", Rows: []string{wall, "#" + strings.Repeat(" ", 95) + ".$@#", wall}}
	s := takeSeat(t, dir, []level.Level{wide})
	assert.NotContains(t, s.see("wide", "::[]@@██"), "\x1b")
	s.leave()

	wide.Rows = level.Builtin()[0].Rows
	takeSeat(t, dir, []level.Level{wide}).see("::[]@@██", "Its file differs")
}
