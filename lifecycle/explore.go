package lifecycle

import "github.com/reprise/reprise/bus"

// Explore is what a game may tell the explorer, which plays it in search of bugs.
// All of it is optional, and a running game uses none of it.
type Explore struct {
	// Inputs names the inputs that make sense now, by sending each through try.
	// Without it, the explorer makes payloads up. Its context is read-only.
	Inputs func(ctx *Context, try Sender)
	// State returns what tells this state from others, as a value that could be
	// saved. Without it, the explorer goes by rough values of the components' fields.
	// Its context is read-only.
	State func(ctx *Context) any
	// Tasks names the tasks that the explorer may run. It runs no other.
	Tasks []string
	// ChangedByLoad names what is meant to differ after a save and a load: a type
	// such as "clock", or a field of one, such as "hero.Leaving".
	ChangedByLoad []string
}

// Sender takes the inputs that the explorer should try, as the game's owner would send them:
//
//	Move.Send(try, Heading{"left"})
//	Play.Send(try.AsPlayer("ann"), card)
type Sender interface {
	bus.Context
	AsPlayer(user string) bus.Context
}
