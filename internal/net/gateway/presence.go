package gateway

import (
	"strings"
	"sync"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/net/protocol"
)

// presence passes on what the server says of its players' connections.
type presence struct {
	mu      sync.Mutex
	awaited map[string]bool // were present when the last host crashed, and have yet to come back
}

// awaitPlayers gives the players of a crashed game time to reconnect. Those who do have never left.
func (g *Gateway) awaitPlayers(players []string) {
	g.presence.awaited = map[string]bool{}
	for _, player := range players {
		g.presence.awaited[player] = true
	}
	if len(players) > 0 {
		time.AfterFunc(protocol.PlayerSilence, func() {
			g.presence.mu.Lock()
			defer g.presence.mu.Unlock()
			for _, player := range players {
				if g.presence.awaited[player] && g.watchers.open.Err() == nil {
					g.tellPresence(player, false)
				}
			}
		})
	}
}

// receivePresence takes what follows the prefix in a subject from [protocol.Subjects.Presence].
func (g *Gateway) receivePresence(news string) {
	verb, player, _ := strings.Cut(news, ".")
	if bus.CheckName("player", player) != nil {
		return
	}
	g.presence.mu.Lock()
	defer g.presence.mu.Unlock()
	delete(g.presence.awaited, player)
	g.tellPresence(player, verb == protocol.Arrived)
}

// tellPresence goes by the player's own lane, so it keeps its place among the player's inputs.
func (g *Gateway) tellPresence(player string, present bool) {
	if !present {
		g.watchers.dropAll(bus.PlayerPrefix + player)
	}
	g.playerLanes.force(player, func() {
		g.host.Request(machine.PresenceInput(player, present), func(bus.Reply) {}) // it is refused if it is no news
	})
}
