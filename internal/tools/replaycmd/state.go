package replaycmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
)

// stateAt returns the state at a position. Where captures are sparse, it runs
// the game if there is one. If the state is not exact, it says so.
func stateAt(cmd *cobra.Command, game *lifecycle.Game, log *replay.Log, position string) (*replay.State, error) {
	session, seq, err := locate(log, position)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	s, err := session.StateAt(cmd.Context(), seq)
	if err != nil || s.Exact {
		return s, err
	}
	advice := "the game's own program gives it exactly"
	if game != nil {
		exact, err := playedState(cmd.Context(), game, session, seq)
		d, diverged := errors.AsType[*replay.Divergence](err)
		if !diverged {
			return exact, err
		}
		advice = fmt.Sprintf("this build cannot fill them in, since it diverges at seq %d", d.Seq)
	}
	warn(cmd, "captures are sparse here: this is the state after seq %d, without what seqs %d to %d changed; %s", s.AsOf, s.AsOf+1, s.Through, advice)
	return s, nil
}

func playedState(ctx context.Context, game *lifecycle.Game, log *replay.Log, seq uint64) (*replay.State, error) {
	player, err := replay.NewPlayer(game, log)
	if err != nil {
		return nil, err
	}
	defer player.Close()
	return player.StateAt(ctx, seq)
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
		p := newPrinter(cmd)
		if p.json {
			fmt.Fprintf(p, `{"seq":%d,"time":%s,"exact":%t,"as_of":%d,"through":%d,`,
				s.Seq, strconv.FormatFloat(float64(s.Time)/float64(time.Second), 'f', -1, 64), s.Exact, s.AsOf, s.Through)
			return cmp.Or(cmdline.PrintRecords(p, picked, ""), p.Flush())
		}
		p.printf("%s", p.Dim(fmt.Sprintf("%s after seq %d, %s", cmdline.Count(len(picked), "component"), s.AsOf, cmdline.Clock(s.Time))))
		return cmp.Or(p.records(picked, *field, p.labeller(s.Records)), p.Flush())
	})
	return cmd
}
