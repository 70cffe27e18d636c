package main

import (
	"testing"
	"time"

	"github.com/reprise/reprise/gametest"
)

// FuzzPlay reads a move from every three bytes. gametest checks the invariants, and replays the log.
func FuzzPlay(f *testing.F) {
	f.Add([]byte{0, 1, 0, 1, 0, 1, 2, 0, 0, 3, 0, 0, 4, 0, 0, 5, 50, 0, 6, 0, 0, 7, 0, 0})
	f.Fuzz(func(t *testing.T, moves []byte) {
		g := gametest.Start(t, newGame(new(defaultSide)))
		saved := false
		for ; len(moves) >= 3; moves = moves[3:] {
			switch a, b := int(moves[1]), int(moves[2]); moves[0] % 8 {
			case 0, 1, 2, 3:
				_ = gametest.Try(g, Dig, Point{a % defaultSide, b % defaultSide})
			case 4:
				g.LoadScene("valley")
			case 5:
				g.Advance(time.Duration(a) * 20 * time.Millisecond)
			case 6:
				g.Save("fuzz")
				saved = true
			case 7:
				if saved {
					g.Load("fuzz")
					g.ExpectRestored("fuzz")
				}
			}
		}
	})
}
