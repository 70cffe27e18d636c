package replaycmd

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/replay"
)

// sessionsOf returns the folder of logs in a data folder, or else the folder itself.
func sessionsOf(dir string) string {
	if replay.IsDataFolder(dir) {
		return filepath.Join(dir, "sessions")
	}
	return dir
}

func repairCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "repair LOG",
		Short:   "Copy what is intact out of a damaged log",
		Long:    "Copy a log, up to its first damage, to a new file. The original is left as it is.",
		Example: "  reprise replay repair broken.rlog -o intact.rlog",
		Args:    takes(1, 1),
	}
	to := cmd.Flags().StringP("output", "o", "", "the `file` to write (default NAME-repaired.rlog, in this folder)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		from, err := newestFile(args[0])
		if err != nil {
			return err
		}
		path := cmp.Or(*to, strings.TrimSuffix(filepath.Base(from), filepath.Ext(from))+"-repaired.rlog")
		n, err := eventlog.Repair(from, path)
		if errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("there is a file %s already: name another with --output", path)
		} else if err != nil {
			return settle(cmd, err)
		}
		result := map[string]any{"path": path, "first_seq": n.FirstSeq, "last_seq": n.LastSeq, "messages": n.Messages, "sealed": n.Sealed}
		return output(cmd, result, func(p *printer) error {
			p.printf("wrote %s: %s, up to seq %d", cmdline.Text(path), count(n.Messages, "message"), n.LastSeq)
			return nil
		})
	}
	return cmd
}

// newestFile finds the file that a LOG stands for, without opening it.
func newestFile(path string) (string, error) {
	stat, err := os.Stat(path)
	switch {
	case err != nil:
		return "", err
	case !stat.IsDir() && strings.EqualFold(filepath.Ext(path), replay.ReportExt):
		return "", fmt.Errorf("%s is a report: unzip it, and repair the log in its sessions folder", path)
	case !stat.IsDir():
		return path, nil
	}
	paths, err := eventlog.Sessions(sessionsOf(path))
	if len(paths) == 0 {
		return "", cmp.Or(err, fmt.Errorf("%s holds no logs", path))
	}
	return paths[len(paths)-1], err
}

func pruneCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "prune FOLDER",
		Short: "Delete a data folder's old logs",
		Long: `Delete the oldest logs of a data folder, as far as they are past any limit given.
It is safe beside a running game. It never deletes the log that recovery needs,
or one that you have renamed.`,
		Example: `  reprise replay prune data --keep 20
  reprise replay prune data --older-than 720h --max-mib 500`,
		Args: takes(1, 1),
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
		removed, failure := eventlog.Prune(sessionsOf(args[0]), keep)
		err := output(cmd, map[string]any{"removed": append([]string{}, removed...)}, func(p *printer) error {
			for _, path := range removed {
				p.printf("%s", p.Dim(cmdline.Text(path)))
			}
			p.printf("deleted %s", count(len(removed), "log"))
			return nil
		})
		return settle(cmd, cmp.Or(failure, err))
	}
	return cmd
}
