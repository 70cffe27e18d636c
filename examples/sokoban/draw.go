package main

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/gdamore/tcell/v2"

	"github.com/reprise/reprise/examples/sokoban/game"
)

// view is all that the screen shows.
type view struct {
	game.Status
	Title        string
	Index, Count int // the level's place in its set, from 0, or -1; and the set's size
	Best         map[string]game.Score
	Edited       bool // its file has changed since the first visit
	Paused       bool
	Note         string
}

const (
	margin    = 2 // columns
	linesOver = 3 // the board
	linesAll  = 9 // over and under it
	cellWidth = 2 // columns, which makes a cell about square
)

var (
	plain = tcell.StyleDefault
	bold  = plain.Bold(true)
	dim   = plain.Dim(true)
)

// Each cell has its own characters, for terminals and eyes without colour.
var cells = map[byte]struct {
	text  string
	style tcell.Style
}{
	'#': {"██", plain.Foreground(tcell.ColorGray)},
	'.': {"::", plain.Foreground(tcell.ColorRed)},
	'$': {"[]", plain.Foreground(tcell.ColorBlack).Background(tcell.ColorOlive)},
	'*': {"<>", plain.Foreground(tcell.ColorBlack).Background(tcell.ColorGreen)},
	'@': {"@@", bold.Foreground(tcell.ColorWhite).Background(tcell.ColorNavy)},
	'+': {"@:", bold.Foreground(tcell.ColorWhite).Background(tcell.ColorMaroon)},
}

func (v *view) draw(screen tcell.Screen) {
	screen.Clear()
	width, height := screen.Size()
	y := linesOver + drawBoard(screen, v.Board, (width-margin)/cellWidth, max(height-linesAll, 1))
	screen.PutStrStyled(margin, 1, printable(v.heading()), bold)
	screen.PutStrStyled(margin, y+1, v.counts(), plain)
	screen.PutStrStyled(margin, y+2, printable(v.remark()), bold)
	screen.PutStrStyled(margin, y+4, "arrows, wasd or hjkl move   u undo   r restart   ? hint", dim)
	screen.PutStrStyled(margin, y+5, "n next   p previous   F5 save   F9 load   q save and quit", dim)
	screen.Show()
}

// printable keeps a level file's title or name from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
}

// drawBoard draws as much of a board as fits, around the player, and returns
// how many lines that took.
func drawBoard(screen tcell.Screen, board []string, columns, lines int) int {
	var player game.Point
	widest := 0
	for y, row := range board {
		if x := strings.IndexAny(row, "@+"); x >= 0 {
			player = game.Point{X: x, Y: y}
		}
		widest = max(widest, len(row))
	}
	left, top := scroll(player.X, columns, widest), scroll(player.Y, lines, len(board))
	board = board[top:min(top+lines, len(board))]
	for y, row := range board {
		for x := left; x < min(len(row), left+columns); x++ {
			cell := cells[row[x]]
			screen.PutStrStyled(margin+(x-left)*cellWidth, linesOver+y, cell.text, cell.style)
		}
	}
	return len(board)
}

// scroll returns the start of a window on a longer range, with at in its middle if it can be.
func scroll(at, window, length int) int { return max(0, min(at-window/2, length-window)) }

func (v *view) heading() string {
	heading := strings.TrimSpace(v.Level + "  " + v.Title)
	if v.Index >= 0 {
		heading += fmt.Sprintf("  (%d of %d)", v.Index+1, v.Count)
	}
	return heading
}

func (v *view) counts() string {
	counts := fmt.Sprintf("moves %d   pushes %d", v.Moves, v.Pushes)
	if best, solved := v.Best[v.Level]; solved {
		counts += fmt.Sprintf("   best %d/%d", best.Moves, best.Pushes)
	}
	return counts + fmt.Sprintf("   levels solved %d", len(v.Best))
}

func (v *view) remark() string {
	switch {
	case v.Paused:
		return "Paused."
	case v.Note != "":
		return v.Note
	case v.Solved:
		return "Solved! Press Enter for the next level."
	case v.Edited:
		return "This is the saved level. Its file differs: play that with --new."
	}
	return ""
}
