package nodetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

func TestThePlayerGetsInWhateverHasBecomeOfTheLastSession(t *testing.T) {
	rewrite := func(change func(log []byte, midway int) []byte) func(*testing.T, *gametest.Game, string) {
		return func(t *testing.T, g *gametest.Game, path string) {
			walkOn(g, "cd")
			g.Save("sync") // which waits for the log
			_, midway := logInfo(t, path)
			walkOn(g, "ef")
			g.Crash()
			require.NoError(t, os.WriteFile(path, change(readFile(t, path), int(midway.Bytes)), 0o600))
		}
	}
	flip := func(at int) func(*testing.T, *gametest.Game, string) {
		return rewrite(func(log []byte, _ int) []byte { log[at] ^= 0x10; return log })
	}
	for name, c := range map[string]struct {
		harm    func(*testing.T, *gametest.Game, string)
		reached string
	}{
		"state that cannot be encoded": {func(_ *testing.T, g *gametest.Game, _ string) {
			walkOn(g, "cd")
			gametest.Send(g, spoil, bus.None{})
			walkOn(g, "efghijk")
			g.Crash()
		}, "abcd"},
		"its magic":   {flip(1), "abcdef"},
		"its salt":    {flip(13), "abcdef"},
		"its receipt": {flip(17), "abcdef"},
		"its header":  {flip(60), "abcdef"},
		"all that precedes its first keyframe": {rewrite(func(log []byte, _ int) []byte {
			clear(log[:bytes.Index(log, []byte(`"}`))+2+5])
			return log
		}), "abcdef"},
		"zeros for its end": {rewrite(func(log []byte, midway int) []byte { clear(log[midway:]); return log }), "abcd"},
		"cut short":         {rewrite(func(log []byte, midway int) []byte { return log[:midway] }), "abcd"},
		"empty":             {rewrite(func([]byte, int) []byte { return nil }), "ab"},
	} {
		for how, options := range map[string][]gametest.Option{"plain": nil, "new": {gametest.NewGame()}, "load": {gametest.Load("early")}} {
			t.Run(name+"/"+how, func(t *testing.T) {
				dir := t.TempDir()
				g := startTrail(t, dir, "a")
				g.Save("early")
				walkOn(g, "b")
				quit(g)
				g = startTrail(t, dir, "", gametest.NoReplay())
				path := sessions(t, dir)[1]
				c.harm(t, g, path)
				heard, harmed := g.Messages(), readFile(t, path)

				g = startTrail(t, dir, "", options...)
				assert.Equal(t, map[string]string{"plain": c.reached, "new": "", "load": "a"}[how], pathOf(g))
				assert.Equal(t, c.reached, trails(t, dir)["auto"])
				aside := gametest.Heard(g, lifecycle.SetAside)
				require.Len(t, aside, 1)
				assert.Equal(t, strings.TrimSuffix(filepath.Base(path), ".rlog"), aside[0].Session)
				assert.Equal(t, c.reached == "ab", aside[0].Seq == 0)
				assert.Greater(t, g.Messages()[0].Seq, heard[len(heard)-1].Seq, "no seq is used twice")
				assert.Equal(t, harmed, readFile(t, path))
				assert.FileExists(t, path+".keep")

				walkOn(g, "z")
				want := pathOf(g)
				g.Crash()
				g.Restart(trailV1)
				assert.Equal(t, want, pathOf(g))
				assert.Empty(t, gametest.Heard(g, lifecycle.SetAside))
			})
		}
	}
}

func TestABackupWhoseLogWasCopiedBeforeItsSidecarStarts(t *testing.T) {
	dir, backup := t.TempDir(), t.TempDir()
	node := open(t, trailV1, reprise.Options{Dir: dir, Offline: true})
	call(t, node, walk, "a")
	require.NoError(t, node.Sync())
	require.NoError(t, os.CopyFS(backup, os.DirFS(dir)))
	call(t, node, walk, "b")
	require.NoError(t, node.Sync())
	sidecar := strings.TrimSuffix(filepath.Base(sessions(t, dir)[0]), ".rlog") + ".inflight"
	require.NoError(t, os.WriteFile(filepath.Join(backup, "sessions", sidecar), readFile(t, filepath.Join(dir, "sessions", sidecar)), 0o600))

	g := startTrail(t, backup, "")
	assert.Equal(t, "a", pathOf(g))
	assert.Len(t, gametest.Heard(g, lifecycle.SetAside), 1)
}

