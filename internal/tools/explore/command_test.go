package explore_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/internal/tools/explore"
	"github.com/reprise/reprise/replay"
)

type shrunk struct {
	Before int `json:"inputs_before"`
	After  int `json:"inputs_after"`
	explore.Find
}

func command[T any](t *testing.T, b bug, code int, args ...string) (out T) {
	t.Helper()
	result := b.program(t).Run(t, append(args, "--json")...)
	require.Equal(t, code, result.Code, result.Stderr)
	require.NoError(t, json.Unmarshal([]byte(result.Stdout), &out), result.Stdout)
	return out
}

func shrink(t *testing.T, b bug, log string, args ...string) shrunk {
	t.Helper()
	return command[shrunk](t, b, 0, append([]string{"replay", "shrink", log, "-o", filepath.Join(t.TempDir(), "short.rlog")}, args...)...)
}

// forgeABar plays up to the sale of a bar, with so many inputs that do not matter.
func forgeABar(g *gametest.Game, noise int) {
	random := rand.New(rand.NewPCG(1, 1))
	idle := func() {
		for range noise / 5 {
			gametest.Send(g, hum, tune{[]int{random.IntN(100)}})
			g.Advance(time.Duration(random.IntN(3)) * time.Millisecond)
		}
	}
	idle()
	gametest.Send(g, buy, order{"iron", 4, "for the castle"})
	idle()
	gametest.Send(g, light, bus.None{})
	idle()
	gametest.Send(g, smelt, bus.None{})
	g.Advance(time.Second)
	idle()
	g.LoadScene("yard")
	idle()
}

var leastToSell = []string{`app.forge.buy {"metal":"iron","sacks":1}`, "app.forge.light {}", "app.forge.sell {}", "app.forge.smelt {}"}

func TestShrinkKeepsOnlyWhatMatters(t *testing.T) {
	g := gametest.Start(t, bug("panic").game(), gametest.Lenient(), gametest.NoReplay())
	forgeABar(g, 5000)
	require.Error(t, gametest.Try(g, sell, bus.None{}))
	gametest.Send(g, hum, tune{})
	g.Quit()
	g.Crash()

	s := shrink(t, "panic", g.Dir())
	assert.Equal(t, 5005, s.Before)
	assert.Equal(t, 4, s.After)
	assert.Equal(t, leastToSell, sent(&s.Find))
	assert.Contains(t, s.Play, "wait 1s")
	assert.True(t, has(t, s.Log, "app.lifecycle.failed"))
	bug("panic").program(t).Succeed(t, "replay", "verify", s.Log)

	report := filepath.Join(t.TempDir(), "report.zip")
	bug("panic").program(t).Succeed(t, "report", "--dir", g.Dir(), "-o", report)
	assert.Equal(t, 4, shrink(t, "panic", report).After)

	mended := bug("").program(t).Run(t, "replay", "shrink", g.Dir(), "-o", s.Log)
	assert.Equal(t, 1, mended.Code)
	assert.Contains(t, mended.Stderr, "neither fails nor breaks an invariant")
}

func TestShrinkNeedsNeitherTheSavesNorTheTasksOfALog(t *testing.T) {
	g := gametest.Start(t, bug("").game(), gametest.NoReplay())
	forgeABar(g, 10)
	g.Save("bar")
	g.Restart(bug("").game(), gametest.NewGame(), gametest.NoReplay())
	forgeABar(g, 50)
	g.Load("bar")
	gametest.Send(g, sell, bus.None{})
	g.Crash()
	require.NoError(t, os.RemoveAll(filepath.Join(g.Dir(), "saves")))

	// Only the recorded result of the task breaks the invariant of this build.
	s := shrink(t, "receipt", g.Dir())
	assert.Equal(t, "invariant", s.Kind)
	assert.Equal(t, []string{"app.forge.sell {}", `app.save.load {"slot":"bar"}`}, sent(&s.Find))
	assert.NotNil(t, verify(t, bug("receipt").game(), s.Log, replay.VerifyOptions{}).Broken)
}

