package lifecycle

import "github.com/reprise/reprise/bus"

var (
	// PlayerArrived is raised when a player opens its first connection, before anything that it sends.
	PlayerArrived = bus.NewEvent[Presence]("lifecycle", "player-arrived")
	// PlayerLeft is raised when its last connection has closed or died, after all that it has sent.
	PlayerLeft = bus.NewEvent[Presence]("lifecycle", "player-left")
)

// Presence names a player, as [Context.Player] does.
type Presence struct {
	Player string `json:"player"`
}

// Players returns the players who are connected, sorted. A load does not change them.
func (ctx *Context) Players() []string { return ctx.runtime().Players() }
