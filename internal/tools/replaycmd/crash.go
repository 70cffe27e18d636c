package replaycmd

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/internal/tools/lookup"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
)

// lastCrash opens the latest session that died inside a step: log's own again, or
// one of its parents. It returns nil if none did. The caller closes it.
func lastCrash(log *replay.Log) (*replay.Log, *lookup.Crash, error) {
	session, err := log.Session(lookup.Kept(log).Name)
	for session != nil {
		child := session
		var c *lookup.Crash
		if c, err = lookup.CrashIn(child); c != nil {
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
	session, died, err := lastCrash(log)
	if err != nil {
		return err
	}
	if session == nil {
		return fmt.Errorf("neither %s nor a parent of it died inside a step; if the log was copied alone, ask for a report", log.Path())
	}
	defer session.Close()
	err = replay.RunCrash(cmd.Context(), game, session, func() {
		warn(cmd, "%v", died)
		warn(cmd, "running that input; if this hangs, Ctrl-\\ shows where")
	})
	broken, _ := errors.AsType[*replay.Broken](err)
	if err != nil && broken == nil {
		return err
	}
	if session.Header().Redacted {
		warn(cmd, "the report has stand-ins for the game's secrets, so a crash that one of those caused does not happen here")
	}
	result := verdict{Result: replay.Result{OK: broken == nil, Messages: session.Info().Messages, Broken: broken, Unverified: []string{}}, Path: session.Path(), Crash: died}
	err = output(cmd, result, func(p *printer) error {
		if broken != nil {
			p.printf("this build survives the input, but %v", broken)
		} else {
			p.printf("%s", p.Green("ok: this build survives the input"))
		}
		return nil
	})
	return cmp.Or(err, statusOf(&result.Result))
}
