package lifecycle_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/savestore"
	"github.com/reprise/reprise/state"
)

type crate struct{ At Point }

var crateType = lifecycle.Define[crate]("crate")

func slotBytes(g *gametest.Game, slot string) []byte {
	return must(os.ReadFile(savestore.New(g.Dir()).Path(slot)))
}

// brittle cannot be encoded while it is negative.
type brittle int

func (b brittle) MarshalCBOR() ([]byte, error) {
	if b < 0 {
		return nil, errors.New("it is in pieces")
	}
	return state.Encode(int(b))
}

func (b *brittle) UnmarshalCBOR(data []byte) error { return state.Decode(data, (*int)(b)) }

type vase struct{ Worth brittle }

func TestSaveThatCannotEncodeNamesTheComponentAndKeepsTheSlot(t *testing.T) {
	game := newPuppet(func(c ctx) {
		for _, name := range []string{"left", "middle", "right"} {
			lifecycle.Register(c, state.IDFor(name), &vase{1})
		}
	}, lifecycle.Define[vase]("vase"))
	g := gametest.Start(t, game.Game, gametest.Lenient(), gametest.NoReplay())
	g.Save("shelf")
	before := slotBytes(g, "shelf")
	game.do(t, g, func(c ctx) {
		for ref, v := range lifecycle.All[vase](c) {
			if v.Worth = 2; ref.SaveID == state.IDFor("middle") {
				v.Worth = -1
			}
		}
	})
	err := gametest.Try(g, lifecycle.WriteSave, lifecycle.SaveRequest{Slot: "shelf"})
	assert.ErrorIs(t, err, bus.ErrFailed)
	assert.ErrorContains(t, err, fmt.Sprintf("vase %v (global) cannot be encoded", state.IDFor("middle")))
	assert.Equal(t, before, slotBytes(g, "shelf"))
	g.Load("shelf")
	assert.Equal(t, []vase{{1}, {1}, {1}}, gametest.All[vase](g))
}

func TestDuplicateSaveIDIsRefusedWhateverItsCase(t *testing.T) {
	const upper, lower = "6F1C2A9E-0B7D-4C3E-9A55-1D2E3F405162", "6f1c2a9e-0b7d-4c3e-9a55-1d2e3f405162"
	first := func(c ctx) { lifecycle.Register(c, state.MustID(upper), &crate{}) }
	second := func(c ctx) { lifecycle.Register(c, state.MustID(lower), &vase{}) }
	want := "the SaveID of vase " + lower + " (global) is already that of crate " + lower + " (global)"

	game := newPuppet(first, crateType, lifecycle.Define[vase]("vase"))
	g := gametest.Start(t, game.Game, gametest.Lenient())
	assert.ErrorContains(t, game.try(g, second), want)
	assert.Len(t, gametest.All[crate](g), 1)

	game = newPuppet(func(c ctx) { first(c); second(c) }, crateType, lifecycle.Define[vase]("vase"))
	assert.ErrorContains(t, gametest.Start(t, game.Game, gametest.MayStop()).Err(), want)
}

func TestSpawnedComponentsKeepTheirIDsAndPlaces(t *testing.T) {
	game := newPuppet(nil, crateType)
	g := gametest.Start(t, game.Game)
	spawn := func(c ctx) { lifecycle.Spawn(c, &crate{}) }
	for range 3 {
		game.do(t, g, spawn)
	}
	ids := gametest.IDs[crate](g)
	game.do(t, g, func(c ctx) {
		for i, id := range ids {
			moved, _ := lifecycle.RefTo[crate](id).Get(c)
			moved.At = Point{i, 7}
		}
		c.Destroy(ids[1])
	})
	g.Save("yard")
	g.Restart(game.Game, gametest.NewGame())
	g.Load("yard")
	assert.Equal(t, []state.SaveID{ids[0], ids[2]}, gametest.IDs[crate](g))
	assert.Equal(t, []crate{{Point{0, 7}}, {Point{2, 7}}}, gametest.All[crate](g))
	game.do(t, g, spawn)
	assert.NotContains(t, ids, gametest.IDs[crate](g)[2])
}

// dice draws in each start-up hook, and takes its time to start.
type dice struct{ Rolls []int }

var warmUp = lifecycle.NewTask("warm-up", func(context.Context, int) (int, error) { return 0, nil })

func (*dice) Init(c ctx) error  { warmUp.Start(c, c.Rand().Int()); return nil }
func (*dice) Start(c ctx) error { c.Rand().Int(); return nil }

