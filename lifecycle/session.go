package lifecycle

import (
	"fmt"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/state"
)

var (
	// SystemsReady is raised at boot, once every Init and asynchronous init is done.
	SystemsReady = bus.NewSignal("lifecycle", "systems-ready")
	// Started is raised when the first scene is ready, with the slot that was loaded, if one was.
	Started = bus.NewEvent[SlotRequest]("lifecycle", "started")
	// Failed reports an error or panic in the game's code, or a process that missed a barrier.
	Failed = bus.NewEvent[Failure]("lifecycle", "failed")
	// Rejected stands in the log for a numbered input that was turned away.
	Rejected = bus.NewEvent[bus.None]("lifecycle", "rejected")
	// Quit saves to "auto" and tears the game down. It replies when that is done.
	Quit = bus.NewCommand[bus.None]("lifecycle", "quit")
	// Stopped is the last event of a session that ended in order.
	Stopped = bus.NewEvent[bus.None]("lifecycle", "stopped")
	// GetStatus asks for a summary of the game.
	GetStatus = bus.NewQuery[bus.None, Status]("lifecycle", "get")
	// Tick is the input that runs the Tick hooks.
	Tick = bus.NewEvent[bus.None]("lifecycle", "tick")
	// Pause makes or releases a pause request from outside the game.
	Pause = bus.NewCommand[PauseRequest]("lifecycle", "pause")
	// PauseChanged is raised when the game pauses or resumes.
	PauseChanged = bus.NewEvent[PauseState]("lifecycle", "paused")
	// Recovered is raised when a new process goes on with a game that crashed. It
	// takes the place of [Started]. Whatever the old process had set up outside the game is gone.
	Recovered = bus.NewEvent[Recovery]("lifecycle", "recovered")
	// Unapplied is raised when a changed build has recovered a crashed game, and
	// could not apply some of its last inputs. Their log is kept.
	Unapplied = bus.NewEvent[UnappliedInputs]("lifecycle", "unapplied")
	// SetAside is raised after [Started] if a session could not be recovered to its
	// end. What could be recovered has been saved, and its log is kept as it was.
	SetAside = bus.NewEvent[LostSession]("lifecycle", "set-aside")
)

// LostSession is the payload of [SetAside].
type LostSession struct {
	Session string `json:"session"`
	Seq     uint64 `json:"seq"` // how far it was recovered, or 0 if not at all
	Cause   string `json:"cause"`
}

// Recovery is the payload of [Recovered].
type Recovery struct {
	// Restarted says that a changed build has started every component again in this process, as a boot does.
	Restarted bool `json:"restarted,omitzero"`
}

// UnappliedInputs is the payload of [Unapplied]. A long list comes in several events.
type UnappliedInputs struct {
	Inputs []UnappliedInput `json:"inputs"`
	// More counts the inputs past the limit of what is listed. Only the last event has it.
	More int `json:"more,omitzero"`
}

// UnappliedInput is an input that the crashed build accepted, and this one does not.
type UnappliedInput struct {
	Seq   uint64 `json:"seq"`
	Topic string `json:"topic"` // its subject, without the namespace
	Cause string `json:"cause"`
}

// PauseRequest is the payload of [Pause].
type PauseRequest struct {
	By     string `json:"by"` // tells apart the requests of one sender
	Paused bool   `json:"paused"`
}

// PauseState is the payload of [PauseChanged].
type PauseState struct {
	Paused bool `json:"paused"`
}

// Failure is the payload of [Failed].
type Failure struct {
	ID        state.SaveID `json:"id,omitzero"`
	Component string       `json:"component"` // its type; empty if no component is to blame
	Hook      string       `json:"hook"`      // or the topic of the message being handled
	Cause     string       `json:"cause"`
}

func (f *Failure) Error() string {
	if f.Component == "" {
		return fmt.Sprintf("%s failed: %s", f.Hook, f.Cause)
	}
	return fmt.Sprintf("%s %v failed in %s: %s", f.Component, f.ID, f.Hook, f.Cause)
}

// Status is a summary of a game. Its lists are never nil, so JSON shows them as lists.
type Status struct {
	Scenes     []string `json:"scenes"`
	Paused     bool     `json:"paused"`
	GameTime   float64  `json:"game_time"`      // in seconds
	Speed      float64  `json:"speed,omitzero"` // the factor of its [Speed], or 0 at normal speed
	Components int      `json:"components"`
	Processes  []string `json:"processes"`
	Players    []string `json:"players,omitempty"` // who are connected
}
