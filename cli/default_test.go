package cli_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/testkit/processtest"
)

// newPlayer returns a counter whose default command is run, for a user who has played
// nothing and has no desktop. The folder is the one that a double-click would use.
func newPlayer(t *testing.T) (c counter, folder string) {
	c = newCounter(t)
	games := filepath.Join(t.TempDir(), "my games")
	c.Env = []string{"REPRISE_GAMES=" + games, "COUNTER_DEFAULT=run", "PATH=" + t.TempDir()}
	return c, filepath.Join(games, "counter")
}

// doubleClick starts the game with no command, and has it count once.
func (c counter) doubleClick(folder string, flags ...string) *processtest.Process {
	game := c.Start(c.t, flags...)
	game.AwaitNode(folder)
	c.send("app.counter.add", "--dir", folder)
	return game
}

func TestAStartWithNoCommandUsesTheUsersFolder(t *testing.T) {
	c, folder := newPlayer(t)
	assert.Equal(t, folder+"\n", c.Succeed(t, "dir"))
	var printed struct{ Dir string }
	c.decode(&printed, "dir")
	assert.Equal(t, folder, printed.Dir)
	assert.Contains(t, c.Succeed(t, "--help"), `With no command it runs "run"`)
	assert.Contains(t, c.Succeed(t, "--version"), "2.5.0")
	assert.NoDirExists(t, folder)
	for _, wrong := range []string{"walk", "--fast", "--new --load one"} {
		assert.Equal(t, 2, c.Run(t, strings.Fields(wrong)...).Code, wrong)
	}
	assert.NoDirExists(t, filepath.Join(folder, "sessions")) // the folder may have the error's text

	c.doubleClick(folder).Quit()
	assert.NoDirExists(t, c.path())

	c.start().Quit() // run keeps ./data, and that does not draw a double-click to it
	game := c.doubleClick(folder)
	assert.Equal(t, "2", c.send("app.counter.get", "--dir", folder))
	game.Quit()

	game = c.doubleClick(folder, "--new", "--seed", "7")
	assert.Equal(t, "1", c.send("app.counter.get", "--dir", folder))
	game.Quit()

	other := t.TempDir()
	c.doubleClick(other, "--dir", other).Quit()
}

func TestWithoutADefaultNoArgumentsPrintHelp(t *testing.T) {
	c := newCounter(t)
	assert.Contains(t, c.Succeed(t), "Available Commands")
	assert.NoDirExists(t, c.path())
}

func TestADefaultStartThatCannotBeginSaysWhy(t *testing.T) {
	c, _ := newPlayer(t)
	for setting, want := range map[string]string{
		"COUNTER_DEFAULT=dance": `cli.Default names "dance", which is not a command`,
		"REPRISE_GAMES=games":   "set it to a full path, or name a folder with --dir",
	} {
		wrong := c
		wrong.Env = slices.Concat(c.Env, []string{setting})
		result := wrong.Run(t)
		assert.Equal(t, 2, result.Code)
		assert.Contains(t, result.Stderr, want)
	}
	made, err := os.ReadDir(c.Dir)
	require.NoError(t, err)
	assert.Empty(t, made)
}
