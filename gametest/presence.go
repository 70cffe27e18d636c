package gametest

import (
	"strings"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/machine"
)

// SetPresent tells the game that the player of [Game.AsPlayer] has arrived or left.
func (g *Game) SetPresent(present bool) {
	g.t.Helper()
	player, ok := strings.CutPrefix(g.source, bus.PlayerPrefix)
	if !ok {
		g.t.Fatalf("only a player arrives and leaves: call SetPresent on the result of AsPlayer")
	}
	g.unsent = append(g.unsent, &Request{input: machine.PresenceInput(player, present)})
	g.settle()
}
