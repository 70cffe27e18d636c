package main

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/testkit/processtest"
	"github.com/reprise/reprise/internal/testkit/windowstest"
)

// In these tests the game is a process of its own, and the test plays the scanner or sync client.

// corridor starts a game in which the player can always walk left and back.
func corridor(t *testing.T) *table {
	file := filepath.Join(t.TempDir(), "corridor.sok")
	require.NoError(t, os.WriteFile(file, []byte("######\n# @$.#\n######\n"), 0o600))
	return sitDown(t, "--levels", file)
}

func (tb *table) walk() { tb.move('l'); tb.move('r') }

func (tb *table) hold(file string, sharing windowstest.Sharing) (release func()) {
	return windowstest.Hold(tb.t, filepath.Join(tb.dir, file), sharing)
}

// .ci/wine goes on to check the folder that this test leaves in REPRISE_RECORDING with the Linux build.
func TestASessionIsSavedWhileItsFilesAreHeld(t *testing.T) {
	tb := corridor(t)
	assert.Empty(t, windowstest.Strangers(t, filepath.Join(tb.dir, "node.json")))
	tb.walk()
	tb.do("app.save.write", `{"slot":"auto"}`)
	tb.do("app.save.write", `{"slot":"held"}`)
	logs, err := filepath.Glob(filepath.Join(tb.dir, "sessions", "*"))
	require.NoError(t, err)
	for _, file := range []string{"saves/auto.db", "saves/held.db", "node.json", "node.pid", "node.lock"} {
		tb.hold(file, windowstest.NoRenames)
	}
	for _, log := range logs {
		windowstest.Hold(t, log, windowstest.NoRenames)
	}

	tb.walk()
	tb.do("app.save.write", `{"slot":"held"}`)
	tb.walk()
	tb.quitAndVerify()
	assert.Contains(t, tb.sokoban.Run(t, "url", "--dir", tb.dir).Stderr, "no node is running")

	tb.start()
	assert.Equal(t, 6, tb.get().TotalMoves)
	tb.do("app.save.load", `{"slot":"held"}`)
	assert.Equal(t, 4, tb.get().TotalMoves)
	tb.move('r')
	tb.quitAndVerify() // which rotates auto, since the load has left its game behind
	assert.FileExists(t, filepath.Join(tb.dir, "saves", "auto-1.db"))

	if recording := os.Getenv("REPRISE_RECORDING"); recording != "" {
		require.NoError(t, os.CopyFS(recording, os.DirFS(tb.dir)))
	}
}

func TestNoMoveIsLostToAHolderThatBarsTheSaveAtQuit(t *testing.T) {
	t.Parallel()
	tb := corridor(t)
	tb.do("app.save.write", `{"slot":"auto"}`)
	release := tb.hold("saves/auto.db", windowstest.OnlyReads)
	tb.walk()
	require.NoError(t, windowstest.Close(tb.node.PID()))
	result := tb.node.Wait()
	assert.NotZero(t, result.Code)
	assert.Regexp(t, `auto\.db.*in use by another process`, result.Stderr)
	assert.NotContains(t, result.Stderr, "stuck", "to wait for a file is not to hang")

	tb.start()
	assert.Equal(t, 2, tb.get().TotalMoves)
	release()
	tb.quitAndVerify()
	tb.start("--load", "auto")
	assert.Equal(t, 2, tb.get().TotalMoves)
}

func TestALogoffSavesTheGameAndSealsItsLog(t *testing.T) {
	tb := corridor(t)
	tb.walk()
	require.NoError(t, windowstest.LogOff(tb.node.PID(), false))
	tb.node.Kill()
	assert.Contains(t, tb.sokoban.Succeed(t, "replay", "info", tb.dir, "--json"), `"sealed":true`)
	assert.FileExists(t, filepath.Join(tb.dir, "saves", "auto.db"))
}

func TestTheCommandThatRebuildsASlotWorksInCmd(t *testing.T) {
	tb := &table{t: t, sokoban: processtest.Build(t, "examples/sokoban"), dir: filepath.Join(t.TempDir(), "Ann's games & more")}
	tb.start()
	tb.do("app.save.write", `{"slot":"Day 2"}`)
	tb.node.Quit()
	slot, err := os.OpenFile(filepath.Join(tb.dir, "saves", "+day%202.db"), os.O_WRONLY, 0)
	require.NoError(t, err)
	_, err = slot.Write(make([]byte, 100))
	require.NoError(t, errors.Join(err, slot.Close()))
	t.Setenv("PATH", filepath.Dir(tb.sokoban.Path)+";"+os.Getenv("PATH"))

	check := tb.sokoban.Run(t, "save", "check", "Day 2", "--dir", tb.dir)
	advice := regexp.MustCompile(`\S+ replay fork .*`).FindString(check.Stdout + check.Stderr)
	require.NotEmpty(t, advice)
	out, err := processtest.Shell(advice).CombinedOutput()
	require.NoError(t, err, "%s\n%s", advice, out)
	tb.sokoban.Succeed(t, "save", "check", "Day 2", "--dir", tb.dir)
}
