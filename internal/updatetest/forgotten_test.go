package updatetest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/savestore"
	"github.com/reprise/reprise/state"
)

// without returns the release that brought a declaration, as it would be without that.
func without(text string) Build {
	d := &Declarations[slices.IndexFunc(Declarations, func(d Declaration) bool { return d.Text == text })]
	return Build{Release: d.Release, Without: d}
}

// complaints collects the errors of a test that should fail.
type complaints struct {
	*testing.T
	text string
}

func (c *complaints) Errorf(format string, args ...any) {
	c.text += fmt.Sprintf(format, args...) + "\n"
}

func leftovers(g *gametest.Game) (names []string) {
	for _, absent := range gametest.Heard(g, lifecycle.Absent) {
		for _, l := range absent.Others {
			names = append(names, l.What+" "+l.Name)
		}
	}
	return names
}

func TestWhatABuildDoesNotUnderstandIsKeptAndReportedAndComesBack(t *testing.T) {
	for forgotten, want := range map[string]string{
		`RenamedTopic("bank.due"`:    "timer bank.due",
		wasGold:                      "timer bank.matured",
		`RenamedTask("survey"`:       "task survey",
		`RenamedTopic("gate.opened"`: "signal gate.opened",
	} {
		for _, ending := range endings {
			if ending.ballast > 0 { // the new rules would then have made the last round's timers and tasks
				continue
			}
			t.Run(forgotten+" after "+ending.name, func(t *testing.T) {
				t.Parallel()
				careless := without(forgotten)
				old, game := Build{Release: careless.Release - 1}, careless.Game()
				game.Version = old.Game().Version // nor has the author raised this
				left := play(t, old, gametest.NoReplay())
				ending.end(left, old)

				g := gametest.Start(t, game, gametest.Dir(copyOf(t, left.Dir())))
				require.Contains(t, leftovers(g), want)
				g.Advance(10 * Term)
				g.Restart(game)
				require.Equal(t, []string{want}, leftovers(g))

				check := &complaints{T: t}
				gametest.CheckSaves(check, game, filepath.Join(g.Dir(), "saves"))
				what, name, _ := strings.Cut(want, " ")
				assert.Contains(t, check.text, fmt.Sprintf("the %s %q", what, name))

				mended := Build{Release: careless.Release}
				g.Restart(mended.Game())
				requireThreeRounds(t, g, mended)
			})
		}
	}
}

// start opens a node and closes it, and returns why it did not start.
func start(t *testing.T, game *lifecycle.Game, o reprise.Options) error {
	o.Offline, o.Logger = true, logger(t)
	node, err := reprise.Open(game, o)
	if err == nil {
		require.NoError(t, node.Close())
	}
	return err
}

func slotBytes(t *testing.T, dir, slot string) []byte {
	data, err := os.ReadFile(filepath.Join(dir, "saves", slot+".db"))
	require.NoError(t, err)
	return data
}

func TestAGameInASceneThatTheBuildLacksSaysWhatToDeclareAndLosesNothing(t *testing.T) {
	for _, ending := range endings[:3] {
		t.Run(ending.name, func(t *testing.T) {
			t.Parallel()
			old, game := Build{Release: SceneRenamed - 1, Ballast: ending.ballast}, without(`RenamedScene("room1"`).Game()
			game.Version = old.Game().Version
			left := play(t, old, gametest.NoReplay())
			ending.end(left, old)
			for range 4 {
				require.ErrorContains(t, start(t, game, reprise.Options{Dir: left.Dir()}), `lifecycle.RenamedScene("room1", NAME) or lifecycle.RemovedScene("room1")`)
			}
			mended := Build{Release: SceneRenamed}
			requireThreeRounds(t, gametest.Start(t, mended.Game(), gametest.Dir(left.Dir())), mended)
		})
	}
}

func TestAGameOutsideASceneThatTheBuildLacksIsToldOfIt(t *testing.T) {
	g := play(t, Build{Release: SceneRenamed - 1})
	g.LoadScene("hall")
	g.Restart(without(`RenamedScene("room1"`).Game())
	assert.Equal(t, []string{"scene room1"}, leftovers(g))
	assert.ErrorContains(t, gametest.Try(g, lifecycle.LoadScene, lifecycle.SceneRequest{Scene: "bedroom"}), "add lifecycle.RenamedScene")
	assert.ErrorContains(t, gametest.Try(g, lifecycle.LoadSave, lifecycle.SlotRequest{Slot: "early"}), `RenamedScene("room1"`)
	mended := Build{Release: SceneRenamed}
	g.Restart(mended.Game())
	requireThreeRounds(t, g, mended)
}