func TestShrinkDoesNotLoadASlotThatItHasNotWritten(t *testing.T) {
	g := gametest.Start(t, bug("").game(), gametest.NoReplay())
	forgeABar(g, 50)
	g.Save("bar")
	g.Load("bar")
	gametest.Send(g, sell, bus.None{})
	g.Crash()
	s := shrink(t, "", g.Dir(), "--until", "app.forge.sold")
	assert.Equal(t, leastToSell, sent(&s.Find))
	assert.True(t, has(t, s.Log, "app.forge.sold"))
}

func TestAnInputThatEndsTheProcessIsFoundAndShrunk(t *testing.T) {
	for b, what := range map[bug]string{"exit": "exit status 7", "recursion": "stack overflow", "hang": "sell-fm has not returned"} {
		t.Run(string(b), func(t *testing.T) {
			g := gametest.Start(t, bug("").game(), gametest.NoReplay())
			forgeABar(g, 0)
			g.Save("bar")
			result := command[explore.Result](t, b, 1, "explore", "--dir", g.Dir(), "--load", "bar", "--tries", "2000", "--stuck-after", stuckAfter(b))
			require.Len(t, result.Found, 1)
			find := result.Found[0]
			assert.Equal(t, "fatal", find.Kind)
			assert.Contains(t, find.What, "app.forge.sell ends the process: ")
			assert.Contains(t, find.What, what)
			assert.Equal(t, []string{"app.forge.sell {}"}, find.Play)
			bug("").program(t).Succeed(t, "replay", "verify", find.Log, "--crash")
			assert.Equal(t, 7, bug("exit").program(t).Run(t, "replay", "verify", find.Log, "--crash").Code)
		})
	}
}

func TestAnEndlessRebuildEndsTheSearch(t *testing.T) {
	result := command[explore.Result](t, "rebuild", 1, "explore", "--dir", t.TempDir(), "--tries", "2000", "--stuck-after", "1s")
	require.Len(t, result.Found, 1)
	assert.Contains(t, result.Found[0].What, "has not returned")
}

func TestAFindKeepsTheResultOfATaskThatWouldGiveAnother(t *testing.T) {
	t.Setenv(stampVariable, filepath.Join(t.TempDir(), "stamp"))
	g := gametest.Start(t, bug("").game(), gametest.NoReplay())
	forgeABar(g, 0)
	g.Save("bar")
	result := command[explore.Result](t, "receipt", 1, "explore", "--dir", g.Dir(), "--load", "bar", "--tries", "1000")
	require.Len(t, result.Found, 1)
	assert.Equal(t, "invariant", result.Found[0].Kind, result.Found[0].What)
}

func stuckAfter(b bug) string {
	if b == "hang" {
		return "1s"
	}
	return "1m"
}

func TestTheLogOfAProcessThatDiedIsShrunk(t *testing.T) {
	dir, program := t.TempDir(), bug("exit").program(t)
	node := program.StartNode(t, dir)
	send := func(subject, payload string) int {
		return program.Run(t, "send", "--dir", dir, "app.forge."+subject, payload).Code
	}
	for _, line := range []string{`hum {"notes":[1]}`, `buy {"metal":"iron","sacks":3}`, "light {}", "hum {}", "smelt {}", "light {}"} {
		subject, payload, _ := strings.Cut(line, " ")
		require.Zero(t, send(subject, payload))
	}
	node.Await("a bar", func() bool {
		return strings.TrimSpace(program.Succeed(t, "send", "--dir", dir, "app.forge.count")) == "1"
	})
	sender := program.Start(t, "send", "--dir", dir, "app.forge.sell", "{}")
	require.Equal(t, 7, node.Wait().Code)
	sender.Kill()
	program.StartNode(t, dir).Quit() // the crash is now in the session before

	s := shrink(t, "exit", dir)
	assert.Equal(t, "fatal", s.Kind)
	assert.Equal(t, leastToSell, sent(&s.Find))
	assert.Equal(t, 7, program.Run(t, "replay", "verify", s.Log, "--crash").Code)
	assert.Equal(t, 4, shrink(t, "exit", s.Log).After)
}

