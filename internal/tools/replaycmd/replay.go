// Package replaycmd is the `replay` and `report` commands. The work is package
// replay's; here are the flags, and the output for people and for scripts.
package replaycmd

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
)

// Commands returns `replay` and `report`. With a nil game, the tools that need
// its code say so.
func Commands(game *lifecycle.Game) []*cobra.Command {
	group := cmdline.Group("replay", "Verify, read and debug recorded sessions",
		infoCommand(), catCommand(), stateCommand(game), whyCommand(), blameCommand(game), diffCommand(game),
		publishCommand(game), repairCommand(), pruneCommand())
	group.Long = `Verify, read and debug recorded sessions.

LOG is a log file, a report, or a data folder, which stands for its newest session.
A position is a seq (4812), a time (90s, 00:03:11.250), start or end. It means
just after the step that holds it. A seq may lie in a parent session.`
	for _, cmd := range []*cobra.Command{verifyCommand(game), askCommand(game), forkCommand(game), debugCommand(game), profileCommand(game), shrinkCommand(game), testCommand(game)} {
		if game == nil {
			cmd.Hidden, cmd.DisableFlagParsing, cmd.Args = true, true, cobra.ArbitraryArgs
			cmd.RunE = func(cmd *cobra.Command, _ []string) error {
				return fmt.Errorf("replay %s runs the game's code: use the game's own program, as in GAME replay %s", cmd.Name(), cmd.Use)
			}
		}
		group.AddCommand(cmd)
	}
	return []*cobra.Command{group, reportCommand(game)}
}

// onLog makes a command's RunE of work on the LOG that is its first argument.
func onLog(work func(cmd *cobra.Command, log *replay.Log, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		log, err := open(cmd, args[0])
		if err != nil {
			return err
		}
		defer log.Close()
		return settle(cmd, work(cmd, log, args[1:]))
	}
}

// open opens a LOG, and says so if it is cut off or has stand-ins.
func open(cmd *cobra.Command, path string) (*replay.Log, error) {
	log, err := replay.Open(path)
	if err == nil && log.Info().Cut {
		warn(cmd, "%s is cut off after seq %d; every step up to there is whole", log.Path(), log.Info().LastSeq)
	}
	if err == nil && log.Header().Redacted {
		warn(cmd, "%s has stand-ins, such as \"secret1\", 1 or false, for the values that the game marks secret", path)
	}
	return log, cmdline.SystemFailure(err)
}

// settle gives an error its exit status. It prints a divergence that stopped a
// tool on its way to a moment.
func settle(cmd *cobra.Command, err error) error {
	if d, ok := errors.AsType[*replay.Divergence](err); ok {
		fmt.Fprintln(cmd.ErrOrStderr(), d)
		return fmt.Errorf("%w: this build does not do what was recorded, so it cannot be trusted with that moment\n"+
			"use the build that recorded the log, or an earlier moment: replay verify finds the first divergence", cmdline.ErrFailed)
	}
	return cmdline.SystemFailure(err)
}
