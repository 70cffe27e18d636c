package replaycmd

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
)

type comparison struct {
	Equal   bool                 `json:"equal"`
	Exact   bool                 `json:"exact"`
	Basis   replay.Basis         `json:"basis"`
	From    uint64               `json:"from"`
	To      uint64               `json:"to"`
	Parting *replay.Parting      `json:"parting,omitempty"`
	Records []records.Difference `json:"-"` // they are streamed
}

func diffCommand(game *lifecycle.Game) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff LOG [LOG]",
		Short: "Compare two moments of a session, or two sessions",
		Long: `Compare the state at two moments, field by field. The exit status is 1 if they differ,
or if either is not exact.

With two logs, --from is a moment of the first and --to of the second. Without
those flags it finds the first message in which the logs part, and compares the
states at their ends.`,
		Example: `  reprise replay diff data --from 4800 --to 4812
  reprise replay diff good.rlog bad.rlog`,
		Args: cmdline.Takes(1, 2),
	}
	from := cmd.Flags().String("from", "", "the first moment's `position`")
	to := cmd.Flags().String("to", "", "the second moment's `position` (default end)")
	only := cmdline.AddSelection(cmd, inLog(lastRecords))
	cmd.RunE = onLog(func(cmd *cobra.Command, first *replay.Log, args []string) (err error) {
		second, c := first, comparison{}
		if len(args) == 0 && *from == "" {
			return errors.New("give two moments, with --from and --to, or two logs")
		}
		if len(args) == 1 {
			if second, err = open(cmd, args[0]); err != nil {
				return err
			}
			defer second.Close()
		}
		moments := *from != "" || *to != ""
		if !moments {
			if c.Parting, err = replay.DiffLogs(cmd.Context(), first, second); err != nil {
				return err
			}
		}
		one, err := stateAt(cmd, game, first, cmp.Or(*from, "end"))
		if err != nil {
			return err
		}
		other, err := stateAt(cmd, game, second, cmp.Or(*to, "end"))
		if err != nil {
			return err
		}
		if c.Records, err = only.Diff(one.Records, other.Records); err != nil {
			return err
		}
		for _, s := range []*replay.State{one, other} {
			sure := certaintyOf(s, only)
			sure.warnOf(cmd, game)
			c.Basis = c.Basis.Weaker(sure.Basis)
		}
		c.Equal, c.Exact, c.From, c.To = c.Parting == nil && len(c.Records) == 0, c.Basis.Exact(), one.Seq, other.Seq
		p := newPrinter(cmd)
		switch err = cmp.Or(c.print(p, p.labeller(one.Records, other.Records)), p.Flush()); {
		case err != nil:
			return err
		case !c.Equal:
			return cmdline.ErrDiffers
		case !c.Exact && moments:
			return fmt.Errorf("%w: the states are not exact, so they may differ", cmdline.ErrFailed)
		}
		return nil
	})
	return cmd
}

func (c *comparison) print(p *printer, label labeller) error {
	switch {
	case p.json:
		return cmp.Or(cmdline.OpenJSON(p, c), cmdline.PrintDiffs(p, "records", c.Records))
	case c.Equal && !c.Exact:
		p.printf("no differences in what is known of the states")
	case c.Equal:
		p.printf("no differences")
	case c.Parting != nil && len(c.Records) == 0 && !c.Exact:
		p.printf("%s\nwhat is known of their last states is the same", c.Parting)
	case c.Parting != nil && len(c.Records) == 0:
		p.printf("%s\nthey end in the same state", c.Parting)
	case c.Parting != nil:
		p.printf("%s\nat their ends:", c.Parting)
	}
	return p.diffs(c.Records, label)
}