// spoiled returns the release that splits the shop, with a migration that does its work and then fails.
func spoiled(fail func(*lifecycle.Slot) error) *lifecycle.Game {
	game := Build{Release: ComponentSplit}.Game()
	game.Changes[len(game.Changes)-1] = lifecycle.MigrateSlot("rearrange", func(slot *lifecycle.Slot) error { return errors.Join(splitShop(slot), fail(slot)) })
	return game
}

var errSpoiled = errors.New("the till is stuck")

func TestAMigrationThatFailsLosesNothing(t *testing.T) {
	game, mended := spoiled(func(*lifecycle.Slot) error { return errSpoiled }), Build{Release: ComponentSplit}
	for _, ending := range endings {
		t.Run(ending.name, func(t *testing.T) {
			t.Parallel()
			old := Build{Release: ComponentSplit - 1, Ballast: ending.ballast}
			left := play(t, old, gametest.NoReplay())
			ending.end(left, old)
			before := slotBytes(t, left.Dir(), "auto")
			for range 4 {
				require.ErrorContains(t, start(t, game, reprise.Options{Dir: left.Dir()}), "migration 1 of the whole slot (\"rearrange\"): the till is stuck")
			}
			require.Equal(t, before, slotBytes(t, left.Dir(), "auto"))
			requireThreeRounds(t, gametest.Start(t, mended.Game(), gametest.Dir(left.Dir())), mended)
		})
	}
	for _, ending := range endings[:2] {
		t.Run("a new game after "+ending.name, func(t *testing.T) {
			t.Parallel()
			old := Build{Release: ComponentSplit - 1}
			left := play(t, old, gametest.NoReplay())
			ending.end(left, old)
			g := gametest.Start(t, game, gametest.Dir(left.Dir()), gametest.NewGame())
			require.ErrorContains(t, gametest.Try(g, lifecycle.LoadSave, lifecycle.SlotRequest{Slot: "early"}), "the till is stuck")
			require.Equal(t, 100, gametest.Ask(g, getter("hero"), struct{}{}))
			g.Restart(mended.Game(), gametest.Load("auto-1"))
			requireThreeRounds(t, g, mended)
		})
	}
}

func TestMistakesInAMigrationAreNamed(t *testing.T) {
	left := play(t, Build{Release: ComponentSplit - 1})
	slot, err := savestore.New(left.Dir()).Read("early")
	require.NoError(t, err)
	for want, mistake := range map[string]func(*lifecycle.Slot){
		"take that first":          func(s *lifecycle.Slot) { lifecycle.Put(s, "till", lifecycle.Saved[till]{ID: tillID, State: &till{}}) },
		"needs a SaveID and a Sta": func(s *lifecycle.Slot) { lifecycle.Put(s, "till", lifecycle.Saved[till]{ID: state.IDFor("other")}) },
		`its type is named "till"`: func(s *lifecycle.Slot) {
			lifecycle.Put(s, "tlil", lifecycle.Saved[till]{ID: state.IDFor("other"), State: &till{}})
		},
		"is no updatetest.till": func(s *lifecycle.Slot) { lifecycle.Take[till](s, "hero") },
		"two different SaveIDs": func(s *lifecycle.Slot) { s.Reassign(tillID, tillID) },
		"index out of range":    func(s *lifecycle.Slot) { _ = lifecycle.Take[till](s, "nothing")[0] },
	} {
		same, errs := machine.Upgrade(machine.WithApplication(spoiled(func(s *lifecycle.Slot) error { mistake(s); return nil })), slot)
		assert.ErrorContains(t, errors.Join(errs...), want)
		assert.Same(t, slot, same)
	}
}

func TestAnUpgradedSlotIsNotMigratedAgain(t *testing.T) {
	left, last := play(t, Build{}), Build{Release: Releases - 1}
	left.Save("auto")
	slot, err := savestore.New(left.Dir()).Read("auto")
	require.NoError(t, err)
	upgraded, errs := machine.Upgrade(machine.WithApplication(last.Game()), slot)
	require.Empty(t, errs)
	require.Equal(t, "bedroom", upgraded.Meta.Scene)
	dir := t.TempDir()
	require.NoError(t, savestore.New(dir).Write(upgraded, 0))
	requireThreeRounds(t, gametest.Start(t, last.Game(), gametest.Dir(dir)), last)
}

func TestABuildRefusesAGameThatHasBeenThroughMoreMigrations(t *testing.T) {
	for _, older := range []Build{{Release: ComponentSplit - 1}, {Release: ComponentsMerged}} {
		for _, ending := range endings[:2] {
			newer := Build{Release: ComponentMoved}
			left := play(t, newer, gametest.NoReplay())
			ending.end(left, newer)
			require.ErrorContains(t, start(t, older.Game(), reprise.Options{Dir: left.Dir()}), "which this build lacks: use the newer build")
		}
	}
}
