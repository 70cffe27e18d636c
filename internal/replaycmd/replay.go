// Package replaycmd is the `replay` and `report` commands. The work is package
// replay's; here are the flags, and the output for people and for scripts.
package replaycmd

import (
	"errors"
	"fmt"
	"io/fs"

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
	for _, cmd := range []*cobra.Command{verifyCommand(game), askCommand(game), forkCommand(game), debugCommand(game)} {
		if game == nil {
			cmd.Hidden, cmd.DisableFlagParsing, cmd.Args = true, true, cobra.ArbitraryArgs
			cmd.RunE = func(cmd *cobra.Command, _ []string) error {
				return fmt.Errorf("replay %s runs the game's code: use the game's own program, as in GAME replay %s", cmd.Name(), cmd.Use)
			}
		}
		group.AddCommand(cmd)
	}
	return []*cobra.Command{group, reportCommand()}
}

// takes requires from least to most arguments.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("found %s\nusage: %s", count(len(args), "argument"), cmd.UseLine())
		}
		return nil
	}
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

// open opens a LOG, and says so if it is cut off.
func open(cmd *cobra.Command, path string) (*replay.Log, error) {
	log, err := replay.Open(path)
	if errors.Is(err, fs.ErrNotExist) && isSystemError(err) {
		return nil, fmt.Errorf("there is no %s: give a log file, a report, or the folder that the game ran in", path)
	}
	if err == nil && log.Info().Cut {
		warn(cmd, "%s is cut off after seq %d; every step up to there is whole", log.Path(), log.Info().LastSeq)
	}
	return log, err
}

func isSystemError(err error) bool {
	_, ok := errors.AsType[*fs.PathError](err)
	return ok
}

// settle gives an error its exit status. It prints a divergence that stopped a
// tool on its way to a moment.
func settle(cmd *cobra.Command, err error) error {
	if d, ok := errors.AsType[*replay.Divergence](err); ok {
		fmt.Fprintln(cmd.ErrOrStderr(), d)
		return fmt.Errorf("%w: this build does not do what was recorded, so it cannot reach that moment; use the build that recorded the log", cmdline.ErrFailed)
	}
	if isSystemError(err) && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%w: %w", cmdline.ErrFailed, err)
	}
	return err
}

// addAt adds --at.
func addAt(cmd *cobra.Command) *string {
	at := cmd.Flags().String("at", "end", "the `position`: a seq, a time, start or end")
	completeFlag(cmd, "at", "start", "end")
	return at
}

// locate opens the session that holds a position. The caller closes it.
func locate(log *replay.Log, position string) (*replay.Log, uint64, error) {
	seq, err := log.Position(position)
	if err != nil {
		return nil, 0, err
	}
	session, err := log.Holding(seq)
	return session, seq, err
}

// playTo calls work with a player that stands at a position.
func playTo(cmd *cobra.Command, game *lifecycle.Game, log *replay.Log, position string, work func(*replay.Player) error) error {
	session, seq, err := locate(log, position)
	if err != nil {
		return err
	}
	defer session.Close()
	player, err := replay.NewPlayer(game, session)
	if err != nil {
		return err
	}
	defer player.Close()
	if err := player.Seek(cmd.Context(), seq); err != nil {
		return err
	}
	return work(player)
}
