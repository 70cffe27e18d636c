package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAWatchGoesOnThroughAKillAndALoadAndEndsWithTheGame(t *testing.T) {
	file := filepath.Join(t.TempDir(), "corridor.sok")
	require.NoError(t, os.WriteFile(file, []byte("########\n#   @$.#\n########\n"), 0o600))
	tb := sitDown(t, "--levels", file)
	assert.Contains(t, tb.sokoban.Succeed(t, "describe", "--dir", tb.dir), "app.sokoban.move")
	assert.Contains(t, tb.sokoban.Succeed(t, "__complete", "send", "app.sokoban.m"), "app.sokoban.move\n:")

	watch := tb.sokoban.Start(t, "watch", "app.sokoban.get", "--dir", tb.dir, "--json")
	shows := func(moves int) {
		watch.Await(fmt.Sprint(moves, " moves"), func() bool {
			lines := strings.Split(watch.Stdout(), "\n")
			return len(lines) > 1 && strings.Contains(lines[len(lines)-2], fmt.Sprintf(`"moves":%d,`, moves))
		})
	}
	shows(0)
	tb.move('l')
	tb.do("app.save.write", `{"slot":"one"}`)
	shows(1)
	tb.node.Kill()
	tb.start("--levels", file)
	tb.move('l')
	shows(2)
	tb.do("app.save.load", `{"slot":"one"}`)
	shows(1)
	tb.move('r')
	tb.node.Quit()
	result := watch.Wait()
	require.Zero(t, result.Code, result.Stderr)

	lines := strings.Split(strings.TrimSpace(result.Stdout), "\n")
	var last struct {
		Seq    uint64
		Answer json.RawMessage
	}
	require.NoError(t, json.Unmarshal([]byte(lines[len(lines)-1]), &last))
	assert.Contains(t, string(last.Answer), `"moves":2,`)
	assert.JSONEq(t, tb.sokoban.Succeed(t, "replay", "ask", tb.dir, "--at", fmt.Sprint(last.Seq), "app.sokoban.get", "--json"), string(last.Answer))
}