func TestGeneratorGoesOnFromTheSaveHoweverSlowTheLoad(t *testing.T) {
	game := one(dice{}, lifecycle.OnDone(warmUp, func(*dice, ctx, int, error) error { return nil }))
	g := gametest.Start(t, game.Game)
	roll := func() []int {
		game.do(t, g, func(c ctx) { it[dice](c).Rolls = c.Rand().Perm(10) })
		return gametest.Only[dice](g).Rolls
	}
	first := roll()
	g.Save("table")
	second := roll()
	assert.NotEqual(t, first, second)

	g.Restart(game.Game, gametest.Load("table"), gametest.Seed(99), gametest.Hold("warm-up"))
	g.Advance(30 * time.Second)
	g.Release()
	assert.Equal(t, second, roll())
}

type awkward struct {
	Items                  []int32
	Tiles                  map[Point]string
	NaN, Inf, NegInf, Zero float64
	Big                    uint64
	Small                  int64
	Text                   string
}

func TestAwkwardStateSavesAndLoadsUnchanged(t *testing.T) {
	want := awkward{
		make([]int32, 1_000_000), map[Point]string{{1, -2}: "wall", {}: "\xff"},
		math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1), math.MaxUint64, math.MinInt64 + 1, "caf\xe9\x00",
	}
	for i := range want.Items {
		want.Items[i] = int32(i * 2147)
	}
	game := one(awkward{})
	b := startBare(t, game.Game)
	require.NoError(t, b.send(game.message(func(c ctx) { *it[awkward](c) = want })))
	require.NoError(t, b.send(must(lifecycle.WriteSave.Message(lifecycle.SaveRequest{Slot: "odd"}))))
	require.NoError(t, b.send(must(lifecycle.NewGame.Message(bus.None{}))))
	require.NoError(t, b.send(must(lifecycle.LoadSave.Message(lifecycle.SlotRequest{Slot: "odd"}))))

	var got awkward
	require.NoError(t, b.View(func(c ctx) { got = *it[awkward](c) }))
	assert.NotSame(t, &want.Items[0], &got.Items[0])
	assert.True(t, math.IsNaN(got.NaN) && math.Signbit(got.Zero))
	got.NaN, want.NaN = 0, 0
	assert.True(t, assert.ObjectsAreEqual(want, got))
}

type clockwork struct{ Wound bool }

func (*clockwork) Tick(ctx, time.Duration) error { return nil }

func TestSlotsAndKeyframesDoNotGrowWithTheSession(t *testing.T) {
	b := startBare(t, one(clockwork{}).Game)
	sizesAfter := func(ticks int) (slot, keyframe int) {
		for range ticks {
			at, _ := b.NextDue()
			tick, _ := b.Due(at)
			b.stepAt(at, tick)
			if len(b.pending) > 0 { // an autosave
				require.NoError(t, b.send(bus.Message{Topic: lifecycle.GetStatus.Topic()}))
			}
		}
		return len(records.Append(nil, must(b.Snapshot("s")).Records)), len(must(b.Keyframe()).Machine)
	}
	slot, keyframe := sizesAfter(20_000) // which is past the first autosave
	laterSlot, laterKeyframe := sizesAfter(100_000)
	assert.Equal(t, slot, laterSlot)
	assert.InDelta(t, keyframe, laterKeyframe, 32, "only its numbers have more digits")
}

func TestPausedOrIdleGameLogsNothing(t *testing.T) {
	g := gametest.Start(t, one(clockwork{}).Game)
	gametest.Send(g, lifecycle.Pause, lifecycle.PauseRequest{Paused: true})
	logged := len(g.Messages())
	g.Advance(1000 * time.Hour)
	assert.Len(t, g.Messages(), logged)

	g = gametest.Start(t, one(crate{}).Game)
	g.Advance(5 * time.Minute) // the autosave of the new game
	gametest.Expect(g, lifecycle.SaveWritten, lifecycle.SlotRequest{Slot: "auto"})
	logged = len(g.Messages())
	g.Advance(1000 * time.Hour)
	assert.Len(t, g.Messages(), logged)
}

func TestFiveOldAutosavesAreKept(t *testing.T) {
	game := one(crate{})
	g := gametest.Start(t, game.Game)
	for i := range 7 {
		game.do(t, g, func(c ctx) { it[crate](c).At.X = i })
		g.Restart(game.Game, gametest.NewGame())
	}
	assert.Len(t, gametest.Ask(g, lifecycle.ListSaves, lifecycle.ListRequest{}), 6)
	for slot, want := range map[string]int{"auto": 6, "auto-1": 5, "auto-5": 1} {
		g.Load(slot)
		assert.Equal(t, want, gametest.Only[crate](g).At.X, slot)
	}
}

type menu struct{ Slots []string }

