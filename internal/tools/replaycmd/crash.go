package replaycmd

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/tools/lookup"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
	"github.com/reprise/reprise/state"
)

// crash is the input during which a process died.
type crash struct {
	Session string         `json:"session"`
	Input   replay.Message `json:"input"`
	Running state.SaveID   `json:"running,omitzero"`
}

func summarize(log *replay.Log, c *logfile.Crash) *crash {
	step := &c.Steps[len(c.Steps)-1]
	return &crash{log.Header().Session, replay.Message{Message: *step.Input(), Time: step.Time, Input: step.Input().Seq}, c.Running}
}

// crashOf returns the crash that ended this session or else the one before it,
// which is where it lies once the game has been started again.
func crashOf(log *replay.Log) (*crash, error) {
	if c, err := lookup.Kept(log).Crash(); err != nil {
		return nil, err
	} else if c != nil {
		return summarize(log, c), nil
	}
	parent, _ := log.Parent() // damage there is no fault of this log
	if parent == nil {
		return nil, nil
	}
	defer parent.Close()
	if c, _ := lookup.Kept(parent).Crash(); c != nil {
		return summarize(parent, c), nil
	}
	return nil, nil
}

func (c *crash) String() string {
	text := fmt.Sprintf("session %s died in %s from %q at %s", c.Session, c.Input.Subject(), c.Input.Source, cmdline.Clock(c.Input.Time))
	if !c.Running.IsZero() {
		text += ", in the code of " + cmdline.ShortID(c.Running)
	}
	return cmdline.Text(text)
}

// lastCrash opens the latest session that died inside a step: log's own again, or
// one of its parents. It returns nil if none did. The caller closes it.
func lastCrash(log *replay.Log) (*replay.Log, *logfile.Crash, error) {
	session, err := log.Session(lookup.Kept(log).Name)
	for session != nil {
		child := session
		var c *logfile.Crash
		if c, err = lookup.Kept(child).Crash(); c != nil {
			return child, c, nil
		}
		if session = nil; err == nil {
			session, err = child.Parent()
		}
		child.Close()
	}
	return nil, nil, err
}

// runCrash runs the latest input that killed a process. It returns only if this
// process survives it.
func runCrash(cmd *cobra.Command, game *lifecycle.Game, log *replay.Log) error {
	session, inputs, err := lastCrash(log)
	if err != nil {
		return err
	}
	if session == nil {
		return fmt.Errorf("neither %s nor a parent of it died inside a step; if the log was copied alone, ask for a report", log.Path())
	}
	defer session.Close()
	died := summarize(session, inputs)
	err = replay.RunCrash(cmd.Context(), game, session, func() {
		warn(cmd, "%v", died)
		warn(cmd, "running that input; if this hangs, Ctrl-\\ shows where")
	})
	if err != nil {
		return err
	}
	if session.Header().Redacted {
		warn(cmd, "the report has stand-ins for the game's secrets, so a crash that one of those caused does not happen here")
	}
	result := verdict{Result: replay.Result{OK: true, Messages: session.Info().Messages, Unverified: []string{}}, Path: session.Path(), Crash: died}
	return output(cmd, result, func(p *printer) error {
		p.printf("%s", p.Green("ok: this build survives the input"))
		return nil
	})
}
