package lifecycle

import (
	"errors"

	"github.com/reprise/reprise/bus"
)

var (
	// ProcessJoined is raised when a guest or client joins, or comes back.
	ProcessJoined = bus.NewEvent[Process]("lifecycle", "joined")
	// ProcessLeft is raised when one has left. Its records stay in the game.
	ProcessLeft = bus.NewEvent[Process]("lifecycle", "left")
	// Leave takes a process out of the game. A dead one misses every barrier
	// until it is restarted, or somebody sends this for it.
	Leave = bus.NewCommand[Departure]("lifecycle", "leave")
)

// Process names a guest or client.
type Process struct {
	Name  string `json:"process"`
	Guest bool   `json:"guest,omitzero"`
}

// Departure is the payload of [Leave].
type Departure struct {
	Name string `json:"process"`
	// Gone says not to ask a guest for its last state. The game keeps what was last captured.
	Gone bool `json:"gone,omitzero"`
}

// ErrReplaced says that another process has joined under a guest's name.
var ErrReplaced = errors.New("another process has joined in its place")
