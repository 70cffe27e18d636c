package lifecycle_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/savestore"
	"github.com/reprise/reprise/state"
)

type (
	gear  interface{ weight() int }
	blade struct{ Wear int }
	loaf  struct{ Slices int }
	wand  struct{ Charges int }
	stats struct{ Might int }

	adventurer struct {
		Bag     []gear
		Held    gear
		Body    stats
		Trained *stats
	}
)

func (*blade) weight() int { return 3 }
func (loaf) weight() int   { return 1 }
func (*wand) weight() int  { return 2 }

var (
	ownGear = state.CasesOf(map[string]gear{"blade": &blade{}, "loaf": loaf{}})
	wandMod = lifecycle.Module{Name: "wands", Cases: []state.Cases{state.CasesOf(map[string]gear{"wand": &wand{}})}}
)

// adventure is a game whose adventurer holds what is also in the bag, and has a pointer to a field of their own.
func adventure(options ...lifecycle.Option) *puppet {
	p := newPuppet(func(c ctx) {
		a := &adventurer{Bag: []gear{loaf{4}, &blade{}}}
		a.Held, a.Trained = a.Bag[1], &a.Body
		lifecycle.Register(c, itID, a)
	}, lifecycle.Define[adventurer]("it", options...))
	p.Cases = []state.Cases{ownGear}
	return p
}

func train(c ctx) {
	a := it[adventurer](c)
	a.Held.(*blade).Wear++
	a.Trained.Might++
}

func TestSharedPointersOutliveLoadsCrashesAndRefusals(t *testing.T) {
	p := adventure()
	g := gametest.Start(t, p.Game)
	p.do(t, g, train)
	g.Save("one")
	upgraded, errs := machine.Upgrade(p.Game, must(savestore.New(g.Dir()).Read("one")))
	require.Empty(t, errs)
	require.Contains(t, upgraded.Records, recordsOf(g, "one")[itID])
	g.Load("one")
	p.do(t, g, train)
	p.code = append(p.code, func(c ctx) error { train(c); return bus.ErrRefused })
	require.ErrorIs(t, gametest.Try(g, runCode, len(p.code)-1), bus.ErrRefused)
	g.Crash()
	g.Restart(p.Game)
	p.do(t, g, train)

	a := gametest.Only[adventurer](g)
	assert.Equal(t, []gear{loaf{4}, &blade{3}}, a.Bag)
	assert.Equal(t, stats{3}, a.Body)
}

func TestARecordWithAnUnknownCaseIsKeptAndReported(t *testing.T) {
	modded, plain := adventure(), adventure()
	modded.Modules = []lifecycle.Module{wandMod}
	g := gametest.Start(t, modded.Game)
	modded.do(t, g, func(c ctx) {
		it[adventurer](c).Held = &wand{7}
		lifecycle.Spawn(c, &adventurer{Bag: []gear{&wand{8}}})
		lifecycle.Spawn(c, &adventurer{Bag: []gear{loaf{9}}})
	})
	ids, before := gametest.IDs[adventurer](g), gametest.All[adventurer](g)

	g.Restart(plain.Game, gametest.Lenient())
	var absent []lifecycle.Absentee
	for _, report := range gametest.Heard(g, lifecycle.Absent) {
		absent = append(absent, report.Records...)
	}
	assert.ElementsMatch(t, []lifecycle.Absentee{{ID: ids[0], Type: "it", Known: true, Case: "wand"}, {ID: ids[1], Type: "it", Known: true, Case: "wand"}}, absent)
	failures := gametest.Heard(g, lifecycle.Failed)
	require.Len(t, failures, 1, "Setup registered one of them, and it cannot start")
	assert.Contains(t, failures[0].Cause, `.Held holds the case "wand"`)
	assert.Equal(t, before[2:], gametest.All[adventurer](g))

	g.Restart(modded.Game)
	assert.Equal(t, before, gametest.All[adventurer](g))
}

func TestCasesReachTasksScenesAndMigrations(t *testing.T) {
	type older struct{ Items []gear }
	mend := lifecycle.NewTask("mend", func(_ context.Context, in gear) (gear, error) { return &blade{in.(*blade).Wear - 1}, nil })
	v1 := one(older{[]gear{&blade{5}}})
	v2 := adventure(
		lifecycle.Migrate(func(old older) (adventurer, error) { return adventurer{Bag: old.Items, Held: old.Items[0]}, nil }),
		lifecycle.Handle(bus.NewCommand[bus.None]("gear", "mend"), func(a *adventurer, c ctx, _ bus.None) error { mend.Start(c, a.Held); return nil }),
		lifecycle.OnDone(mend, func(a *adventurer, _ ctx, out gear, err error) error { *a.Held.(*blade) = *out.(*blade); return err }),
	)
	v1.Cases, v2.FirstScene = v2.Cases, "shop"
	v2.Scenes = lifecycle.LoadedScenes(
		func(context.Context, string) (gear, error) { return loaf{2}, nil },
		func(c ctx, scene string, stock gear) error {
			lifecycle.Register(c, state.IDFor(scene), &adventurer{Held: stock})
			return nil
		})
	g := gametest.Start(t, v1.Game)
	g.Restart(v2.Game)
	g.LoadScene("inn")
	gametest.Send(g, bus.NewCommand[bus.None]("gear", "mend").To(itID), bus.None{})
	assert.Equal(t, []gear{&blade{4}}, gametest.State[adventurer](g, itID).Bag)
	assert.Equal(t, loaf{2}, gametest.State[adventurer](g, state.IDFor("inn")).Held)
}

func TestACaseTakesItsDefaults(t *testing.T) {
	type oldBlade struct {
		gear `cbor:"-" reprise:"transient"`
	}
	v1 := one(struct{ Bag []gear }{[]gear{oldBlade{}}})
	v1.Cases = []state.Cases{state.CasesOf(map[string]gear{"blade": oldBlade{}})}
	g := gametest.Start(t, v1.Game)
	g.Restart(adventure(lifecycle.Defaults(blade{Wear: 10}), lifecycle.Defaults(adventurer{Body: stats{2}})).Game)
	assert.Equal(t, adventurer{Bag: []gear{&blade{10}}, Body: stats{2}}, gametest.Only[adventurer](g))
}

func TestMistakesWithCasesAndDefaultsStopTheStart(t *testing.T) {
	p := adventure(lifecycle.Defaults(wand{1}))
	require.ErrorContains(t, machine.Check(p.Game), "its defaults' value belongs to lifecycle_test.wand, and lifecycle_test.adventurer holds no such struct")
	p.Cases = nil
	require.ErrorContains(t, machine.Check(p.Game), "adventurer.Held is an interface with no cases")
	p.Cases = []state.Cases{ownGear, state.CasesOf(map[string]gear{"blade": &wand{}})}
	assert.ErrorContains(t, machine.Check(p.Game), `the case "blade" of lifecycle_test.gear is both`)
}
