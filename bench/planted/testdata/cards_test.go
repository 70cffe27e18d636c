package briscola

import (
	"testing"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
)

// FuzzPlay reads a move from every three bytes. gametest checks the invariants, and replays the log.
func FuzzPlay(f *testing.F) {
	f.Add([]byte{0, 1, 0, 1, 0, 1, 2, 0, 0, 3, 0, 0, 4, 0, 0, 5, 50, 0, 6, 0, 0, 7, 0, 0})
	f.Fuzz(func(t *testing.T, moves []byte) {
		g := gametest.Start(t, Game)
		saved := false
		for ; len(moves) >= 3; moves = moves[3:] {
			switch a, b := int(moves[1]), int(moves[2]); moves[0] % 8 {
			case 0, 1:
				_ = gametest.Try(g, Sit, Sitting{Seat: a % 2, Name: "someone", House: b%2 == 1})
			case 2, 3:
				player := g.AsPlayer(Users[a%2])
				if hand := gametest.Ask(player, Get, bus.None{}).Hand.Cards; len(hand) > 0 {
					_ = gametest.Try(player, Play, Move{Card: hand[b%len(hand)]})
				}
			case 4:
				_ = gametest.Try(g.AsPlayer(Users[a%2]), Ready, bus.None{})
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
