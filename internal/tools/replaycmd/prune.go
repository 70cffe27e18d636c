package replaycmd

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/internal/layout"
	"github.com/reprise/reprise/internal/logfile"
)

func pruneCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "prune FOLDER",
		Short: "Delete a data folder's old logs",
		Long: `Delete the oldest logs of a data folder, as far as they are past any limit given.
It is safe beside a running game. It never deletes the log that recovery needs,
or one that you have renamed.`,
		Example: `  reprise replay prune data --keep 20
  reprise replay prune data --older-than 720h --max-mib 500`,
		Args: cmdline.Takes(1, 1),
	}
	var keep eventlog.Retention
	cmd.Flags().IntVar(&keep.Sessions, "keep", 0, "keep the newest `n` logs")
	cmd.Flags().DurationVar(&keep.Age, "older-than", 0, "delete logs last written longer ago than this, such as 720h")
	mebibytes := cmd.Flags().Uint32("max-mib", 0, "keep the logs within `n` MiB together")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if keep.Bytes = int64(*mebibytes) << 20; keep == (eventlog.Retention{}) || keep.Sessions < 0 || keep.Age < 0 {
			return errors.New("say what to keep, with --keep, --older-than or --max-mib above zero")
		}
		if stat, err := os.Stat(args[0]); err != nil || !stat.IsDir() {
			return fmt.Errorf("there is no folder %s", args[0])
		}
		removed, failure := logfile.Prune(layout.LogFolder(args[0]), keep)
		err := output(cmd, map[string]any{"removed": append([]string{}, removed...)}, func(p *printer) error {
			for _, path := range removed {
				p.printf("%s", p.Dim(cmdline.Text(path)))
			}
			p.printf("deleted %s", cmdline.Count(len(removed), "log"))
			return nil
		})
		return settle(cmd, cmp.Or(failure, err))
	}
	return cmd
}
