package lifecycle

import (
	"math/rand/v2"
	"strings"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/erased"
	"github.com/reprise/reprise/state"
)

// Context is a hook's or handler's whole view of the machine. It is valid only
// during the call. In a query or a view it is read-only, and whatever would
// change the game ends the call with an error.
type Context struct {
	box[erased.Link]
	knowing // codec.KnownTo reaches it
}

type knowing = codec.Knowing

func (ctx *Context) runtime() erased.Runtime { return erased.Inside(&ctx.box).Runtime }

// Emit implements [bus.Context]. Call Raise, Send or Request instead.
func (ctx *Context) Emit(message bus.Message, invalid error) { ctx.runtime().Emit(message, invalid) }

// Query implements [bus.Context]. Call Ask instead.
func (ctx *Context) Query(query bus.Message, invalid error) ([]byte, error) {
	return ctx.runtime().Query(query, invalid)
}

// Self returns the running component's SaveID.
func (ctx *Context) Self() state.SaveID { return ctx.runtime().Self() }

// Scene returns the scene of the running component, or the one being built. It
// is empty for a global.
func (ctx *Context) Scene() string { return ctx.runtime().Scene() }

// Scenes returns the loaded scenes, oldest first.
func (ctx *Context) Scenes() []string { return ctx.runtime().Scenes() }

// Fresh reports whether the running component began without saved state. Init
// and Start run after every load, so guard what must happen only once with it.
func (ctx *Context) Fresh() bool { return ctx.runtime().Fresh() }

// Sender returns the source of the message being handled, such as "owner",
// "host" or "player:ada". It cannot be forged. In a hook it is empty.
func (ctx *Context) Sender() string { return ctx.runtime().Sender() }

// Player returns the user name of the player who sent the message being
// handled, if a player did.
func (ctx *Context) Player() (user string, ok bool) {
	if user, ok = strings.CutPrefix(ctx.Sender(), bus.PlayerPrefix); !ok {
		return "", false
	}
	return user, true
}

// Now returns the real time since start-up, on the logged clock. It stands
// still during a step, and counts time that the computer spent asleep.
func (ctx *Context) Now() time.Duration { return ctx.runtime().Now() }

// Date returns the date and time of [Context.Now], in UTC.
func (ctx *Context) Date() time.Time { return ctx.runtime().Date() }

// GameTime returns how long this game has been played. It stops during a
// pause, and a slot keeps it.
func (ctx *Context) GameTime() time.Duration { return ctx.runtime().GameTime() }

// Rand returns the game's seeded generator, whose state is saved.
func (ctx *Context) Rand() *rand.Rand { return ctx.runtime().Rand() }

// NewID draws a SaveID that this game has not used. It does not disturb [Context.Rand].
func (ctx *Context) NewID() state.SaveID { return ctx.runtime().NewID() }

// Pause asks for a pause on behalf of the running component. Game time, its
// timers and ticks stop until every requester has let go.
func (ctx *Context) Pause() { ctx.runtime().Pause(true) }

// Resume releases the running component's pause request, if it has one.
func (ctx *Context) Resume() { ctx.runtime().Pause(false) }

// Paused reports whether the game is paused.
func (ctx *Context) Paused() bool { return ctx.runtime().Paused() }

// Pending names a reply that was put off. A component keeps it in a field until
// it calls [Context.Reply].
type Pending uint64

// Defer puts off the reply to the command being handled. If the component ends
// before it replies, the sender gets an error.
func (ctx *Context) Defer() Pending { return Pending(ctx.runtime().Defer()) }

// Reply settles a reply that the game deferred, with an answer (or nil) or an
// error. It does nothing if the reply is settled already, as it is after a load.
func (ctx *Context) Reply(to Pending, answer any, err error) {
	ctx.runtime().Reply(uint64(to), answer, err)
}
