package savecmd

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/replay"
	"github.com/reprise/reprise/savestore"
)

// readOnly names the commands that may take a report for their --dir.
var readOnly = []string{"ls", "show", "diff", "check", "export"}

type reportKey struct{}

// withReport calls work. If --dir is a report, [storeOf] meanwhile returns a
// temporary copy of its slots.
func withReport(cmd *cobra.Command, work func() error) error {
	if !isFile(dirOf(cmd)) || !replay.IsReport(dirOf(cmd)) {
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
	store, release, err := log.Saves()
	if err != nil {
		return err
	}
	defer release()
	defer cmd.SetContext(cmd.Context())
	cmd.SetContext(context.WithValue(cmd.Context(), reportKey{}, store))
	return work()
}

// reportStore returns nil outside [withReport].
func reportStore(cmd *cobra.Command) *savestore.Store {
	if cmd.Context() == nil {
		return nil
	}
	store, _ := cmd.Context().Value(reportKey{}).(*savestore.Store)
	return store
}
