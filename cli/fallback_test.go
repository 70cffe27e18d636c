package cli_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/testkit/processtest"
)

func TestToolsThatOnlyReadFallBackAndSaySo(t *testing.T) {
	c, folder := newPlayer(t)
	game := c.doubleClick(folder)
	c.send("app.save.write", `{"slot":"one"}`, "--dir", folder)
	said := "There is no ./data, so this reads " + folder + "\n"
	for _, line := range []string{
		"url", "status", "report", "save ls", "save show one", "save check", "save export one", "save diff one one",
		"replay info", "replay cat", "replay verify", "replay state", "replay why 3", "replay blame --id counter",
		"replay diff --from end", "replay ask app.counter.get", "replay ask app.counter.get {}",
	} {
		result := c.Run(t, append(strings.Fields(line), "--json")...)
		require.Zero(t, result.Code, "%s: %s", line, result.Stderr)
		assert.Equal(t, 1, strings.Count(result.Stderr, said), "%s: %s", line, result.Stderr)
		for decoder := json.NewDecoder(strings.NewReader(result.Stdout)); decoder.More(); {
			require.NoError(t, decoder.Decode(new(any)), line)
		}
	}
	c.Start(t, "view").AwaitOutput("to view " + folder)
	assert.Contains(t, c.Succeed(t, "__complete", "save", "show", ""), "one\n")

	for _, args := range [][]string{
		{"save", "show", filepath.Join(folder, "saves", "one.db")}, {"save", "ls", "--dir", folder},
		{"replay", "info", folder}, {"status", "--url", game.URL}, {"report", "--dir", folder, "-o", "bug.zip"},
	} {
		result := c.Run(t, args...)
		assert.Zero(t, result.Code, result.Stderr)
		assert.NotContains(t, result.Stderr, "./data", args)
	}

	require.NoError(t, os.Mkdir(c.path(), 0o700))
	assert.Equal(t, processtest.Result{Stdout: "[]\n"}, c.Run(t, "save", "ls", "--json"))
}

func TestToolsThatWriteOrAreGivenAFolderNeverGuess(t *testing.T) {
	c, folder := newPlayer(t)
	game := c.doubleClick(folder)
	c.send("app.save.write", `{"slot":"one"}`, "--dir", folder)
	for _, line := range []string{
		"send app.counter.add", "join echo --patience 1ms", "save rm one", "save cp one two", "save migrate one",
		"save set one --id counter --field .N --value 9", "replay verify data",
	} {
		result := c.Run(t, strings.Fields(line)...)
		assert.Equal(t, 2, result.Code, line)
		assert.Contains(t, result.Stderr, "name its folder:\n  "+folder+"\n", line)
	}
	for _, line := range []string{"save ls --dir data", "replay prune --keep 1", "replay repair", "replay fork --slot two"} {
		assert.Equal(t, 2, c.Run(t, strings.Fields(line)...).Code, line)
	}
	assert.Equal(t, "1", c.send("app.counter.get", "--url", game.URL))

	c.Succeed(t, "replay", "fork", folder, "--slot", "two")
	assert.FileExists(t, c.path("saves", "two.db"))
	slots, err := filepath.Glob(filepath.Join(folder, "saves", "*.db*"))
	require.NoError(t, err)
	assert.Equal(t, []string{filepath.Join(folder, "saves", "one.db")}, slots)
}

func TestTheToolboxFindsTheGamesThatWerePlayed(t *testing.T) {
	c, folder := newPlayer(t)
	toolbox := processtest.Build(t, "cmd/reprise")
	toolbox.Dir, toolbox.Env = c.Dir, c.Env
	assert.Contains(t, toolbox.Run(t, "dir").Stderr, "no game has a folder")
	assert.Equal(t, folder+"\n", toolbox.Succeed(t, "dir", "counter"))
	assert.NotContains(t, toolbox.Run(t, "save", "ls").Stderr, folder)

	c.doubleClick(folder).Quit()
	assert.Contains(t, toolbox.Succeed(t, "save", "ls"), "auto")

	second := strings.TrimSpace(toolbox.Succeed(t, "dir", "../Second Game"))
	assert.Equal(t, filepath.Dir(folder), filepath.Dir(second))
	require.NoError(t, os.MkdirAll(filepath.Join(second, "saves"), 0o700))
	assert.Equal(t, folder+"\n"+second+"\n", toolbox.Succeed(t, "dir"))
	result := toolbox.Run(t, "save", "ls")
	assert.Equal(t, 2, result.Code)
	assert.Contains(t, result.Stderr, "  "+folder+"\n  "+second+"\n")
	assert.Contains(t, c.Succeed(t, "save", "ls"), "auto", "a game knows which is its own")
}
