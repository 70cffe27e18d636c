package replaycmd

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
)

// stateAt returns the surest state at a position. Where the log's is not exact, it runs the game if there is one.
func stateAt(cmd *cobra.Command, game *lifecycle.Game, log *replay.Log, position string) (*replay.State, error) {
	session, seq, err := locate(log, position)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	s, err := session.StateAt(cmd.Context(), seq)
	if err != nil || s.Exact || game == nil {
		return s, err
	}
	player, err := replay.NewPlayer(game, session)
	if _, diverged := errors.AsType[*replay.Divergence](err); diverged {
		s.Parts[0].Diverges = true
		return s, nil
	} else if err != nil {
		return nil, err
	}
	defer player.Close()
	return player.SurestAt(cmd.Context(), seq)
}

func stateCommand(game *lifecycle.Game) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "state LOG",
		Short: "Print the components as they were at a moment",
		Example: `  reprise replay state data --at 4812
  reprise replay state data --at 3m11s --id player
  reprise replay state data --id land --field '.Tiles[70000]'`,
		Args: cmdline.Takes(1, 1),
	}
	at, only, field := addAt(cmd), cmdline.AddSelection(cmd, inLog(lastRecords)), cmdline.AddField(cmd)
	cmd.RunE = onLog(func(cmd *cobra.Command, log *replay.Log, _ []string) error {
		s, err := stateAt(cmd, game, log, *at)
		if err != nil {
			return err
		}
		picked, err := field.Narrow(only.Pick(s.Records))
		if err != nil {
			return err
		}
		p, sure := newPrinter(cmd), certaintyOf(s, only)
		if sure.warnOf(cmd, game); p.json {
			head := struct {
				Seq  uint64  `json:"seq"`
				Time float64 `json:"time"`
				certainty
				Through uint64 `json:"through"`
			}{s.Seq, float64(s.Time) / float64(time.Second), sure, s.Through}
			return cmp.Or(cmdline.OpenJSON(p, head), cmdline.PrintRecords(p, picked, ""), p.Flush())
		}
		p.printf("%s", p.Dim(fmt.Sprintf("%s after seq %d, %s%s", cmdline.Count(len(picked), "component"), s.Through, cmdline.Clock(s.Time), sure.brief())))
		return cmp.Or(p.records(picked, *field, p.labeller(s.Records)), p.Flush())
	})
	return cmd
}
