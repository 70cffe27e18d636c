package replaytest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
	"github.com/reprise/reprise/state"
)

// SecretReport records a game whose safe has the secret code 4711, and returns its data folder and a report of that.
func SecretReport(t testing.TB) (dir, report string) {
	t.Helper()
	type safe struct {
		Code int `reprise:"secret"`
	}
	dir, report = t.TempDir(), filepath.Join(t.TempDir(), "report.zip")
	Record(t, &lifecycle.Game{
		Name:  "heist",
		Types: []lifecycle.Type{lifecycle.Define[safe]("safe")},
		Setup: func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, state.IDFor("safe"), &safe{Code: 4711})
			return nil
		},
	}, dir)
	file, err := os.Create(report)
	require.NoError(t, err)
	defer file.Close()
	_, err = Open(t, dir).WriteReport(file, replay.ReportOptions{})
	require.NoError(t, err)
	return dir, report
}
