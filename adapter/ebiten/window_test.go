package ebiten_test

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/examples/arena/game"
	"github.com/reprise/reprise/internal/testkit/processtest"
	"github.com/reprise/reprise/lifecycle"
)

// desktop starts an X server and a window manager of the test's own, and returns
// what finds a program to run on them.
func desktop(t *testing.T) func(program string) processtest.Binary {
	var env []string
	find := func(program string) processtest.Binary {
		path, err := exec.LookPath(program)
		if err != nil {
			t.Skipf("needs %s", program)
		}
		return processtest.Binary{Path: path, Env: env}
	}
	server := find("Xvfb").Start(t, "-displayfd", "1", "-screen", "0", "1280x800x24", "-nolisten", "tcp", "-noreset")
	t.Cleanup(func() { server.Quit() })
	server.Await("a display number", func() bool { return strings.HasSuffix(server.Stdout(), "\n") })
	env = []string{"DISPLAY=:" + strings.TrimSpace(server.Stdout())}
	find("openbox").Start(t).Await("the window manager", func() bool { return find("wmctrl").Run(t, "-m").Code == 0 })
	return find
}

func TestWindowPlaysPausesWithoutFocusAndSavesOnClose(t *testing.T) {
	program := desktop(t)
	xdotool, wmctrl := program("xdotool"), program("wmctrl")
	t.Setenv("REPRISE_GAMES", t.TempDir())
	headless := processtest.Build(t, "examples/arena")
	dir := strings.TrimSpace(headless.Succeed(t, "dir"))
	arena := program(processtest.Build(t, "adapter/ebiten/arena-window").Path).Start(t, "--monsters", "0")
	arena.AwaitNode(dir)
	host, err := client.Connect(arena.URL, client.Options{})
	require.NoError(t, err)
	defer host.Close()
	look := func() game.Sight {
		sight, err := game.Look.Call(t.Context(), host, bus.None{})
		require.NoError(t, err)
		return sight
	}

	window := strings.TrimSpace(xdotool.Succeed(t, "search", "--sync", "--onlyvisible", "--name", "^Arena$"))
	xdotool.Succeed(t, "windowactivate", "--sync", window)
	xdotool.Succeed(t, "keydown", "Right")
	arena.Await("the hero to walk", func() bool { return look().At.X > 200 })
	xdotool.Succeed(t, "keyup", "Right")

	xdotool.Succeed(t, "windowminimize", window)
	arena.Await("a pause", func() bool { return look().Paused })
	xdotool.Succeed(t, "windowactivate", "--sync", window)
	arena.Await("the pause to end", func() bool { return !look().Paused })
	xdotool.Succeed(t, "keydown", "Down")
	arena.Await("the hero to reach the wall", func() bool { return look().At.Y > game.Height-30 })

	wmctrl.Succeed(t, "-c", "Arena")
	result := arena.Wait()
	require.Zero(t, result.Code, result.Stderr)

	var slot struct {
		Records []struct{ State struct{ At game.Vec } }
	}
	require.NoError(t, json.Unmarshal([]byte(headless.Succeed(t, "save", "show", "auto", "--dir", dir, "--type", "hero", "--json")), &slot))
	require.Len(t, slot.Records, 1)
	assert.Greater(t, slot.Records[0].State.At.Y, game.Height-30.0)
	headless.Succeed(t, "replay", "verify", dir)

	paused, quits := false, 0
	for line := range strings.Lines(headless.Succeed(t, "replay", "cat", dir, "--json")) {
		var m struct {
			Subject, Source string
			Data            json.RawMessage
		}
		require.NoError(t, json.Unmarshal([]byte(line), &m))
		switch m.Subject {
		case "app." + lifecycle.PauseChanged.Topic():
			paused = strings.Contains(string(m.Data), "true")
		case "app." + lifecycle.Tick.Topic():
			require.False(t, paused, "a tick during a pause")
		case "app.application.quit":
			assert.Equal(t, bus.SourceAdapter, m.Source)
			quits++
		}
	}
	assert.Equal(t, 1, quits)
}

func TestOptionsAndOptionalMethodsReachEbitengine(t *testing.T) {
	program := desktop(t)
	probe := program(processtest.Build(t, "adapter/ebiten/testdata/probe").Path).Start(t, t.TempDir())
	probe.AwaitOutput("final screen of 81x41")
	program("xdotool").Succeed(t, "search", "--sync", "--onlyvisible", "--class", "^from-the-options$")
	program("wmctrl").Succeed(t, "-c", "Probe")
	result := probe.Wait()
	assert.Zero(t, result.Code, result.Stderr)
}
