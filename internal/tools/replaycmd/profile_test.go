package replaycmd

import (
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	cave "github.com/reprise/reprise/internal/testkit/replaytest"
)

func TestProfile(t *testing.T) {
	dir, seqs := adventure(t)
	hit := run(t, sound, "replay", "profile", dir, "--from", seqs[1], "--to", seqs[1], "--json").exits(0).object()
	require.EqualValues(t, 1, hit["steps"])
	require.Subset(t, hit["slowest"].([]any)[0], object{"seq": float64(seqs[1]), "subject": "app.cave.hit"})
	require.Len(t, hit["functions"], 3, "the hit, the cry, and Reprise's own work")

	path := filepath.Join(t.TempDir(), "cpu.pprof")
	out := run(t, sound, "replay", "profile", dir, "--top", 100, "--pprof", path).exits(0).out
	require.Regexp(t, `troll replaytest\.Rules\.hit +2 `, out)
	require.Contains(t, out, "go tool pprof")
	file, err := os.Open(path)
	require.NoError(t, err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	require.NoError(t, err)
	profile, err := io.ReadAll(unzipped)
	require.NoError(t, err)
	require.Contains(t, string(profile), "nanoseconds")

	require.Contains(t, run(t, sound, "replay", "profile", dir, "--runs", 101).exits(2).errs, "1 to 100 runs")
	require.Contains(t, run(t, cave.Rules{Armour: 1}.Game(), "replay", "profile", dir).exits(1).errs, "diverged")
	require.Contains(t, run(t, nil, "replay", "profile", dir).exits(2).errs, "runs the game's code")
}