func TestANewGameStartsAfterACrashThatThisBuildCannotTakeUp(t *testing.T) {
	dir := t.TempDir()
	g := startTrail(t, dir, "ab")
	g.LoadScene("wood")
	walkOn(g, "cd")
	g.Crash()
	woodless := trailGame("2")
	woodless.Scenes = lifecycle.LoadedScenes(func(_ context.Context, scene string) (string, error) {
		if scene == "wood" {
			return "", errors.New("there is no wood any more")
		}
		return scene, nil
	}, func(*lifecycle.Context, string, string) error { return nil })

	_, err := reprise.Open(woodless, reprise.Options{Dir: dir, Offline: true, Logger: testLogger(t)})
	require.ErrorContains(t, err, "there is no wood any more")
	assert.Len(t, sessions(t, dir), 1)

	g = gametest.Start(t, woodless, gametest.Dir(dir), gametest.NewGame())
	assert.Len(t, gametest.Heard(g, lifecycle.SetAside), 1)
	assert.Equal(t, "ab/cd", trails(t, dir)["auto"])
}

func TestThePlayerGetsInAfterARecoveryThatKillsTheProcess(t *testing.T) {
	const variable = "TRAIL_DIR"
	if dir := os.Getenv(variable); dir != "" {
		fatal := trailGame("2")
		fatal.Types[0] = lifecycle.Define[trail]("trail", lifecycle.Handle(walk, func(*trail, *lifecycle.Context, string) error { os.Exit(7); return nil }))
		require.NoError(t, open(t, fatal, reprise.Options{Dir: dir, Offline: true, New: os.Getenv("TRAIL_NEW") == "true"}).Close())
		return
	}
	for fresh, want := range map[bool]int{true: 2, false: 5} {
		dir := t.TempDir()
		g := startTrail(t, dir, strings.Repeat("a", 200)) // more than get a keyframe each
		g.Crash()
		deaths := 0
		for ; deaths < 10; deaths++ {
			start := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
			if start.Env = append(os.Environ(), variable+"="+dir, fmt.Sprint("TRAIL_NEW=", fresh)); start.Run() == nil {
				break
			}
		}
		assert.Equal(t, want, deaths)
		assert.True(t, isHeld(strings.Repeat("a", 100), trails(t, dir)), "its last keyframe is saved")
		assert.FileExists(t, sessions(t, dir)[0]+".keep")
	}
}

func TestANewerLogOrADiskErrorStopsTheStartAndChangesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		harm func(path string) error
		want error
	}{
		"newer": {func(path string) error {
			log := readFile(t, path)
			log[8]++
			return os.WriteFile(path, log, 0o600)
		}, state.ErrNewer},
		"unreadable": {func(path string) error { return errors.Join(os.Rename(path, path+".away"), os.Symlink(path, path)) }, nil},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			startTrail(t, dir, "ab", gametest.NoReplay()).Crash()
			if name == "unreadable" && runtime.GOOS == "windows" {
				t.Skip("a symbolic link takes a privilege on Windows, and Wine makes none")
			}
			require.NoError(t, c.harm(sessions(t, dir)[0]))
			before, _ := filepath.Glob(filepath.Join(dir, "s*", "*"))
			for _, fresh := range []bool{false, true} {
				_, err := reprise.Open(trailV1, reprise.Options{Dir: dir, Offline: true, New: fresh, Logger: testLogger(t)})
				require.Error(t, err)
				assert.Equal(t, c.want != nil, errors.Is(err, state.ErrNewer))
				after, _ := filepath.Glob(filepath.Join(dir, "s*", "*"))
				assert.Equal(t, before, after)
			}
		})
	}
}
