package released

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
)

// A later build may mark what the release has logged. Its report then writes those logs anew, in their own format.
func TestEveryLogVerifiesInAReportThatHasLeftSecretsOut(t *testing.T) {
	type login struct {
		Token string `reprise:"secret"`
	}
	later := orchard(build{}, nil)
	later.Types = append(later.Types, lifecycle.Define[login]("login"))
	forSamples(t, nil, func(t *testing.T, s sample) {
		var data bytes.Buffer
		source := openLog(t, unpack(t, s.name))
		contents, err := source.WriteReport(&data, replay.ReportOptions{Game: later})
		require.NoError(t, err)
		path := filepath.Join(t.TempDir(), "report.zip")
		require.NoError(t, os.WriteFile(path, data.Bytes(), 0o600))

		log := openLog(t, path)
		assert.True(t, log.Header().Redacted)
		assert.Equal(t, source.Keyframes(), log.Keyframes())
		assert.Equal(t, s.sealed, log.Info().Sealed)
		assert.Empty(t, contents.Secrets)
		requireVerifies(t, orchard(s.sameBuild(), nil), log, s.oldRule)
	})
}
