package nodetest

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/internal/slotfile"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/savestore"
)

// twoComputers returns two folders that have both played "ab".
func twoComputers(t *testing.T) (laptop, desktop string) {
	laptop, desktop = t.TempDir(), t.TempDir()
	quit(startTrail(t, laptop, "ab"))
	syncFile(t, laptop, desktop, "auto.db")
	return laptop, desktop
}

// conflicts returns the cause of each that the game has heard of, and the path in the slot that it names.
func conflicts(t *testing.T, g *gametest.Game) (heard []string) {
	for _, c := range gametest.Heard(g, lifecycle.SaveConflict) {
		heard = append(heard, c.Cause+" "+trails(t, g.Dir())[c.Slot])
	}
	return heard
}

func TestWhereBothHavePlayedOnTheOneWithMorePlayGoesOn(t *testing.T) {
	for name, end := range map[string]func(*gametest.Game){"quit": quit, "crash": (*gametest.Game).Crash} {
		for _, c := range []struct{ here, there, goesOn, offered string }{
			{"c", "xyz", "abxyz", "abc"},
			{"cde", "x", "abcde", "abx"},
			{"", "xyz", "abxyz", ""},
			{"cde", "", "abcde", ""},
		} {
			t.Run(name+"/"+c.here+"-"+c.there, func(t *testing.T) {
				laptop, desktop := twoComputers(t)
				end(startTrail(t, laptop, c.here))
				quit(startTrail(t, desktop, c.there))
				syncFile(t, desktop, laptop, "auto.db")

				g := startTrail(t, laptop, "")
				assert.Equal(t, c.goesOn, pathOf(g))
				switch {
				case c.offered != "":
					assert.Equal(t, []string{"forked " + c.offered}, conflicts(t, g))
				case c.there == "" && name == "quit":
					assert.Equal(t, []string{"rolled-back ab"}, conflicts(t, g))
				default:
					assert.Empty(t, conflicts(t, g))
				}
				g.Restart(trailV1)
				assert.Equal(t, c.goesOn, pathOf(g))
				assert.Empty(t, conflicts(t, g), "the player is asked once")
			})
		}
	}
}

func TestAnAutosaveThatArrivesUnderARunningGameIsKept(t *testing.T) {
	laptop, desktop := twoComputers(t)
	g := startTrail(t, laptop, "c")
	quit(startTrail(t, desktop, "wxyz"))
	syncFile(t, desktop, laptop, "auto.db")

	g.LoadScene("wood")
	g.LoadScene("field")
	assert.Equal(t, []string{"forked abwxyz"}, conflicts(t, g))
	assert.Len(t, trails(t, laptop), 2, "each autosave takes the place of the last")
	assert.True(t, isHeld("abc//", trails(t, laptop)))

	walkOn(g, "de")
	quit(g)
	assert.Equal(t, "abc//de", trails(t, laptop)["auto"], "it has more play now")
	assert.True(t, isHeld("abwxyz", trails(t, laptop)))
}

func TestThePlayersChoiceStandsOnBothComputers(t *testing.T) {
	laptop, desktop := twoComputers(t)
	quit(startTrail(t, laptop, "c"))
	quit(startTrail(t, desktop, "xyz"))
	syncFile(t, desktop, laptop, "auto.db")
	g := startTrail(t, laptop, "")
	g.Load(gametest.Heard(g, lifecycle.SaveConflict)[0].Slot)
	quit(g)

	syncFile(t, laptop, desktop, "auto.db")
	g = startTrail(t, desktop, "")
	assert.Equal(t, "abc", pathOf(g))
	assert.Equal(t, []string{"lost abxyz"}, conflicts(t, g), "only the autosave was synced")
}

func TestANewGameOnAnotherComputerIsNoConflict(t *testing.T) {
	laptop, desktop := twoComputers(t)
	quit(startTrail(t, desktop, "n", gametest.NewGame()))
	syncFile(t, desktop, laptop, "auto.db")
	syncFile(t, desktop, laptop, "auto-1.db")
	g := startTrail(t, laptop, "")
	assert.Equal(t, "n", pathOf(g))
	assert.Empty(t, conflicts(t, g))
}

func TestMissingSavesComeBackFromTheLogs(t *testing.T) {
	dir := t.TempDir()
	g := startTrail(t, dir, "abc")
	g.LoadScene("title")
	quit(g)
	require.NoError(t, os.RemoveAll(filepath.Join(dir, "saves")))

	g = gametest.Start(t, trailGame("2"), gametest.Dir(dir))
	assert.Equal(t, "abc", pathOf(g))
	assert.Equal(t, []string{"rolled-back "}, conflicts(t, g))
}