func TestSaveMenu(t *testing.T) {
	const name = `../Ada's "best" run: 100% ✓`
	game := one(menu{}, lifecycle.OnAnswer(lifecycle.ListSaves, func(m *menu, _ ctx, slots []state.Meta, err error) error {
		for _, meta := range slots {
			m.Slots = append(m.Slots, meta.Slot)
		}
		return err
	}), lifecycle.When(lifecycle.SystemsReady, func(_ *menu, c ctx) error {
		_, err := lifecycle.ListSaves.Ask(c, lifecycle.ListRequest{})
		assert.ErrorContains(t, err, "use Request, not Ask")
		lifecycle.ListSaves.Request(c, lifecycle.ListRequest{})
		return nil
	}))
	game.Version, game.FirstScene = "1.2.0", "cellar"
	game.Describe = func(_ ctx, meta *state.Meta) {
		meta.Custom["level"], meta.Custom["note"], meta.Thumbnail = json.RawMessage(`3`), json.RawMessage(`"none"`), []byte("drawn")
	}
	g := gametest.Start(t, game.Game)
	g.Advance(90 * time.Second)
	gametest.Send(g, lifecycle.WriteSave, lifecycle.SaveRequest{Slot: name, Custom: map[string]json.RawMessage{"note": []byte(`"boss next"`)}})
	gametest.Send(g, lifecycle.WriteSave, lifecycle.SaveRequest{Slot: "photo", Thumbnail: []byte("given")})

	slots := gametest.Ask(g, lifecycle.ListSaves, lifecycle.ListRequest{Slot: name, Thumbnails: true})
	require.Len(t, slots, 1)
	assert.Equal(t, state.Meta{
		Slot: name, Saved: time.Date(2000, 1, 1, 0, 1, 30, 0, time.UTC), PlayTime: 90 * time.Second, Scene: "cellar",
		Game: "puppet", GameVersion: "1.2.0", Session: slots[0].Session, Seq: slots[0].Seq,
		Custom: map[string]json.RawMessage{"level": []byte(`3`), "note": []byte(`"boss next"`)}, Thumbnail: []byte("drawn"),
	}, slots[0])
	assert.Equal(t, "given", string(gametest.Ask(g, lifecycle.ListSaves, lifecycle.ListRequest{Slot: "photo", Thumbnails: true})[0].Thumbnail))
	assert.Empty(t, gametest.Ask(g, lifecycle.ListSaves, lifecycle.ListRequest{Slot: "photo"})[0].Thumbnail)
	assert.Empty(t, gametest.Ask(g, lifecycle.ListSaves, lifecycle.ListRequest{Slot: "never saved"}))

	gametest.Send(g, lifecycle.DeleteSave, lifecycle.SlotRequest{Slot: "photo"})
	assert.ErrorIs(t, gametest.Try(g, lifecycle.DeleteSave, lifecycle.SlotRequest{Slot: "photo"}), bus.ErrNoHandler)
	assert.ErrorIs(t, gametest.Try(g, lifecycle.WriteSave, lifecycle.SaveRequest{}), bus.ErrBadPayload)
	g.Load(name)
	assert.Equal(t, []string{name}, gametest.Only[menu](g).Slots)
}

func TestUnreadableSlotChangesNothingAndStopsBoot(t *testing.T) {
	game := one(crate{})
	g := gametest.Start(t, game.Game)
	g.Quit()
	path := savestore.New(g.Dir()).Path("auto")
	require.NoError(t, os.WriteFile(path, []byte("not a save"), 0o600))
	g.Restart(game.Game, gametest.MayStop())
	assert.ErrorIs(t, g.Err(), state.ErrDamaged)

	g.Restart(game.Game, gametest.NewGame())
	game.do(t, g, func(c ctx) { it[crate](c).At.X = 4 })
	assert.ErrorIs(t, gametest.Try(g, lifecycle.LoadSave, lifecycle.SlotRequest{Slot: "auto"}), bus.ErrFailed)
	assert.Equal(t, 4, gametest.Only[crate](g).At.X)
	assert.Equal(t, "not a save", string(slotBytes(g, "auto")))
}

func TestSaveOfAnotherGameIsRefused(t *testing.T) {
	g := gametest.Start(t, one(crate{}).Game)
	g.Quit()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(dir, "saves"), os.DirFS(filepath.Join(g.Dir(), "saves"))))
	g = gametest.Start(t, &lifecycle.Game{Name: "chess"}, gametest.Dir(dir), gametest.MayStop())
	assert.ErrorContains(t, g.Err(), `a save of the game "puppet", and this is "chess"`)
}

