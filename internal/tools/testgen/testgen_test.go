package testgen_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/testkit/processtest"
	"github.com/reprise/reprise/internal/testkit/replaytest"
	"github.com/reprise/reprise/internal/tools/testgen"
	"github.com/reprise/reprise/internal/tools/testgen/testdata/shop"
)

const shopDir = "testdata/shop"

func write(t *testing.T, dir string, o testgen.Options) *testgen.Test {
	o.Log = dir
	test, err := testgen.Write(t.Context(), shop.Game, replaytest.Open(t, dir), o)
	require.NoError(t, err)
	return test
}

// compile builds a package's tests as if it had more files, or other ones.
func compile(t *testing.T, dir string, files map[string]string) processtest.Binary {
	scratch, replace := t.TempDir(), map[string]string{}
	for name, text := range files {
		path, err := filepath.Abs(name)
		require.NoError(t, err)
		replace[path] = filepath.Join(scratch, filepath.Base(name))
		require.NoError(t, os.WriteFile(replace[path], []byte(text), 0o600))
	}
	overlay, err := json.Marshal(map[string]any{"Replace": replace})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(scratch, "overlay.json"), overlay, 0o600))
	program := filepath.Join(scratch, "test.exe")
	out, err := exec.Command("go", "test", "-c", "-vet=off", "-ldflags=-w", "-overlay", filepath.Join(scratch, "overlay.json"), "-o", program, "./"+dir).CombinedOutput()
	require.NoError(t, err, "%s", out)
	return processtest.Binary{Path: program}
}

// compileBothWays builds tests of the shop, with its bugs and without them.
func compileBothWays(t *testing.T, files map[string]string) (broken, fixed processtest.Binary) {
	mended := maps.Clone(files)
	mended[shopDir+"/fix.go"] = "package shop\n\nconst fixed = true\n"
	return compile(t, shopDir, files), compile(t, shopDir, mended)
}

func TestAWrittenTestFailsUntilTheBugIsFixed(t *testing.T) {
	processtest.NeedGo(t)
	files, tests := map[string]string{}, map[string]*testgen.Test{}
	for _, story := range stories {
		dir, from := story.record(t)
		test := write(t, dir, testgen.Options{Dir: shopDir, File: story.name + "_test.go", From: from})
		files[shopDir+"/"+story.name+"_test.go"], tests[story.name] = test.Source, test
		require.Equal(t, story.needsLog, test.NeedsLog, test.Source)
		require.NotEmpty(t, test.Fault, test.Source)
		require.Empty(t, test.Notes, test.Source)
	}
	broken, fixed := compileBothWays(t, files)

	for _, story := range stories {
		t.Run(story.name, func(t *testing.T) {
			test := tests[story.name]
			t.Log(test.Source)
			result := broken.Run(t, "-test.v", "-test.run", "^"+test.Name+"$")
			require.NotZero(t, result.Code, result.Stdout)
			require.Contains(t, result.Stdout, story.fails)
			require.NotContains(t, result.Stdout, "is held", "each result finds its task")
			require.Contains(t, fixed.Succeed(t, "-test.v", "-test.run", "^"+test.Name+"$"), "--- PASS: "+test.Name)
		})
	}
	require.NotContains(t, broken.Run(t, "-test.v", "-test.count=20", "-test.run", "^TestMapOrder$").Stdout, "--- PASS", "the order was the same by luck")
}

func TestATestReadsAsAPersonWouldWriteIt(t *testing.T) {
	processtest.NeedGo(t)
	dir, _ := playEverything(t)
	want, err := os.ReadFile("testdata/everything.golden")
	require.NoError(t, err)
	require.Equal(t, string(want), write(t, dir, testgen.Options{Dir: shopDir, File: "cooked_books_test.go"}).Source)
}

func TestATestInAnotherPackageImportsTheGames(t *testing.T) {
	processtest.NeedGo(t)
	dir, _ := playEverything(t)
	test := write(t, dir, testgen.Options{Dir: "testdata/mall"})
	require.Contains(t, test.Source, `gametest.Start(t, outlet, `)
	require.Contains(t, test.Source, `gametest.Send(g, shop.Quote, 1)`)
	require.Contains(t, test.Source, `time2.Millisecond`, "the package has a time of its own")
	require.Contains(t, test.Source, `gametest.Finish(g, "quote#2", json.RawMessage(`, "the result's type is not exported")

	given := write(t, dir, testgen.Options{Dir: "testdata/mall", File: "given_test.go", Game: "open(shop.Game)"})
	mall := compile(t, "testdata/mall", map[string]string{"testdata/mall/found_test.go": test.Source, "testdata/mall/given_test.go": given.Source})
	for _, name := range []string{test.Name, given.Name} {
		require.Contains(t, mall.Run(t, "-test.run", name).Stdout, cooked)
	}
}

func TestWithoutTheSourceATestHasPlainTopics(t *testing.T) {
	g := play(t)
	gametest.Send(g, shop.Pay, 7)
	dir, _ := stop(g)
	test := write(t, dir, testgen.Options{Dir: t.TempDir()})
	require.Contains(t, test.Source, `g.Submit(bus.Message{Topic: "shop.pay", Data: []byte("7")})`)
	require.Contains(t, test.Source, "shows no fault")
	require.Regexp(t, "source cannot be read(?s:.*)replace game with", fmt.Sprint(test.Notes))
}

func TestALongLogIsRefused(t *testing.T) {
	g := play(t)
	var last uint64
	for range 250 {
		last = gametest.Begin(g, shop.Buy, shop.Order{}).Reply().Seq
	}
	gametest.Send(g, shop.Mark, bus.None{})
	dir, _ := stop(g)
	_, err := testgen.Write(t.Context(), shop.Game, replaytest.Open(t, dir), testgen.Options{Dir: shopDir})
	require.ErrorContains(t, err, "replay shrink")
	require.NotRegexp(t, `g, Mark|shop\.mark`, write(t, dir, testgen.Options{Dir: shopDir, From: last - 5, To: last}).Source)
}

func TestALogWithAGuestIsRefused(t *testing.T) {
	var next uint64
	dir, _ := asFind(t, play(t), nil, func(h *machine.Host, give func(time.Duration, bus.Message)) {
		give(0, bus.Message{Topic: "lifecycle.join", Source: bus.GuestPrefix + "ai", Data: []byte(`{"process":"ai"}`)})
		next = h.Seq() + 1
		give(0, owners(shop.Pay, 1))
	})
	for _, from := range []uint64{0, next} {
		_, err := testgen.Write(t.Context(), shop.Game, replaytest.Open(t, dir), testgen.Options{Dir: shopDir, From: from})
		require.ErrorContains(t, err, "a test runs the host alone")
	}
}

func TestALateTickIsPointedOut(t *testing.T) {
	g := play(t)
	gametest.Send(g, shop.Wind, none)
	dir, _ := asFind(t, g, nil, func(h *machine.Host, give func(time.Duration, bus.Message)) {
		tick, _ := h.Due(20 * time.Millisecond)
		give(20*time.Millisecond, tick)
	})
	require.Contains(t, fmt.Sprint(write(t, dir, testgen.Options{Dir: shopDir}).Notes), "exact moment")
}
