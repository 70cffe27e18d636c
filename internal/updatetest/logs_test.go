package updatetest

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/gametest"
)

func TestEveryReleaseVerifiesTheLogsOfEveryEarlierOne(t *testing.T) {
	for from := range Releases {
		t.Run(fmt.Sprint(from), func(t *testing.T) {
			t.Parallel()
			old := Build{Release: from}
			g := play(t, old, gametest.NoReplay())
			g.Crash()
			g.Restart(old.Game(), gametest.NoReplay())
			g.Advance(Term)
			g.Restart(old.Game(), gametest.NoReplay())
			round(t, g, old)
			g.Quit()
			g.Crash()
			logs := t.TempDir()
			require.NoError(t, os.CopyFS(logs, os.DirFS(filepath.Join(g.Dir(), "sessions"))))
			eachUpdate(t, from, func(t *testing.T, b Build) { gametest.VerifyLogs(t, b.Game(), logs) })
		})
	}
}
