package savecmd

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/state"
)

func showCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show SLOT",
		Short: "Show the records of a slot",
		Long:  "Show the records of a slot, one to a line. A single match is shown field by field.",
		Example: `  reprise save show auto --dir data
  reprise save show auto --dir data --scene cellar --type box
  reprise save show from-a-player.db --id 6f1c
  reprise save show auto --dir data --type land --field '.Tiles[70000]'`,
		Args:              cmdline.Takes(1, 1),
		ValidArgsFunction: completeSlots(1),
	}
	only := cmdline.AddSelection(cmd, recordsOf)
	field, all := cmdline.AddField(cmd), addAll(cmd)
	cmd.RunE = run(func(cmd *cobra.Command, args []string) error {
		slot, err := source(cmd, args[0]).Read()
		if err != nil {
			return err
		}
		picked, err := field.Narrow(only.Pick(slot.Records))
		if err != nil {
			return err
		}
		if cmdline.WantsJSON(cmd) {
			return writeDocument(cmd.OutOrStdout(), slot.Meta.Slot, nil, picked, "")
		}
		style, out := cmdline.StyleOf(cmd.OutOrStdout()), bufio.NewWriter(cmd.OutOrStdout())
		printHeading(out, style, slot, len(picked))
		if len(picked) == 1 {
			err = printFields(out, style, picked[0], *field, *all)
		} else if len(picked) > 1 {
			err = printRecords(out, style, picked, cmdline.Abbreviator(slot.Records), *all)
		}
		return cmp.Or(err, out.Flush())
	})
	return cmd
}

func printHeading(out io.Writer, style cmdline.Style, slot *state.Slot, picked int) {
	meta, count := slot.Meta, cmdline.Count(len(slot.Records), "record")
	if picked < len(slot.Records) {
		count = fmt.Sprintf("%d of %s", picked, count)
	}
	fmt.Fprintf(out, "%s: %s\n", style.Bold(cmdline.Text(meta.Slot)), count)
	if meta.Game != "" {
		about := fmt.Sprintf("%s, saved %s after %s of play", gameOf(meta), savedAt(meta), played(meta))
		if meta.Session != "" {
			about += fmt.Sprintf(", at seq %d of session %s", meta.Seq, cmdline.Text(meta.Session))
		}
		fmt.Fprintln(out, style.Dim(about))
	}
}

func printRecords(out io.Writer, style cmdline.Style, records []*state.Record, short func(state.SaveID) string, all bool) error {
	slices.SortStableFunc(records, func(a, b *state.Record) int {
		return cmp.Or(strings.Compare(a.Scene, b.Scene), cmp.Compare(a.Order, b.Order))
	})
	shown := records
	if !all {
		shown = records[:min(len(records), maxRows)]
	}
	table := cmdline.Table(out)
	cmdline.Row(table, style.Bold("ID"), style.Bold("TYPE"), "VERSION", "SCENE", "STATE")
	for _, r := range shown {
		value, err := cmdline.StateOf(r)
		if err != nil {
			return err
		}
		cmdline.Row(table, style.Yellow(short(r.ID)), style.Cyan(cmdline.Text(r.Type)), strconv.Itoa(r.Version), cmdline.Scene(r.Scene), cmdline.State(value, all))
	}
	err := table.Flush()
	printMore(out, len(records)-len(shown), "record")
	return err
}

// printFields shows one record, a member to a line, with the paths that `set` takes.
func printFields(out io.Writer, style cmdline.Style, r *state.Record, field cmdline.Field, all bool) error {
	value, err := cmdline.StateOf(r)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "%s  %s version %d  %s", style.Yellow(r.ID.String()), style.Cyan(cmdline.Text(r.Type)), r.Version, cmdline.Scene(r.Scene))
	if r.Process != "" {
		fmt.Fprintf(out, "  of process %s", cmdline.Text(r.Process))
	}
	fmt.Fprintln(out)
	left, err := field.PrintMembers(out, value, maxRows, all)
	if left > 0 {
		fmt.Fprintf(out, "  … and %d more: name one with --field, or add --all\n", left)
	}
	return err
}

func badState(r *state.Record, err error) error {
	return fmt.Errorf("%w: record %s (%s): %w", state.ErrDamaged, r.ID, r.Type, err)
}
