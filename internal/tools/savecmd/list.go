package savecmd

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/state"
)

// listed is a line of `save ls`.
type listed struct {
	state.Meta
	Path  string `json:"path"`
	Bytes int64  `json:"bytes"`
	Error string `json:"error,omitempty"`
}

func listCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "ls",
		Aliases:           []string{"list"},
		Short:             "List the slots of a data folder",
		Long:              "List the slots of a data folder. This reads their metadata only: `check` reads everything.",
		Example:           "  reprise save ls --dir data",
		Args:              cmdline.Takes(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              run(list),
	}
}

func list(cmd *cobra.Command, _ []string) error {
	files, err := filesOf(cmd)
	if err != nil {
		return err
	}
	var errs []error
	rows := make([]listed, 0, len(files))
	for _, file := range files {
		meta, err := file.Meta()
		if errors.Is(err, fs.ErrNotExist) { // the game has just deleted it
			continue
		}
		meta.Slot, meta.Thumbnail = file.Name(), nil
		row := listed{Meta: meta, Path: asGiven(cmd, file.Path())}
		if info, err := os.Stat(file.Path()); err == nil {
			row.Bytes = info.Size()
		}
		if err != nil {
			row.Error, errs = asGiven(cmd, err.Error()), append(errs, err)
		}
		rows = append(rows, row)
	}
	switch out := cmd.OutOrStdout(); {
	case cmdline.WantsJSON(cmd):
		err = cmdline.PrintJSON(out, rows)
	case len(rows) == 0:
		_, err = fmt.Fprintf(out, "no slots in %s\n", cmdline.Text(dirOf(cmd)))
	default:
		err = printList(out, rows)
	}
	return errors.Join(append(errs, err)...)
}

func printList(out io.Writer, rows []listed) error {
	style, table := cmdline.StyleOf(out), cmdline.Table(out)
	cmdline.Row(table, style.Bold("SLOT"), "SAVED", "PLAYED", "SCENE", "GAME", "SIZE")
	for _, row := range rows {
		name, size := cmdline.Text(row.Slot), cmdline.Size(row.Bytes)
		if row.Error != "" {
			cmdline.Row(table, style.Red(name), "unreadable", "", "", "", size)
		} else {
			cmdline.Row(table, style.Cyan(name), savedAt(row.Meta), played(row.Meta), cmdline.Text(row.Scene), gameOf(row.Meta), size)
		}
	}
	return table.Flush()
}

func savedAt(meta state.Meta) string {
	if meta.Saved.IsZero() {
		return "-"
	}
	return meta.Saved.Local().Format(time.DateTime)
}

func played(meta state.Meta) string { return meta.PlayTime.Round(time.Second).String() }

func gameOf(meta state.Meta) string {
	if meta.GameVersion == "" {
		return cmdline.Text(meta.Game)
	}
	return cmdline.Text(meta.Game + " " + meta.GameVersion)
}
