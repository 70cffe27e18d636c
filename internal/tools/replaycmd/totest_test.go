package replaycmd

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	cave "github.com/reprise/reprise/internal/testkit/replaytest"
)

func TestTestWritesAFileAndTheLogThatItNeeds(t *testing.T) {
	dir, seqs := adventure(t)
	folder := t.TempDir()
	file := filepath.Join(folder, "long-walk_test.go")
	args := []any{"replay", "test", dir, "--from", seqs[3], "--game", "newGame()", "-o", file}
	require.Contains(t, run(t, sound, args...).exits(0).out, "wrote TestLongWalk")
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	require.Contains(t, string(text), `gametest.StartAt(t, newGame(), "testdata/long-walk.rlog", `)
	run(t, sound, "replay", "verify", filepath.Join(folder, "testdata", "long-walk.rlog")).exits(0)

	require.Contains(t, run(t, sound, args...).exits(2).errs, "add --force")
	require.Equal(t, true, run(t, sound, append(args, "--force", "--json")...).exits(0).object()["needs_log"])
	require.Contains(t, run(t, sound, "replay", "test", dir, "-o", filepath.Join(folder, "walk.go")).exits(2).errs, "_test.go")
	require.Contains(t, run(t, sound, "replay", "test", dir, "--game", "new(").exits(2).errs, "no Go expression")
}

func TestTestEndsWithTheInputThatKilledAProcess(t *testing.T) {
	dir := t.TempDir()
	spawn(t, "", "fall", dir).exits(cave.FatalStatus)
	cave.Record(t, sound, dir) // the player starts the game again, and then makes a report
	file := filepath.Join(t.TempDir(), "fall_test.go")
	written := run(t, sound, "replay", "test", dir, "-o", file, "--json").exits(0)
	require.Contains(t, written.errs, "the test is of that session")
	require.Regexp(t, `(?s)cave\.walk.*Topic: "cave\.fall"\}\)\n\}\n$`, written.object()["source"])
}
