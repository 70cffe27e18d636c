package updatetest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/lifecycle"
)

// round does everything once. It leaves two timers pending, and the task if that is held.
func round(t *testing.T, g *gametest.Game, b Build) {
	for _, command := range []bus.Command[bus.None]{hurt, study, forge, sendOut, unlock, stash, sell, charge, putAway} {
		gametest.Send(g, command, bus.None{})
	}
	require.NoError(t, g.Submit(b.Deposit()).Err())
}

// play leaves a game in the bedroom and the cellar. Two rounds are over, and a third is under way.
func play(t *testing.T, b Build, options ...gametest.Option) *gametest.Game {
	g := gametest.Start(t, b.Game(), options...)
	g.LoadScene(b.Bedroom())
	gametest.Send(g, lifecycle.AddScene, lifecycle.SceneRequest{Scene: "cellar"})
	g.Hold(b.Task())
	round(t, g, b)
	g.Save("early")
	g.Load("early")
	g.Release()
	g.Advance(Term)
	round(t, g, b)
	g.Advance(Term)
	g.Hold(b.Task())
	round(t, g, b)
	return g
}

// requireThreeRounds lets the last round end, and checks that all was done three times.
func requireThreeRounds(t *testing.T, g *gametest.Game, b Build) {
	t.Helper()
	g.Advance(Term)
	got, want := map[string]int{}, map[string]int{"hero": 70, "wizard": 3, "armoury": 21, "scout": 120, "chest": 3, "bank": 150, "shop": 7, "takings": 9, "safe": 12}
	g.LoadScene(b.chest().scene)
	for name := range want {
		got[name] = gametest.Ask(g, getter(name), bus.None{})
	}
	require.Equal(t, want, got)

	woken := gametest.Ask(g, getter("gate"), bus.None{})
	gametest.Send(g, unlock, bus.None{})
	require.Equal(t, woken, gametest.Ask(g, getter("gate"), bus.None{}), "the signal had been raised")

	gametest.Expect(g, lifecycle.Absent)
	gametest.Expect(g, lifecycle.Unapplied)
	gametest.Expect(g, lifecycle.SetAside)
}

// past lets a recovery point be taken where the game stands.
func past(g *gametest.Game) {
	gametest.Send(g, lifecycle.Pause, lifecycle.PauseRequest{By: "test", Paused: true})
	g.Advance(31 * time.Second)
	gametest.Send(g, lifecycle.Pause, lifecycle.PauseRequest{By: "test"})
}

const fetch = "scene.fetch" // the task that gets a scene's data

// endings are the ways in which a release leaves its data folder to the next.
var endings = []struct {
	name    string
	ballast int
	end     func(*gametest.Game, Build)
	scenes  func(Build) []string
}{
	{"a save", 0, func(g *gametest.Game, _ Build) {
		g.Save("auto")
		g.Crash()
		_ = os.RemoveAll(filepath.Join(g.Dir(), "sessions"))
	}, bothScenes},
	{"a crash", 0, func(g *gametest.Game, _ Build) { g.Crash() }, bothScenes},
	{"a crash long after a recovery point", 1100 << 10, func(g *gametest.Game, _ Build) { g.Crash() }, bothScenes},
	{"a crash in a load", 0, func(g *gametest.Game, _ Build) {
		g.Save("late")
		g.Hold(fetch)
		gametest.Begin(g, lifecycle.LoadSave, lifecycle.SlotRequest{Slot: "late"})
		past(g)
		g.Crash()
	}, bothScenes},
	{"a crash in a scene change", 0, func(g *gametest.Game, b Build) {
		g.LoadScene("hall")
		g.Hold(fetch)
		gametest.Begin(g, lifecycle.LoadScene, lifecycle.SceneRequest{Scene: b.Bedroom()})
		past(g)
		g.Crash()
	}, func(b Build) []string { return []string{b.Bedroom()} }},
}

func bothScenes(b Build) []string { return []string{b.Bedroom(), "cellar"} }

func copyOf(t *testing.T, dir string) string {
	other := t.TempDir()
	require.NoError(t, os.CopyFS(other, os.DirFS(dir)))
	return other
}

func scenesOf(g *gametest.Game) (scenes []string) {
	g.View(func(ctx *lifecycle.Context) { scenes = ctx.Scenes() })
	return scenes
}

// eachUpdate runs a test for every release from one on, that one included.
func eachUpdate(t *testing.T, from Release, test func(*testing.T, Build)) {
	for to := from; to < Releases; to++ {
		t.Run(fmt.Sprint("to ", to), func(t *testing.T) { test(t, Build{Release: to}) })
	}
}

func TestEveryReleaseGoesOnFromEveryEarlierOne(t *testing.T) {
	for from := range Releases {
		for _, ending := range endings {
			t.Run(fmt.Sprint(ending.name, " of ", from), func(t *testing.T) {
				t.Parallel()
				old := Build{Release: from, Ballast: ending.ballast}
				left := play(t, old, gametest.NoReplay())
				ending.end(left, old)
				eachUpdate(t, from, func(t *testing.T, b Build) {
					options := []gametest.Option{gametest.Dir(copyOf(t, left.Dir()))}
					if b.Release != Releases-1 {
						options = append(options, gametest.NoReplay())
					}
					g := gametest.Start(t, b.Game(), options...)
					require.Equal(t, ending.scenes(b), scenesOf(g))
					requireThreeRounds(t, g, b)
				})
			})
		}
	}
}

func TestEveryReleasePassesTheCheckOfEveryEarlierOnesSaves(t *testing.T) {
	for from := range Releases {
		t.Run(fmt.Sprint(from), func(t *testing.T) {
			t.Parallel()
			left := play(t, Build{Release: from})
			saves := t.TempDir()
			require.NoError(t, os.CopyFS(saves, os.DirFS(filepath.Join(left.Dir(), "saves"))))
			eachUpdate(t, from, func(t *testing.T, b Build) { gametest.CheckSaves(t, b.Game(), saves) })
		})
	}
}

func TestOneGameLivesThroughEveryReleaseInTurn(t *testing.T) {
	for _, crashes := range []bool{false, true} {
		g := play(t, Build{})
		g.Save("auto")
		for r := First + 1; r < Releases; r++ {
			b := Build{Release: r}
			if crashes {
				g.Crash()
			}
			g.Restart(b.Game(), gametest.Hold(b.Task()))
			require.True(t, slices.Contains(scenesOf(g), b.Bedroom()))
		}
		g.Release()
		requireThreeRounds(t, g, Build{Release: Releases - 1})
	}
}
