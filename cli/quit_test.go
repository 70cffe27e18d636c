//go:build unix

package cli_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/testkit/processtest"
)

var quitOrder = []string{
	"app.application.quit", "app.save.written", "app.counter.unloading", "app.counter.destroyed", "app.lifecycle.stopped",
}

// subjects lists those of the newest log that are among wanted, in order.
func (c counter) subjects(wanted ...string) (found []string) {
	for line := range strings.Lines(c.Succeed(c.t, "replay", "cat", "data", "--json")) {
		var m struct{ Subject string }
		require.NoError(c.t, json.Unmarshal([]byte(line), &m))
		if slices.Contains(wanted, m.Subject) {
			found = append(found, m.Subject)
		}
	}
	return found
}

func TestEveryWayToQuitSavesTearsDownAndSeals(t *testing.T) {
	t.Parallel()
	for name, quit := range map[string]func(counter, *processtest.Process){
		"SIGINT":  func(_ counter, node *processtest.Process) { node.Signal(syscall.SIGINT) },
		"SIGTERM": func(_ counter, node *processtest.Process) { node.Signal(syscall.SIGTERM) },
		"event":   func(c counter, _ *processtest.Process) { c.send("app.application.quit", `{"subject":"application"}`) },
	} {
		t.Run(name, func(t *testing.T) {
			c := newCounter(t)
			node := c.start()
			c.send("app.counter.add")
			quit(c, node)

			assert.Zero(t, node.Wait().Code)
			assert.NoFileExists(t, c.path("node.json"))
			assert.Equal(t, quitOrder, c.subjects(quitOrder...))
			assert.True(t, c.newestLog().Sealed)
			assert.Contains(t, c.Succeed(t, "save", "show", "auto", "--json"), `{"N":1}`)
			c.Succeed(t, "replay", "verify", "data")
		})
	}
}

func TestAFailedLastSaveLeavesTheGameToBeRecovered(t *testing.T) {
	c := newCounter(t)
	node := c.start()
	c.send("app.counter.add")
	require.NoError(t, os.RemoveAll(c.path("saves")))
	require.NoError(t, os.WriteFile(c.path("saves"), nil, 0o600))

	node.Signal(syscall.SIGTERM)
	result := node.Wait()
	assert.Equal(t, 1, result.Code)
	assert.Contains(t, result.Stderr, "saves")
	assert.Equal(t, quitOrder[:1], c.subjects(quitOrder...))
	assert.False(t, c.newestLog().Sealed)

	require.NoError(t, os.Remove(c.path("saves")))
	c.start()
	assert.Equal(t, "1", c.send("app.counter.get"))
}

func TestASecondSignalExitsAtOnce(t *testing.T) {
	c := newCounter(t)
	node := c.start()
	c.send("app.counter.add")
	sender := c.Start(t, "send", "app.counter.hang")
	node.AwaitOutput("hanging")
	sender.Kill()

	// The system merges equal signals that are pending, and may reorder different ones.
	node.Signal(syscall.SIGINT)
	node.Signal(syscall.SIGTERM)
	assert.Contains(t, []int{130, 143}, node.Wait().Code)

	c.start()
	assert.Equal(t, "1", c.send("app.counter.get"))
}

func TestASignalDuringStartUpWaitsForTheGame(t *testing.T) {
	c := newCounter(t)
	node := c.Start(t, "run", "--gate", "open")
	node.AwaitOutput("loading")
	node.Signal(syscall.SIGTERM)
	require.NoError(t, os.WriteFile(filepath.Join(c.Dir, "open"), nil, 0o600))

	assert.Zero(t, node.Wait().Code)
	assert.Equal(t, quitOrder, c.subjects(quitOrder...))
	assert.NoFileExists(t, c.path("node.json"))
}

func TestANodeQuitsWithAParentThatTakesItsOutputAlong(t *testing.T) {
	c := newCounter(t)
	// Every write of the node's meets a closed pipe. The shell waits until it is killed.
	closed, output, err := os.Pipe()
	require.NoError(t, err)
	require.NoError(t, closed.Close())
	defer output.Close()
	parent := exec.Command("sh", "-c", `"$0" run --exit-with-parent & wait`, c.Path)
	parent.Dir, parent.Stdout, parent.Stderr = c.Dir, output, output
	require.NoError(t, parent.Start())
	running := func() bool { _, err := os.Stat(c.path("node.json")); return err == nil }
	assert.Eventually(t, running, processtest.Patience, 10*time.Millisecond)

	require.NoError(t, parent.Process.Kill())
	require.Error(t, parent.Wait())
	require.Eventually(t, func() bool { return !running() }, processtest.Patience, 10*time.Millisecond)
	assert.Equal(t, quitOrder, c.subjects(quitOrder...))
}

func TestAGuestLeavesOnASignalAndEndsWithTheGame(t *testing.T) {
	c := newCounter(t)
	node := c.start()
	guest := c.Start(t, "join", "echo")
	guest.AwaitOutput("joined the game")
	c.send("app.counter.add")
	assert.Equal(t, "1", c.send("app.echo.get"))
	guest.Quit()

	guest = c.Start(t, "join", "echo", "--url", node.URL)
	guest.AwaitOutput("joined the game")
	assert.Equal(t, "1", c.send("app.echo.get"), "the host has kept its state")
	node.Quit()
	assert.Zero(t, guest.Wait().Code)
	c.Succeed(t, "replay", "verify", "data")
}
