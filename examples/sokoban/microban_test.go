package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/testkit/processtest"
	"github.com/reprise/reprise/state"
)

// solution is a published one: its moves, with pushes in upper case, its counts,
// and the board at the start and after each push.
type solution struct {
	path          string
	moves, pushes int
	boards        [][]string
}

func readSolution(t *testing.T, file string) (s solution) {
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	_, err = fmt.Sscanf(string(text), "%s\nMoves: %d\nPushes: %d", &s.path, &s.moves, &s.pushes)
	require.NoError(t, err, file)
	for paragraph := range strings.SplitSeq(string(text), "\n\n") {
		if strings.Contains(paragraph, "#") {
			s.boards = append(s.boards, strings.Split(strings.Trim(paragraph, "\n"), "\n"))
		}
	}
	return s
}

// follow plays a solution, and returns the board at the start and after each
// push. It sends all before it reads: one connection keeps the order.
func (tb *table) follow(s solution) (boards [][]string) {
	answers, err := tb.conn.SubscribeSync(tb.conn.NewInbox())
	require.NoError(tb.t, err)
	look := func() { require.NoError(tb.t, tb.conn.PublishRequest("app.sokoban.get", answers.Subject, nil)) }
	look()
	for _, letter := range s.path {
		require.NoError(tb.t, tb.conn.Publish("app.sokoban.move", fmt.Appendf(nil, `{"dir":"%c"}`, unicode.ToLower(letter))))
		if unicode.IsUpper(letter) {
			look()
		}
	}
	for range s.pushes + 1 {
		reply, err := answers.NextMsg(processtest.Patience)
		require.NoError(tb.t, err)
		var a answer
		require.NoError(tb.t, json.Unmarshal(reply.Data, &a))
		boards = append(boards, a.Board)
	}
	return boards
}

func TestMicrobanPlaysOverNATSInOneSession(t *testing.T) {
	corpus := os.Getenv("REPRISE_CORPUS")
	if corpus == "" {
		t.Skip("REPRISE_CORPUS is not set")
	}
	levels := filepath.Join(t.TempDir(), "levels")
	require.NoError(t, os.CopyFS(levels, os.DirFS(filepath.Join(corpus, "microban", "levels"))))
	files, err := filepath.Glob(filepath.Join(corpus, "microban", "solutions", "*.txt"))
	require.NoError(t, err)
	require.Len(t, files, 152)

	tb := sitDown(t, "--levels", levels)
	assert.Equal(t, "1", tb.get().Level)
	boards, total := 0, 0
	for _, file := range files {
		name, s := strings.TrimSuffix(filepath.Base(file), ".txt"), readSolution(t, file)
		tb.do("app.scene.load", fmt.Sprintf(`{"scene":%q}`, name))
		seen := tb.follow(s)
		boards, total = boards+len(seen), total+s.moves
		require.Equal(t, s.boards, seen, "level %s", name)
		require.Equal(t, answer{name, s.boards[s.pushes], s.moves, s.pushes, true, total}, tb.get())
	}
	assert.Equal(t, 4974, boards)

	require.NoError(t, os.RemoveAll(levels))
	tb.quitAndVerify()
	solved := tb.sokoban.Succeed(t, "replay", "cat", tb.dir, "--subject", "app.sokoban.solved", "--json")
	assert.Equal(t, 152, strings.Count(solved, "\n"))
	changes := processtest.Build(t, "cmd/reprise").Succeed(t, "replay", "blame", tb.dir, "--id", state.IDFor("totals").String(), "--field", "Moves", "--json")
	assert.Equal(t, 0, strings.Count(changes, `"exact":false`), "the state after every move is in the log")
	assert.GreaterOrEqual(t, strings.Count(changes, `"exact":true`), total)
	t.Logf("%d moves\n%s", total, tb.sokoban.Succeed(t, "replay", "info", tb.dir))
}