func TestRememberedSceneOutlivesItsFile(t *testing.T) {
	files := map[string]int{"yard": 3, "shed": 1}
	game := newPuppet(nil, crateType)
	game.FirstScene, game.Scenes = "yard", lifecycle.LoadedScenes(
		func(_ context.Context, scene string) (int, error) {
			if files[scene] == 0 {
				return 0, fs.ErrNotExist
			}
			return files[scene], nil
		},
		func(c ctx, scene string, crates int) error {
			for i := range crates {
				lifecycle.Register(c, state.IDFor(fmt.Sprint(scene, i)), &crate{})
			}
			return nil
		}).Remembered()
	g := gametest.Start(t, game.Game)
	clear(files)
	g.Restart(game.Game)
	assert.Len(t, gametest.All[crate](g), 3)
	assert.ErrorIs(t, gametest.Try(g, lifecycle.LoadScene, lifecycle.SceneRequest{Scene: "shed"}), bus.ErrNoHandler)
}

type satchel struct {
	Coins []int
	Keys  map[string]bool
}

func TestASaveHoldsTheMomentAtWhichItWasCut(t *testing.T) {
	game := one(satchel{[]int{1}, map[string]bool{"brass": true}})
	b := startBare(t, game.Game)
	var kept *satchel
	require.NoError(t, b.send(game.message(func(c ctx) { kept = it[satchel](c) })))
	kept.Coins[0] = 2 // nothing marks this change
	b.stepAt(0, must(lifecycle.WriteSave.Message(lifecycle.SaveRequest{Slot: "then"})))
	require.Len(t, b.pending, 1)
	require.NoError(t, b.send(game.message(func(c ctx) { it[satchel](c).Coins[0], it[satchel](c).Keys["iron"] = 3, true })))

	require.NoError(t, b.send(must(lifecycle.LoadSave.Message(lifecycle.SlotRequest{Slot: "then"}))))
	require.NoError(t, b.View(func(c ctx) {
		assert.Equal(t, &satchel{[]int{2}, map[string]bool{"brass": true}}, it[satchel](c))
	}))
}

type album struct {
	Photo []byte
	Notes map[string]json.RawMessage
}

func TestASavesDescriptionSharesNothingWithTheGame(t *testing.T) {
	game := one(album{[]byte("then"), map[string]json.RawMessage{"level": []byte("1")}})
	game.Describe = func(c ctx, meta *state.Meta) { meta.Thumbnail, meta.Custom = it[album](c).Photo, it[album](c).Notes }
	b := startBare(t, game.Game)
	b.stepAt(0, must(lifecycle.WriteSave.Message(lifecycle.SaveRequest{Slot: "then", Custom: map[string]json.RawMessage{"asked": []byte("true")}})))
	require.Len(t, b.pending, 1)
	require.NoError(t, b.send(game.message(func(c ctx) {
		a := it[album](c)
		assert.NotContains(t, a.Notes, "asked", "a replay would not have it")
		copy(a.Photo, "late")
		a.Notes["level"][0] = '2'
	})))

	meta := must(b.store.Meta("then"))
	assert.Equal(t, "then", string(meta.Thumbnail))
	assert.Equal(t, map[string]json.RawMessage{"level": []byte("1"), "asked": []byte("true")}, meta.Custom)
}

type (
	// metronome counts what reaches it. A bystander does so too, and lives through loads.
	metronome struct{ Beats, Ticks int }
	bystander struct{ metronome }
)

var beat = bus.NewEvent[bus.None]("test", "beat")

func (m *metronome) Tick(ctx, time.Duration) error { m.Ticks++; return nil }

func TestALoadedComponentInheritsNothingFromTheOneThatItReplaces(t *testing.T) {
	game := newPuppet(func(c ctx) {
		lifecycle.Register(c, itID, &metronome{})
		for _, name := range []string{"a", "b", "c"} { // so many that a load leaves the lists untidied
			lifecycle.Register(c, state.IDFor(name), &bystander{})
		}
	},
		lifecycle.Define[metronome]("metronome", lifecycle.On(beat, func(m *metronome, c ctx, _ bus.None) error {
			m.Beats++
			lifecycle.Schedule(c, beat, bus.None{}, lifecycle.Timer{After: time.Minute})
			return nil
		})),
		lifecycle.Define[bystander]("bystander", lifecycle.Unsaved(), lifecycle.On(beat, func(*bystander, ctx, bus.None) error { return nil })))
	g := gametest.Start(t, game.Game)
	g.Save("silent")
	raise := game.message(func(c ctx) { beat.Raise(c, bus.None{}) })
	must(g.Call(t.Context(), raise))

	g.Load("silent")
	g.Advance(2 * time.Minute)
	assert.Zero(t, gametest.Only[metronome](g).Beats, "the timer belonged to the old world")
	before := gametest.Only[metronome](g).Ticks
	g.Tick(1)
	must(g.Call(t.Context(), raise))
	assert.Equal(t, metronome{Beats: 1, Ticks: before + 1}, gametest.Only[metronome](g))
}
