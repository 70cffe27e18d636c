package savecmd

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/internal/layout"
	"github.com/reprise/reprise/internal/tools/lookup"
	"github.com/reprise/reprise/replay"
)

// readOnly names the commands that may take a report for their --dir.
var readOnly = []string{"ls", "show", "diff", "check", "export"}

type reportKey struct{}

// withReport calls work. If --dir is a report, [storeOf] meanwhile returns a
// temporary copy of its slots.
func withReport(cmd *cobra.Command, work func() error) error {
	if !layout.IsReport(dirOf(cmd)) {
		return work()
	}
	if !slices.Contains(readOnly, cmd.Name()) {
		return fmt.Errorf("%s is a report, which cannot be changed: unzip it, and give that folder", dirOf(cmd))
	}
	log, err := replay.Open(dirOf(cmd))
	if err != nil {
		return err
	}
	defer log.Close()
	copied, release, err := lookup.Kept(log).Saves()
	if err != nil {
		return err
	}
	defer release()
	defer cmd.SetContext(cmd.Context())
	cmd.SetContext(context.WithValue(cmd.Context(), reportKey{}, copied))
	if err = work(); err != nil {
		return rewordedError{asGiven(cmd, err.Error()), err}
	}
	return nil
}

type rewordedError struct {
	text  string
	cause error
}

func (e rewordedError) Error() string { return e.text }
func (e rewordedError) Unwrap() error { return e.cause }

// asGiven makes a path or an error name the report, and not the copy of its
// slots, which is gone by the time that anybody reads it.
func asGiven(cmd *cobra.Command, text string) string {
	copied := reportCopy(cmd)
	if copied == "" {
		return text
	}
	lines := strings.Split(strings.ReplaceAll(text, filepath.Join(copied, layout.SavesDir), dirOf(cmd)+":"+layout.SavesDir), "\n")
	for i, line := range lines {
		if strings.Contains(line, copied) { // advice on mending the copy
			lines[i] = "to learn how to rebuild it, unzip the report and check the slot in that folder"
		}
	}
	return strings.Join(lines, "\n")
}

// reportCopy returns the folder that holds the copy, or "" outside [withReport].
func reportCopy(cmd *cobra.Command) string {
	if cmd.Context() == nil {
		return ""
	}
	copied, _ := cmd.Context().Value(reportKey{}).(string)
	return copied
}
