package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"unicode"

	"github.com/gdamore/tcell/v2"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/examples/sokoban/game"
	"github.com/reprise/reprise/examples/sokoban/level"
	"github.com/reprise/reprise/lifecycle"
)

const quickSlot = "quick"

// letters gives the keys that stand for others.
var letters = map[tcell.Key]rune{
	tcell.KeyLeft: 'h', tcell.KeyDown: 'j', tcell.KeyUp: 'k', tcell.KeyRight: 'l',
	tcell.KeyBackspace: 'u', tcell.KeyBackspace2: 'u', tcell.KeyPgDn: 'n', tcell.KeyPgUp: 'p',
}

var headings = map[rune]string{'h': "l", 'j': "d", 'k': "u", 'l': "r", 'a': "l", 's': "d", 'w': "u", 'd': "r"}

var headingNames = map[byte]string{'l': "left", 'u': "up", 'r': "right", 'd': "down"}

// frontEnd turns keys into messages and draws what it sees. It keeps nothing of
// the game, so it also shows the moves that arrive over NATS.
type frontEnd struct {
	node   *reprise.Node
	levels []level.Level
	view
}

// play runs until the player leaves or ctx ends.
func play(ctx context.Context, node *reprise.Node, levels []level.Level, screen tcell.Screen, events <-chan tcell.Event) error {
	stepped := make(chan struct{}, 1)
	defer node.Observe(func(*bus.Step) {
		select {
		case stepped <- struct{}{}:
		default:
		}
	})()

	f := &frontEnd{node: node, levels: levels}
	if f.look(); f.Index < 0 { // the saved game is in a level of another set
		f.show(f.enter(ctx, max(0, slices.IndexFunc(levels, f.unsolved))))
	}
	for {
		f.look()
		f.draw(screen)
		select {
		case <-ctx.Done():
			return nil
		case <-stepped:
		case event := <-events:
			switch key, isKey := event.(*tcell.EventKey); {
			case !isKey:
				screen.Sync()
			case unicode.ToLower(key.Rune()) == 'q':
				return nil
			default:
				f.show(f.press(ctx, key))
			}
		}
	}
}

// look reads the game between two steps, which logs nothing. While a level is
// being replaced, it keeps the last board.
func (f *frontEnd) look() {
	var start []string
	_ = f.node.View(func(ctx *lifecycle.Context) { // a node that has stopped ends play through its context
		if status, err := game.Get.Ask(ctx, bus.None{}); err == nil {
			f.Status = status
		}
		if room, ok := lifecycle.First[game.Room](ctx); ok {
			f.Title, start = room.Title, room.Rows
		}
		f.Best, _ = game.Best.Ask(ctx, bus.None{})
		f.Paused = ctx.Paused()
	})
	f.Count = len(f.levels)
	f.Index = slices.IndexFunc(f.levels, func(l level.Level) bool { return l.Name == f.Level })
	f.Edited = f.Index >= 0 && start != nil && !slices.Equal(start, f.levels[f.Index].Rows)
}

func (f *frontEnd) unsolved(l level.Level) bool {
	_, solved := f.Best[l.Name]
	return !solved
}

func (f *frontEnd) show(note string, err error) {
	if f.Note = note; err != nil {
		f.Note = err.Error()
	}
}

// press does what a key asks for, and returns a note for the player.
func (f *frontEnd) press(ctx context.Context, key *tcell.EventKey) (note string, err error) {
	letter := letters[key.Key()]
	if key.Key() == tcell.KeyRune {
		letter = unicode.ToLower(key.Rune())
	}
	switch {
	case headings[letter] != "":
		if err = game.Move.Call(ctx, f.node, game.Heading{Dir: headings[letter]}); errors.Is(err, bus.ErrRefused) {
			return "", nil // the board shows why
		}
		return "", err
	case letter == 'u', letter == 'z':
		return "", game.Undo.Call(ctx, f.node, bus.None{})
	case letter == 'r':
		return "", lifecycle.LoadScene.Call(ctx, f.node, lifecycle.SceneRequest{Scene: f.Level, Fresh: true})
	case letter == 'n', key.Key() == tcell.KeyEnter && f.Solved:
		return f.enter(ctx, f.Index+1)
	case letter == 'p':
		return f.enter(ctx, max(f.Index, 0)-1)
	case letter == '?':
		return hint(f.Board), nil
	case key.Key() == tcell.KeyF5:
		return "Saved.", lifecycle.WriteSave.Call(ctx, f.node, lifecycle.SaveRequest{Slot: quickSlot})
	case key.Key() == tcell.KeyF9:
		return "Loaded.", lifecycle.LoadSave.Call(ctx, f.node, lifecycle.SlotRequest{Slot: quickSlot})
	}
	return "", nil
}

// enter goes to a level by its place in the set, which wraps around.
func (f *frontEnd) enter(ctx context.Context, index int) (note string, err error) {
	name := f.levels[(index+len(f.levels))%len(f.levels)].Name
	return "", lifecycle.LoadScene.Call(ctx, f.node, lifecycle.SceneRequest{Scene: name})
}

func hint(board []string) string {
	moves, ok := level.Solve(board)
	switch {
	case !ok:
		return "No solution found from here. Undo, unless the level is just too big to search."
	case moves == "":
		return ""
	}
	return fmt.Sprintf("Go %s. Moves to go: %d.", headingNames[moves[0]], len(moves))
}
