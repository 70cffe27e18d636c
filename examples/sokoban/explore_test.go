package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/testkit/processtest"
)

func TestTheExplorerSolvesALevel(t *testing.T) {
	sokoban, dir := processtest.Build(t, "examples/sokoban"), t.TempDir()
	level := filepath.Join(dir, "corner.sok")
	require.NoError(t, os.WriteFile(level, []byte("#######\n#.    #\n#  $  #\n#  $ .#\n#@    #\n#######\n"), 0o600))
	var result struct{ Found []struct{ Log string } }
	out := sokoban.Succeed(t, "explore", "--dir", dir, "--levels", level, "--until", "app.sokoban.solved", "--tries", "1000000", "--json")
	require.NoError(t, json.Unmarshal([]byte(out), &result))
	require.Len(t, result.Found, 1)

	// Neither tool needs the level's file.
	short := filepath.Join(dir, "short.rlog")
	sokoban.Succeed(t, "replay", "shrink", result.Found[0].Log, "-o", short, "--until", "app.sokoban.solved")
	for _, log := range []string{result.Found[0].Log, short} {
		sokoban.Succeed(t, "replay", "verify", log)
		assert.Regexp(t, `"solved": ?true`, sokoban.Succeed(t, "replay", "ask", log, "app.sokoban.get", "--json"))
	}
}
