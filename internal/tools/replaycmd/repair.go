package replaycmd

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/internal/layout"
	"github.com/reprise/reprise/internal/logfile"
)

func repairCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "repair LOG",
		Short:   "Copy what is intact out of a damaged log",
		Long:    "Copy a log, up to its first damage, to a new file. The original is left as it is.",
		Example: "  reprise replay repair broken.rlog -o intact.rlog",
		Args:    cmdline.Takes(1, 1),
	}
	to := cmd.Flags().StringP("output", "o", "", "the `file` to write (default NAME-repaired.rlog, in this folder)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		from, err := newestFile(args[0])
		if err != nil {
			return settle(cmd, err)
		}
		path := cmp.Or(*to, strings.TrimSuffix(filepath.Base(from), filepath.Ext(from))+"-repaired.rlog")
		n, err := logfile.Repair(from, path)
		if errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("there is a file %s already: name another with --output", path)
		} else if err != nil {
			return settle(cmd, err)
		}
		result := map[string]any{"path": path, "first_seq": n.FirstSeq, "last_seq": n.LastSeq, "messages": n.Messages, "sealed": n.Sealed}
		return output(cmd, result, func(p *printer) error {
			p.printf("wrote %s: %s, up to seq %d", cmdline.Text(path), cmdline.Count(n.Messages, "message"), n.LastSeq)
			return nil
		})
	}
	return cmd
}

// newestFile finds the file that a LOG stands for, without opening it.
func newestFile(path string) (string, error) {
	switch isFolder, err := layout.IsFolder(path); {
	case err != nil:
		return "", err
	case layout.IsReport(path):
		return "", fmt.Errorf("%s is a report: unzip it, and repair the log in its sessions folder", path)
	case !isFolder:
		return path, nil
	}
	paths, err := logfile.Sessions(layout.LogFolder(path))
	if len(paths) == 0 {
		return "", cmp.Or(err, layout.NoLogs(path))
	}
	return paths[len(paths)-1], err
}