func TestExploreLeavesTheDataFolderAlone(t *testing.T) {
	g := gametest.Start(t, bug("").game(), gametest.NoReplay())
	forgeABar(g, 0)
	g.Quit()
	g.Crash()
	contents := func() map[string]string {
		files := map[string]string{}
		require.NoError(t, filepath.WalkDir(g.Dir(), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || filepath.Base(filepath.Dir(path)) == "finds" {
				return err
			}
			data, err := os.ReadFile(path)
			files[path] = string(data)
			return err
		}))
		return files
	}
	before := contents()
	require.Contains(t, before, filepath.Join(g.Dir(), "saves", "auto.db"))

	assert.Empty(t, command[explore.Result](t, "", 0, "explore", "--dir", g.Dir(), "--load", "auto", "--tries", "3000").Found)
	fromLog := command[explore.Result](t, "panic", 1, "explore", "--dir", g.Dir(), "--from", g.Dir(), "--at", "0.5s", "--tries", "3000")
	require.Len(t, fromLog.Found, 1)
	assert.Equal(t, []string{"wait 1s", "app.forge.sell {}"}, fromLog.Found[0].Play)
	assert.Equal(t, filepath.Join(g.Dir(), "finds", "0001-panic.rlog"), fromLog.Found[0].Log)
	bug("panic").program(t).Succeed(t, "replay", "verify", fromLog.Found[0].Log)
	assert.Equal(t, before, contents())
}

func TestToolsStartAtAKeyframeThatThisBuildWouldNotReach(t *testing.T) {
	g := gametest.Start(t, bug("").game(), gametest.NoReplay())
	forgeABar(g, 0)
	g.Save("bar")
	after := fmt.Sprint(gametest.Begin(g, hum, tune{}).Reply().Seq)
	g.Crash()

	changed := bug("transient").program(t) // it smelts more
	require.Equal(t, 1, changed.Run(t, "replay", "verify", g.Dir()).Code)
	changed.Succeed(t, "replay", "profile", g.Dir(), "--from", after)
	changed.Succeed(t, "replay", "test", g.Dir(), "--from", after, "-o", filepath.Join(t.TempDir(), "hum_test.go"))
	changed.Succeed(t, "explore", "--dir", t.TempDir(), "--from", g.Dir(), "--at", after, "--until", "app.forge.sold", "--for", "1m")
}

func TestTheExitStatusSaysWhetherTheGoalWasReached(t *testing.T) {
	dir := t.TempDir()
	assert.Len(t, command[explore.Result](t, "", 0, "explore", "--dir", dir, "--until", "app.forge.sold", "--for", "1m").Found, 1)
	assert.Empty(t, command[explore.Result](t, "", 1, "explore", "--dir", dir, "--until", "app.forge.retire", "--tries", "500").Found)
}

func TestWrongUseIsNamed(t *testing.T) {
	g := gametest.Start(t, bug("").game(), gametest.NoReplay())
	g.Save("mine")
	g.Crash()
	out := filepath.Join(t.TempDir(), "out.rlog")
	for want, args := range map[string][]string{
		`did you mean "forge.sold"?`: {"explore", "--dir", g.Dir(), "--until", "app.forge.sould"},
		"name that with --from":      {"explore", "--dir", g.Dir(), "--at", "5"},
		"a time above zero":          {"explore", "--dir", g.Dir(), "--for", "0s"},
		"give at least 16":           {"explore", "--dir", g.Dir(), "--memory-mib", "1"},
		"nope":                       {"explore", "--dir", g.Dir(), "--load", "nope"},
		"with -o":                    {"replay", "shrink", g.Dir()},
		"is no shrunk log":           {"replay", "shrink", g.Dir(), "-o", filepath.Join(g.Dir(), "saves", "mine.db")},
		"can match no subject":       {"replay", "shrink", g.Dir(), "-o", out, "--until", "sold"},
	} {
		result := bug("").program(t).Run(t, args...)
		assert.Equal(t, 2, result.Code, args)
		assert.Contains(t, result.Stderr, want)
	}
}
