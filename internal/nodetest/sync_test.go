package nodetest

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/internal/slotfile"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/savestore"
	"github.com/reprise/reprise/state"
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

type titleMaker struct{}

func (*titleMaker) Start(ctx *lifecycle.Context) error {
	lifecycle.Spawn(ctx, &titleScreen{})
	return nil
}

func TestPlayIsSavedOnTheWayToAVetoThatIsSpawned(t *testing.T) {
	game := trailGame("1")
	game.Types = append(game.Types, lifecycle.Define[titleMaker]("maker"))
	game.Scenes = lifecycle.NamedScenes(map[string]func(*lifecycle.Context) error{
		"field": func(*lifecycle.Context) error { return nil },
		"title": func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, state.IDFor("maker"), &titleMaker{})
			return nil
		},
	})
	g := gametest.Start(t, game)
	walkOn(g, "abc")
	g.LoadScene("title")
	g.Restart(game)
	assert.Equal(t, "abc", pathOf(g))
}

func TestContinuingFromTheTitleGivesTheGameThatWasLeftForIt(t *testing.T) {
	for name, toTitle := range map[string]func(g *gametest.Game, desktop string){
		"an older autosave arrives": func(g *gametest.Game, desktop string) {
			g.LoadScene("title")
			syncFile(t, desktop, g.Dir(), "auto.db")
		},
		"a weaker one arrives after a crash": func(g *gametest.Game, desktop string) {
			g.LoadScene("title")
			g.Crash()
			quit(startTrail(t, desktop, "x", gametest.NoReplay()))
			syncFile(t, desktop, g.Dir(), "auto.db")
			g.Restart(trailV1)
		},
		"the autosave fails": func(g *gametest.Game, _ string) {
			g.Hold("save.write")
			gametest.Begin(g, lifecycle.LoadScene, lifecycle.SceneRequest{Scene: "title"})
			g.Fail("save.write", errors.New("the disk is full"))
			g.Release()
		},
		"the game cannot be encoded": func(g *gametest.Game, _ string) {
			gametest.Send(g, spoil, bus.None{})
			g.LoadScene("title")
			quit(g)
			g.Restart(trailV1)
		},
	} {
		t.Run(name, func(t *testing.T) {
			laptop, desktop := twoComputers(t)
			g := startTrail(t, laptop, "cde", gametest.NoReplay())
			toTitle(g, desktop)
			g.Load("auto")
			assert.Equal(t, "abcde", pathOf(g))
			conflicts := 1
			if name == "the autosave fails" { // which the game has been told of, and is no sync's doing
				conflicts = 0
			}
			assert.Len(t, gametest.Heard(g, lifecycle.SaveConflict), conflicts)
		})
	}
}

func TestTheFurthestGameIsKeptWhenALoadEndsIt(t *testing.T) {
	g := startTrail(t, t.TempDir(), "a")
	g.Save("early")
	for _, steps := range []string{"bc", "defg", "hijkl", "m"} {
		walkOn(g, steps)
		g.Load("early")
		g.Restart(trailV1)
		assert.Empty(t, conflicts(t, g))
	}
	var left []string
	for name, path := range trails(t, g.Dir()) {
		if strings.HasPrefix(name, "auto-left-") {
			left = append(left, path)
		}
	}
	assert.ElementsMatch(t, []string{"adefg", "ahijkl"}, left)
}

func TestGamesWithNoMovesAndFailedStartsPushNoGameOut(t *testing.T) {
	dir := t.TempDir()
	for _, steps := range []string{"aaaa", "bb", "", "", "", "", "", "", ""} {
		quit(startTrail(t, dir, steps, gametest.NewGame()))
	}
	startTrail(t, dir, "c", gametest.NewGame()).Crash()
	for range 6 {
		_, err := reprise.Open(trailV1, reprise.Options{Dir: dir, Offline: true, Load: "typo", Logger: testLogger(t)})
		require.ErrorContains(t, err, "typo")
	}
	assert.Equal(t, map[string]string{"auto": "c", "auto-1": "", "auto-2": "", "auto-3": "", "auto-4": "bb", "auto-5": "aaaa"}, trails(t, dir))
}

func TestAStartAfterACrashLoadsTheOldAutosaveThatWasAskedFor(t *testing.T) {
	dir := t.TempDir()
	quit(startTrail(t, dir, "aaa"))
	quit(startTrail(t, dir, "bbb", gametest.NewGame()))
	startTrail(t, dir, "ccc", gametest.NewGame()).Crash()
	assert.Equal(t, "aaa", pathOf(startTrail(t, dir, "", gametest.Load("auto-1"))))
	assert.True(t, isHeld("ccc", trails(t, dir)))
}

func TestDeletingASlotForgetsOnlyWhatItHolds(t *testing.T) {
	g := startTrail(t, t.TempDir(), "abcdef")
	g.Restart(trailV1, gametest.NewGame())
	walkOn(g, "x")
	g.Save("other")
	gametest.Send(g, lifecycle.DeleteSave, lifecycle.SlotRequest{Slot: "other"})
	quit(g)
	require.NoError(t, os.RemoveAll(filepath.Join(g.Dir(), "saves")))
	g.Restart(trailV1)
	heard := gametest.Heard(g, lifecycle.SaveConflict)
	require.Len(t, heard, 2)
	require.Equal(t, "abcdef", trails(t, g.Dir())[heard[1].Slot])

	gametest.Send(g, lifecycle.DeleteSave, lifecycle.SlotRequest{Slot: heard[1].Slot})
	g.Restart(trailV1)
	assert.Equal(t, map[string]string{"auto": "x"}, trails(t, g.Dir()))
}

type hourglass struct{ Grains int }

func (h *hourglass) Tick(*lifecycle.Context, time.Duration) error {
	h.Grains++
	return nil
}

func TestAGameLeftOpenHasLessPlayThanOneWithMoreMoves(t *testing.T) {
	game := trailGame("1")
	game.Modules = []lifecycle.Module{{Name: "time", Types: []lifecycle.Type{lifecycle.Define[hourglass]("hourglass")}, Setup: func(ctx *lifecycle.Context) error {
		lifecycle.Register(ctx, state.IDFor("hourglass"), &hourglass{})
		return nil
	}}}
	for moves, want := range map[string]int{"abc": 1, "": 100} {
		laptop, desktop := gametest.Start(t, game), gametest.Start(t, game)
		walkOn(laptop, moves)
		laptop.Tick(1)
		desktop.Tick(100)
		quit(laptop)
		quit(desktop)
		syncFile(t, desktop.Dir(), laptop.Dir(), "auto.db")
		laptop.Restart(game)
		assert.Equal(t, want, gametest.Only[hourglass](laptop).Grains)
	}
}

func TestADamagedAutosaveStopsAPlainStartUntilItIsMovedAway(t *testing.T) {
	dir := t.TempDir()
	quit(startTrail(t, dir, "abc"))
	auto := savestore.New(dir).Path("auto")
	require.NoError(t, os.Truncate(auto, 9000))
	before, _ := filepath.Glob(filepath.Join(dir, "s*", "*"))
	_, err := reprise.Open(trailV1, reprise.Options{Dir: dir, Offline: true})
	require.ErrorIs(t, err, state.ErrDamaged)
	require.ErrorContains(t, err, "move that file away")
	after, _ := filepath.Glob(filepath.Join(dir, "s*", "*"))
	assert.Equal(t, before, after)

	require.NoError(t, os.Remove(auto))
	assert.Equal(t, "abc", pathOf(startTrail(t, dir, "")))
}
