package gateway

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/net/protocol"
)

// silenceChecks is how often a quiet player is looked at within [protocol.PlayerSilence].
const silenceChecks = 28

// presence passes on what the embedded server says of its players' connections. On a
// cluster nothing says that, so a player is present while it is heard from.
type presence struct {
	inferred bool

	mu sync.Mutex
	// quiet has the players who will have left unless they are heard of, and the checks that have found them so.
	// It counts checks and not time, since a host that was frozen has heard nobody meanwhile.
	quiet    map[string]int
	checking bool
}

// startPresence gives the players of a crashed game time to come back. Those who do have never left.
func (g *Gateway) startPresence(o Options) {
	g.presence.mu.Lock()
	defer g.presence.mu.Unlock()
	g.presence.inferred, g.presence.quiet = o.InferPresence, map[string]int{}
	for _, player := range o.Present {
		g.presence.quiet[player] = 0
	}
	g.planSilenceCheck()
}

// hearFrom is called ahead of each message of a player.
func (g *Gateway) hearFrom(player string) {
	p := &g.presence
	if !p.inferred || bus.CheckName("player", player) != nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, present := p.quiet[player]; !present {
		g.tellPresence(player, true)
	}
	p.quiet[player] = 0
	g.planSilenceCheck()
}

// planSilenceCheck is called with the lock held.
func (g *Gateway) planSilenceCheck() {
	if p := &g.presence; !p.checking && len(p.quiet) > 0 && g.watchers.open.Err() == nil {
		p.checking = true
		time.AfterFunc(protocol.PlayerSilence/silenceChecks, g.checkSilence)
	}
}

func (g *Gateway) checkSilence() {
	p := &g.presence
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, player := range slices.Sorted(maps.Keys(p.quiet)) {
		if p.quiet[player]++; p.quiet[player] > silenceChecks {
			delete(p.quiet, player)
			g.tellPresence(player, false)
		}
	}
	p.checking = false
	g.planSilenceCheck()
}

// receivePresence takes what follows the prefix in a subject from [protocol.Subjects.Presence].
func (g *Gateway) receivePresence(news string) {
	verb, player, _ := strings.Cut(news, ".")
	if bus.CheckName("player", player) != nil {
		return
	}
	g.presence.mu.Lock()
	defer g.presence.mu.Unlock()
	delete(g.presence.quiet, player)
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
