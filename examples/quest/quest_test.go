package quest_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/cli"
	"github.com/reprise/reprise/examples/quest"
	"github.com/reprise/reprise/internal/testkit/outlinetest"
	"github.com/reprise/reprise/internal/testkit/processtest"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/solo"
)

func goTool(t *testing.T, args ...string) string {
	processtest.NeedGo(t)
	out, err := exec.CommandContext(t.Context(), "go", args...).CombinedOutput()
	require.NoError(t, err, "%s", out)
	return string(out)
}

func TestTheLightBuildLinksNoServerToolsOrViewer(t *testing.T) {
	packages := goTool(t, "list", "-deps", "./light")
	require.Contains(t, packages, "/internal/session\n")
	for _, heavy := range []string{"nats-io", "spf13", "prometheus", "net/http", "/template", "/internal/tools", "/internal/net/", "/internal/cmdline", "reprise/replay"} {
		assert.NotContains(t, packages, heavy)
	}
}

func TestTheLightBuildIsUnderTenMegabytes(t *testing.T) {
	program := filepath.Join(t.TempDir(), "light")
	t.Setenv("CGO_ENABLED", "0")
	links := goTool(t, "build", "-buildvcs=false", "-trimpath", "-gcflags=all=-l", "-gcflags=github.com/reprise/reprise/...=",
		"-ldflags=-s -w -funcalign=1 -dumpdep", "-o", program, "./light")
	for line := range strings.Lines(links) { // each of these has cost 300 KB or more
		for _, costly := range []string{"<ReflectMethod>", "-> regexp.MustCompile"} {
			assert.NotContains(t, line, costly, "see docs/solo.md")
		}
	}
	info, err := os.Stat(program)
	require.NoError(t, err)
	assert.Less(t, info.Size(), int64(10_000_000))
}

func TestEachBuildGoesOnWithTheOthersGame(t *testing.T) {
	processtest.NeedGo(t)
	light, full := processtest.Build(t, "examples/quest/light"), processtest.Build(t, "examples/quest/full")
	light.Dir = t.TempDir()
	dir := filepath.Join(light.Dir, "data")
	x := 0
	playLight := func() *processtest.Process {
		x++
		p := light.Start(t)
		p.AwaitOutput("The hero has walked")
		require.Contains(t, p.Stdout(), fmt.Sprintf("walked to %d.", x))
		return p
	}
	playFull := func() *processtest.Process {
		p := full.StartNode(t, dir)
		require.Contains(t, strings.Join(strings.Fields(full.Succeed(t, "send", "--dir", dir, "app.hero.look")), ""), fmt.Sprintf(`"X":%d}`, x))
		x += 10
		full.Succeed(t, "send", "--dir", dir, "app.hero.walk", fmt.Sprintf(`{"X": %d}`, x))
		return p
	}

	for _, end := range []func(*processtest.Process) processtest.Result{(*processtest.Process).Kill, (*processtest.Process).Quit} {
		end(playLight())
		end(playFull())
	}
	playLight().Quit()
	assert.Contains(t, strings.Join(strings.Fields(full.Succeed(t, "save", "show", "auto", "--dir", dir, "--json")), ""), fmt.Sprintf(`"X":%d}`, x))

	logs, err := filepath.Glob(filepath.Join(dir, "sessions", "*.rlog"))
	require.NoError(t, err)
	require.Len(t, logs, 5)
	for i, log := range logs {
		full.Succeed(t, "replay", "verify", log)
		messages := full.Succeed(t, "replay", "cat", log, "--json")
		assert.Equal(t, i == 1 || i == 2, strings.Contains(messages, "app.lifecycle.resume"), "session %d", i)
		assert.NotContains(t, messages, "rebuilt", "neither build takes the other for an update")
	}
}

func TestALightBuildsLogIsDescribedByTheFullOne(t *testing.T) {
	dir := t.TempDir()
	node, err := solo.Open(quest.Game(), solo.Options{Dir: dir})
	require.NoError(t, err)
	require.NoError(t, quest.Walk.Call(t.Context(), node, quest.Place{X: 3}))
	_, err = quest.Look.Call(t.Context(), node, bus.None{})
	require.NoError(t, err)
	require.NoError(t, node.Close())
	outlinetest.CheckLog(t, outlinetest.Describe(t, quest.Game(), dir), dir)

	later := quest.Game()
	later.Version = "2"
	for _, game := range []*lifecycle.Game{nil, later} {
		cmd := cli.Command(game)
		cmd.SetArgs([]string{"describe", dir})
		assert.ErrorContains(t, cmd.Execute(), "run `GAME describe`, where GAME is a program that calls cli.Main with the game \"quest\"")
	}
}
