package report_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/examples/quest"
	"github.com/reprise/reprise/replay"
	"github.com/reprise/reprise/solo"
	"github.com/reprise/reprise/solo/report"
)

func TestAReportHoldsAllThatWasPlayedAndVerifies(t *testing.T) {
	node, err := solo.Open(quest.Game(), solo.Options{Dir: t.TempDir()})
	require.NoError(t, err)
	defer node.Close()
	for x := range 100 {
		require.NoError(t, quest.Walk.Call(t.Context(), node, quest.Place{X: x}))
	}
	played := node.Status().Seq
	for _, sealed := range []bool{false, true} {
		file, err := os.Create(filepath.Join(t.TempDir(), "report.zip"))
		require.NoError(t, err)
		require.NoError(t, report.Write(file, node))
		require.NoError(t, file.Close())

		log, err := replay.Open(file.Name())
		require.NoError(t, err)
		defer log.Close()
		require.GreaterOrEqual(t, log.Info().LastSeq, played)
		require.Equal(t, sealed, log.Info().Sealed)
		result, err := replay.Verify(t.Context(), quest.Game(), log, replay.VerifyOptions{})
		require.NoError(t, err)
		require.True(t, result.OK, "%v", result.Divergence)
		require.NoError(t, node.Close())
	}
}
