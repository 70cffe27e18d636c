package replaycmd

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/logfile"
	cave "github.com/reprise/reprise/internal/testkit/replaytest"
)

func TestALogWithADamagedHeaderIsRepairedAndReported(t *testing.T) {
	dir, _ := adventure(t)
	cave.Record(t, sound, dir)
	path, data := cave.Open(t, dir).Path(), readLog(t, dir)
	last := cave.Open(t, dir).Info().LastSeq
	data[60] ^= 1
	require.NoError(t, os.WriteFile(path, data, 0o600))
	assert.Contains(t, run(t, nil, "replay", "info", dir).exits(3).errs, "replay repair")

	repaired := filepath.Join(t.TempDir(), "intact.rlog")
	has(t, run(t, nil, "replay", "repair", dir, "-o", repaired, "--json").exits(0).object(), object{"last_seq": last})
	run(t, sound, "replay", "verify", repaired).exits(0)

	// Only the game's own program can tell that the log has no secrets.
	plain := run(t, nil, "report", dir, "-o", filepath.Join(t.TempDir(), "bug.zip"), "--json").exits(0)
	assert.Len(t, plain.object()["sessions"], 1)
	assert.Contains(t, fmt.Sprint(plain.object()["left_out"]), "GAME report")

	report := run(t, sound, "report", dir, "-o", filepath.Join(t.TempDir(), "bug.zip"), "--json").exits(0)
	assert.Len(t, report.object()["sessions"], 2)
	assert.NotEmpty(t, report.object()["slots"])
	assert.Contains(t, report.errs, "as it is")
}

func TestAReportHasTheLogsThatAreKept(t *testing.T) {
	dir, _ := adventure(t)
	aside := filepath.Join(dir, "sessions", "00000000-20000101T000000Z-000000.rlog")
	require.NoError(t, os.WriteFile(aside, []byte("no log"), 0o600))
	sessions := func(name string) any {
		return run(t, sound, "report", dir, "-o", filepath.Join(t.TempDir(), name), "--json").exits(0).object()["sessions"]
	}
	assert.Len(t, sessions("without.zip"), 1)
	require.NoError(t, logfile.Keep(aside))
	assert.Len(t, sessions("with.zip"), 2)
}

func TestEverySessionOfAReportCanBeVerified(t *testing.T) {
	dir, _ := adventure(t)
	cave.Record(t, sound, dir)
	report := filepath.Join(t.TempDir(), "bug.zip")
	require.Zero(t, run(t, sound, "report", dir, "-o", report).status)
	assert.Contains(t, run(t, sound, "replay", "verify", report, "--all").out, "2 of 2 logs passed")
}
