package lookup

import (
	"context"
	"fmt"
	"strings"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/replay"
	"github.com/reprise/reprise/state"
)

// Crash is the input during which a process died.
type Crash struct {
	Session string         `json:"session"`
	Input   replay.Message `json:"input"`
	Running state.SaveID   `json:"running,omitzero"`
	// RunningType is the type of that component, if the log has it.
	RunningType string `json:"running_type,omitempty"`
	// After is the last seq that its session has. Unlogged inputs came between that and this one.
	After    uint64 `json:"after"`
	Unlogged int    `json:"unlogged"`
}

// CrashIn returns the crash that ended a session, or nil.
func CrashIn(log *replay.Log) (*Crash, error) {
	c, err := Kept(log).Crash()
	if c == nil {
		return nil, err
	}
	step := &c.Steps[len(c.Steps)-1]
	input := replay.Message{Message: *step.Input(), Time: step.Time, Input: step.Input().Seq}
	crash := &Crash{Session: log.Header().Session, Input: input, Running: c.Running, After: log.Info().LastSeq, Unlogged: len(c.Steps) - 1}
	if !c.Running.IsZero() {
		crash.RunningType = TypeAt(context.Background(), log, c.Running, crash.After)
	}
	return crash, nil
}

// RecentCrash returns the crash that ended a session or else the one before it,
// which is where it lies once the game has been started again.
func RecentCrash(log *replay.Log) (*Crash, error) {
	if c, err := CrashIn(log); c != nil || err != nil {
		return c, err
	}
	parent, _ := log.Parent() // damage there is no fault of this log
	if parent == nil {
		return nil, nil
	}
	defer parent.Close()
	c, _ := CrashIn(parent)
	return c, nil
}

func (c *Crash) String() string {
	text := fmt.Sprintf("session %s died in %s from %q at %s", c.Session, c.Input.Subject(), c.Input.Source, cmdline.Clock(c.Input.Time))
	if !c.Running.IsZero() {
		text += ", in the code of " + strings.TrimSpace(c.RunningType+" "+cmdline.ShortID(c.Running))
	}
	return cmdline.Text(text)
}
