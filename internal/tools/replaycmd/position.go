package replaycmd

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/internal/tools/lookup"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
)

// addRange adds --from and --to, and returns what reads them.
func addRange(cmd *cobra.Command) func(*replay.Log) (from, to uint64, err error) {
	from := cmd.Flags().String("from", "", "start at this `position`")
	to := cmd.Flags().String("to", "", "end at this `position`")
	completeFlag(cmd, "from", "start", "end")
	completeFlag(cmd, "to", "start", "end")
	return func(log *replay.Log) (uint64, uint64, error) { return lookup.Range(log, *from, *to) }
}

// pastTheEnd describes a range that begins after a session's last step.
func pastTheEnd(log *replay.Log) error {
	info := log.Info()
	return fmt.Errorf("--from is %w: %s ends with seq %d, at %s", replay.ErrOutside, log.Path(), info.LastSeq, cmdline.Clock(info.End))
}

// addAt adds --at.
func addAt(cmd *cobra.Command) *string {
	at := cmd.Flags().String("at", "end", "the `position`: a seq, a time, start or end")
	completeFlag(cmd, "at", "start", "end")
	return at
}

// locate opens the session that holds a position. The caller closes it.
func locate(log *replay.Log, position string) (*replay.Log, uint64, error) {
	seq, err := lookup.Position(log, position)
	if err != nil {
		return nil, 0, err
	}
	session, err := lookup.Holding(log, seq)
	return session, seq, err
}

// withPlayer calls work with the session that holds a position, its seq, and a
// player at the session's start.
func withPlayer(game *lifecycle.Game, log *replay.Log, position string, work func(*replay.Log, uint64, *replay.Player) error) error {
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
	return work(session, seq, player)
}

// playTo calls work with a player that stands at a position. It says so if the host's state there is not exact.
func playTo(cmd *cobra.Command, game *lifecycle.Game, log *replay.Log, position string, work func(*replay.Player) error) error {
	return withPlayer(game, log, position, func(_ *replay.Log, seq uint64, player *replay.Player) error {
		if err := player.Seek(cmd.Context(), seq); err != nil {
			return err
		}
		basis, err := player.Basis(cmd.Context())
		if err != nil {
			return err
		}
		if !basis.Exact() {
			warn(cmd, "not exact: %v", replay.Part{Basis: basis})
		}
		return work(player)
	})
}
