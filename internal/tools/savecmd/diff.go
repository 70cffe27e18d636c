package savecmd

import (
	"bufio"
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/state"
)

func diffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff SLOT SLOT",
		Short: "Compare the game state of two slots",
		Long:  "Compare the game state of two slots, field by field. Metadata is ignored.\nThe exit status is 1 if they differ.",
		Example: `  reprise save diff auto-1 auto --dir data
  reprise save diff auto from-a-player.db --dir data --type player`,
		Args:              cmdline.Takes(2, 2),
		ValidArgsFunction: completeSlots(2),
	}
	only := cmdline.AddSelection(cmd, recordsOf)
	all := addAll(cmd)
	cmd.RunE = run(func(cmd *cobra.Command, args []string) error {
		var slots [2]*state.Slot
		for i, arg := range args {
			var err error
			if slots[i], err = source(cmd, arg).Read(); err != nil {
				return err
			}
		}
		diffs, err := only.Diff(slots[0].Records, slots[1].Records)
		if err != nil {
			return err
		}
		switch out := cmd.OutOrStdout(); {
		case cmdline.WantsJSON(cmd):
			fmt.Fprintf(out, `{"equal":%t,`, len(diffs) == 0)
			err = cmdline.PrintDiffs(out, "records", diffs)
		case len(diffs) == 0:
			_, err = fmt.Fprintln(out, "no differences")
		default:
			err = printDiffs(out, diffs, cmdline.Abbreviator(slots[0].Records, slots[1].Records), *all)
		}
		if len(diffs) > 0 {
			return cmp.Or(err, cmdline.ErrDiffers)
		}
		return err
	})
	return cmd
}

func printDiffs(w io.Writer, diffs []records.Difference, short func(state.SaveID) string, all bool) error {
	out := bufio.NewWriter(w)
	style, table := cmdline.StyleOf(w), cmdline.Table(out)
	rows, kinds := 0, map[string]int{}
	for _, d := range diffs {
		kinds[d.Kind]++
		for c := range d.Changes() {
			if rows++; !all && rows > maxRows {
				continue
			}
			sign, field, values := style.Yellow("~"), cmdline.Value([]byte(c.Field), all), style.Change(c, all)
			switch d.Kind {
			case codec.Added:
				sign, field, values = style.Green("+"), "", style.Green(cmdline.State(c.To, all))
			case codec.Removed:
				sign, field, values = style.Red("-"), "", style.Red(cmdline.State(c.From, all))
			}
			cmdline.Row(table, sign+" "+short(d.ID), style.Cyan(cmdline.Text(d.Type)), cmdline.Scene(d.Scene), field, values)
		}
	}
	if err := table.Flush(); err != nil {
		return err
	}
	if !all {
		printMore(out, rows-maxRows, "change")
	}
	fmt.Fprintf(out, "%s changed, %d added, %d removed\n", cmdline.Count(kinds[codec.Changed], "record"), kinds[codec.Added], kinds[codec.Removed])
	return out.Flush()
}
