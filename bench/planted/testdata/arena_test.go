package game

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
		g := gametest.Start(t, New(&Config{Monsters: DefaultMonsters}))
		saved := false
		for ; len(moves) >= 3; moves = moves[3:] {
			switch a, b := int(moves[1]), int(moves[2]); moves[0] % 8 {
			case 0:
				_ = gametest.Try(g, Steer, Vec{float64(int8(a)), float64(int8(b))})
			case 1:
				_ = gametest.Try(g, Strike, bus.None{})
			case 2:
				_ = gametest.Try(g, Drink, bus.None{})
			case 3:
				_ = gametest.Try(g, Rally, Order{Breed: allBreeds[a%3], To: Vec{float64(a * 4), float64(b * 3)}})
			case 4:
				g.LoadScene([]string{Pit, Camp}[a%2])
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