func TestAnAutosaveThatWasRemovedOnPurposeStaysAway(t *testing.T) {
	dir := t.TempDir()
	g := startTrail(t, dir, "abc")
	g.LoadScene("title")
	gametest.Send(g, lifecycle.DeleteSave, lifecycle.SlotRequest{Slot: "auto"})
	g.Restart(trailV1)
	assert.Empty(t, pathOf(g))

	walkOn(g, "de")
	quit(g)
	_, err := slotfile.Folder(dir).File("auto").Discard()
	require.NoError(t, err)
	require.NoError(t, open(t, trailV1, reprise.Options{Dir: dir, Offline: true}).Close())
	assert.Equal(t, map[string]string{"auto": ""}, trails(t, dir))
}

func TestAnAutosaveThatAToolPutThereIsLoadedAsItIs(t *testing.T) {
	for name, end := range map[string]func(*gametest.Game){"quit": quit, "crash": (*gametest.Game).Crash} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			g := startTrail(t, dir, "a")
			g.Save("early")
			walkOn(g, "bcd")
			end(g)
			early, err := savestore.New(dir).Read("early")
			require.NoError(t, err)
			_, err = slotfile.Folder(dir).File("auto").Replace(early)
			require.NoError(t, err)

			g = startTrail(t, dir, "x")
			assert.Equal(t, "ax", pathOf(g))
			assert.Empty(t, conflicts(t, g))
			assert.True(t, isHeld("abcd", trails(t, dir)))
			g.Crash()
			assert.Equal(t, "ax", pathOf(startTrail(t, dir, "")), "it is loaded once")
		})
	}
}

func TestRotationKeepsTheFurthestGame(t *testing.T) {
	g := startTrail(t, t.TempDir(), "a")
	g.Save("early")
	walkOn(g, "bcdefgh")
	g.LoadScene("wood")
	for range 9 {
		g.Load("early")
		g.LoadScene("wood")
	}
	slots := trails(t, g.Dir())
	assert.Len(t, slots, 7)
	assert.Equal(t, "abcdefgh/", slots["auto-5"])
}

func TestTheBranchesWithTheLeastPlayGoFirst(t *testing.T) {
	laptop, desktop := twoComputers(t)
	g := startTrail(t, laptop, strings.Repeat("l", 20))
	for _, n := range []int{5, 1, 12, 2, 6, 7, 8, 9, 10, 11, 4, 3} {
		other := t.TempDir()
		syncFile(t, desktop, other, "auto.db")
		quit(startTrail(t, other, strings.Repeat("x", n)))
		syncFile(t, other, laptop, "auto.db")
		g.LoadScene("wood")
	}
	var kept []int
	for name, path := range trails(t, laptop) {
		if name != "auto" {
			kept = append(kept, len(path)-len("ab"))
		}
	}
	slices.Sort(kept)
	assert.Equal(t, []int{3, 4, 5, 6, 7, 8, 9, 10, 11, 12}, kept)
}

func TestPlayIsSavedOnTheWayToAVeto(t *testing.T) {
	g := startTrail(t, t.TempDir(), "abc")
	g.LoadScene("title")
	g.Restart(trailV1)
	assert.Equal(t, "abc", pathOf(g))

	walkOn(g, "d")
	gametest.Send(g, lifecycle.AddScene, lifecycle.SceneRequest{Scene: "title"})
	g.Restart(trailV1)
	assert.Equal(t, "abcd", pathOf(g))

	titled := *trailV1
	titled.FirstScene = "title"
	g.Restart(&titled)
	walkOn(g, "e")
	gametest.Send(g, lifecycle.NewGame, bus.None{})
	g.Restart(&titled)
	assert.Equal(t, "abcde", pathOf(g))

	g.LoadScene("wood")
	assert.Len(t, gametest.Heard(g, lifecycle.SaveWritten), 1, "a scene that cannot veto is saved once, after the change")
}

func TestTheLastAutosaveFromBeforeAPanicIsKept(t *testing.T) {
	g := startTrail(t, t.TempDir(), "abc")
	g.LoadScene("wood")
	for range 9 {
		require.ErrorContains(t, g.Submit(bus.Message{Topic: stumble.Topic()}).Err(), "stumbled")
		g.LoadScene("wood")
	}
	assert.Equal(t, "abc/", trails(t, g.Dir())["auto-5"])
	assert.Equal(t, "abc/"+strings.Repeat("!/", 8), trails(t, g.Dir())["auto-1"])
}
