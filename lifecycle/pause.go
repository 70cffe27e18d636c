package lifecycle

import (
	"maps"
	"strings"

	"github.com/reprise/reprise/bus"
)

var (
	// Pause makes or releases a pause request from outside the game.
	Pause = bus.NewCommand[PauseRequest]("lifecycle", "pause")
	// PauseChanged is raised when the game pauses or resumes.
	PauseChanged = bus.NewEvent[PauseState]("lifecycle", "paused")
)

// PauseRequest is the payload of [Pause].
type PauseRequest struct {
	By     string `json:"by"` // tells apart the requests of one sender
	Paused bool   `json:"paused"`
}

// PauseState is the payload of [PauseChanged].
type PauseState struct {
	Paused bool `json:"paused"`
}

// Pause asks for a pause on behalf of the running component. Game time, its
// timers and ticks stop until every requester has let go.
func (ctx *Context) Pause() { ctx.requestPause("pause", true) }

// Resume releases the running component's pause request, if it has one.
func (ctx *Context) Resume() { ctx.requestPause("resume", false) }

func (ctx *Context) requestPause(what string, hold bool) {
	c := ctx.owner(what)
	if ctx.m.cutOff { // which ends hooks that pause and resume each other
		abort("the step is over its limit, and cannot %s", what)
	}
	if c.active() {
		ctx.m.holdPause(c.ID.String(), hold)
	}
}

// Paused reports whether the game is paused.
func (ctx *Context) Paused() bool { return ctx.m.core.Paused }

func (m *Machine) holdPause(requester string, hold bool) {
	if m.core.Pausers[requester] == hold {
		return
	}
	m.did("pausing or resuming")
	if hold {
		m.core.Pausers[requester] = true
	} else {
		delete(m.core.Pausers, requester)
	}
	if m.core.Guest != nil {
		tell(m, Pause, PauseRequest{requester, hold})
	}
}

func (m *Machine) pauseFor(request *PauseRequest) error {
	switch {
	case len(request.By) > bus.MaxName:
		return bus.ErrBadPayload.Withf(`"by" is longer than %d bytes`, bus.MaxName)
	case request.Paused && len(m.core.Pausers) >= maxPausers:
		return bus.ErrOverloaded.Withf("%d pause requests are already held", maxPausers)
	}
	m.holdPause(m.ctx.source+"/"+request.By, request.Paused)
	return nil
}

// releasePauses lets go of what one outside sender has asked for.
func (m *Machine) releasePauses(source string) {
	maps.DeleteFunc(m.core.Pausers, func(requester string, _ bool) bool { return strings.HasPrefix(requester, source+"/") })
}

// announcePause brings the game into line with the requests, and reports whether
// that changed anything. A guest pauses when the host does.
func (m *Machine) announcePause() bool {
	wanted := len(m.core.Pausers) > 0
	if wanted == m.core.Paused || m.core.Guest != nil {
		return false
	}
	tell(m, PauseChanged, PauseState{wanted})
	m.setPaused(wanted)
	return true
}

func (m *Machine) setPaused(paused bool) {
	if m.core.Paused = paused; paused {
		m.broadcast(HookPaused)
	} else {
		m.broadcast(HookResumed)
	}
}
