package replaycmd

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/internal/durable"
	"github.com/reprise/reprise/internal/layout"
	"github.com/reprise/reprise/internal/report"
	"github.com/reprise/reprise/internal/shelf"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

func reportCommand(game *lifecycle.Game) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report [LOG]",
		Short: "Bundle a session, its parents and the slots into one file",
		Long: `Bundle a session, its parents and the slots into one file, which the replay tools
and the viewer open as it is. The game may be running.

A report holds all that was sent to the game, except for the values of fields that
are tagged reprise:"secret". It holds no credential of the node. Unzipped, it is a data folder.`,
		Example: `  reprise report data
  reprise report data --sessions 1 --no-slots -o bug.zip`,
		Args: cmdline.Takes(0, 1),
	}
	o := report.Options{Game: game}
	dir := cmd.Flags().String("dir", "data", "the data `folder`, if no LOG is given")
	to := cmd.Flags().StringP("output", "o", "", "the `file` to write (default report-SESSION"+layout.ReportExt+")")
	cmd.Flags().IntVar(&o.Sessions, "sessions", 0, "include only the newest `n` sessions")
	cmd.Flags().BoolVar(&o.NoSlots, "no-slots", false, "leave the saved games out")
	write := func(cmd *cobra.Command, session string, pack func(io.Writer) (*report.Contents, error)) error {
		result := struct {
			Path  string `json:"path"`
			Bytes int64  `json:"bytes"`
			*report.Contents
		}{Path: cmp.Or(*to, "report-"+session+layout.ReportExt)}
		file, err := durable.OpenFile(result.Path, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
		if errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("there is a file %s already: name another with --output", result.Path)
		} else if err != nil {
			return err
		}
		result.Contents, err = pack(file)
		if stat, failure := file.Stat(); failure == nil {
			result.Bytes = stat.Size()
		}
		if err := cmp.Or(err, file.Close()); err != nil {
			_ = durable.Remove(result.Path) // the first error is the one to tell
			return err
		}
		return output(cmd, result, func(p *printer) error {
			p.printf("wrote %s: %s and %s, %s", cmdline.Text(result.Path), cmdline.Count(len(result.Sessions), "session"), cmdline.Count(len(result.Slots), "slot"), cmdline.Size(result.Bytes))
			for _, line := range leftOutLines(result.LeftOut) {
				p.printf("%s", cmdline.Text(line))
			}
			return nil
		})
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if cmd.Flags().Changed("sessions") && o.Sessions < 1 {
			return errors.New("--sessions takes a number from 1 up")
		}
		from, session, err := shelf.Find(append(args, *dir)[0])
		if err != nil {
			return settle(cmd, err)
		}
		if log, err := from.Open(session); errors.Is(err, state.ErrDamaged) {
			warn(cmd, "%s is damaged, and goes into the report as it is, unless the game may have secrets", from.Path(session))
		} else if err == nil {
			log.File.Close()
		}
		return settle(cmd, write(cmd, session, func(w io.Writer) (*report.Contents, error) { return report.Write(w, from, session, o) }))
	}
	return cmd
}

// leftOutLines says what a report lacks. out may be nil.
func leftOutLines(out *shelf.LeftOut) (lines []string) {
	if out == nil {
		return nil
	}
	for _, place := range out.Marked {
		lines = append(lines, "left out as secret: "+place)
	}
	for _, place := range out.Copies {
		lines = append(lines, "left out as a copy of a secret: "+place)
	}
	for _, file := range out.Unread {
		lines = append(lines, "left out, since it cannot be searched for secrets: "+file)
	}
	return lines
}
