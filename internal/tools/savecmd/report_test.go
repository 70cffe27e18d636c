package savecmd_test

import (
	"bytes"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cave "github.com/reprise/reprise/internal/testkit/replaytest"
	"github.com/reprise/reprise/internal/tools/savecmd"
	"github.com/reprise/reprise/replay"
)

func TestAReportsSlotsCanBeReadAndNotChanged(t *testing.T) {
	t.Chdir(t.TempDir())
	cave.Record(t, cave.Rules{}.Game(), "player", cave.By(cave.Hit, 7))
	file, err := os.Create("bug.zip")
	require.NoError(t, err)
	_, err = cave.Open(t, "player").WriteReport(file, replay.ReportOptions{})
	require.NoError(t, err)
	require.NoError(t, file.Close())

	for want, args := range map[string][]string{
		"auto": {"ls"}, "993": {"show", "auto"}, "no differences": {"diff", "auto", "player/saves/auto.db"},
	} {
		out, status := execute(savecmd.Command(), append([]string{"save", "--dir", "bug.zip"}, args...)...)
		assert.Zero(t, status, out)
		assert.Contains(t, out, want)
	}
	out, status := execute(savecmd.Command(), "save", "rm", "auto", "--dir", "bug.zip")
	assert.Equal(t, 2, status)
	assert.Contains(t, out, "unzip it")
}

func TestOutputNamesTheReportAndNotACopyOfItsSlots(t *testing.T) {
	t.Chdir(t.TempDir())
	cave.Record(t, cave.Rules{}.Game(), "player", cave.By(cave.Hit, 7))
	slot, err := os.ReadFile("player/saves/auto.db")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile("player/saves/auto.db", bytes.ReplaceAll(slot, []byte("\x66Health"), []byte("\x66Wealth")), 0o600))
	var report bytes.Buffer
	_, err = cave.Open(t, "player").WriteReport(&report, replay.ReportOptions{})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile("bug.zip", report.Bytes(), 0o600))

	for line, status := range map[string]int{"ls --json": 0, "check --json": 3, "show auto": 3, "show nope": 2} {
		out := save(t, status, line+" --dir bug.zip")
		assert.Contains(t, out, "bug.zip:saves", line)
		assert.NotContains(t, out, "reprise-report-", line)
	}
	assert.Contains(t, save(t, 3, "check --dir bug.zip"), "unzip the report")
}
