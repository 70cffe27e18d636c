package savecmd_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cave "github.com/reprise/reprise/internal/replaycmd/replaytest"
	"github.com/reprise/reprise/internal/savecmd"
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
