package updatetest

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/tools/release"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

type (
	changeList = []lifecycle.Change
	builders   = map[string]func(*lifecycle.Context) error

	dimes   struct{ N int }
	dollars struct{ N int }
	vault   struct{ N int }
)

var toDimes = lifecycle.Migrate(func(old dollars) (dimes, error) { return dimes{old.N * 10}, nil })

func withDimes(name string, n int, o ...lifecycle.Option) part {
	return define(name, "", dimes{n}, func(d *dimes) int { return d.N }, o...)
}

func withVault(name string, n int, o ...lifecycle.Option) part {
	return define(name, "", vault{n}, func(v *vault) int { return v.N }, o...)
}

// retired returns a type that nothing registers any more.
func retired(p part) part {
	p.register = func(*lifecycle.Context) {}
	return p
}

func migration(name string, do func(*lifecycle.Slot)) lifecycle.Change {
	return lifecycle.MigrateSlot(name, func(slot *lifecycle.Slot) error { do(slot); return nil })
}

// merges adds each till, as a T, to the safe.
func merges[T ~struct{ N int }]() lifecycle.Change {
	return migration("merge", func(slot *lifecycle.Slot) {
		safe := lifecycle.Take[vault](slot, "safe")[0]
		for _, old := range lifecycle.Take[T](slot, "till") {
			safe.State.N += vault(*old.State).N
		}
		lifecycle.Put(slot, "safe", safe)
	})
}

// splits makes a till, as a T, with as much as the safe has.
func splits[T ~struct{ N int }]() lifecycle.Change {
	return migration("split", func(slot *lifecycle.Slot) {
		safe := lifecycle.Take[vault](slot, "safe")[0]
		lifecycle.Put(slot, "till", lifecycle.Saved[T]{ID: state.IDFor("till"), State: new(T(*safe.State))})
		lifecycle.Put(slot, "safe", safe)
	})
}

// problems records each release, and returns what the check says of the last.
func problems(t *testing.T, releases ...*lifecycle.Game) (text string) {
	path := filepath.Join(t.TempDir(), "shapes.txt")
	for i, game := range releases {
		require.Empty(t, text, "release %d", i)
		verdict, err := release.Record(game, path)
		require.NoError(t, err)
		for _, p := range verdict.Problems {
			text += fmt.Sprintln(p)
		}
	}
	return text
}

func TestAPlayerWhoSkipsAReleaseGetsTheSameGame(t *testing.T) {
	type (
		mortal struct{ N int }
		lucky  struct{ N, Lives int }
		loved  struct{ N, Hearts int }
		stray  struct{ N int }
	)
	safe := withVault("safe", 1)
	purse, renamed := withDimes("purse", 50), withDimes("till", 50, lifecycle.Renamed("purse"))
	renamed.register = purse.register
	noPurse, noTill := lifecycle.RemovedTopic("purse.get"), lifecycle.RemovedTopic("till.get")
	hero := func(o ...lifecycle.Option) *lifecycle.Game {
		o = append(o, lifecycle.Migrate(func(old lucky) (loved, error) { return loved{old.N, old.Lives * 2}, nil }))
		return gameOf("g", nil, define("hero", "", loved{}, func(l *loved) int { return l.Hearts }, o...))
	}
	house := func(scene string, changes ...lifecycle.Change) *lifecycle.Game {
		till, g := withDimes("till", 50), gameOf("g", changes, safe)
		scenes := builders{"hall": func(*lifecycle.Context) error { return nil }}
		if scene == "cellar" {
			scenes[scene] = func(ctx *lifecycle.Context) error { till.register(ctx); return nil }
		}
		g.Types, g.FirstScene, g.Scenes = append(g.Types, till.Type), scene, lifecycle.NamedScenes(scenes)
		return g
	}
	noCellar := lifecycle.RemovedScene("cellar")

	for name, c := range map[string]struct {
		first, second, third *lifecycle.Game
		ask                  string
		want                 int
		mistakes             map[string]*lifecycle.Game // in place of the third, by what the check says
	}{
		"a renamed type is merged away": {
			gameOf("g", nil, purse, safe), gameOf("g", changeList{noPurse}, renamed, safe),
			gameOf("g", changeList{noPurse, merges[dimes]()}, retired(renamed), safe), "safe", 51,
			map[string]*lifecycle.Game{"keep that Define": gameOf("g", changeList{noPurse, noTill, merges[dimes](), lifecycle.RemovedType("purse")}, safe)},
		},
		"a migrated type is merged away": {
			gameOf("g", nil, withDimes("till", 5), safe), gameOf("g", nil, withDimes("till", 50, toDimes), safe),
			gameOf("g", changeList{merges[dimes]()}, retired(withDimes("till", 0, toDimes)), safe), "safe", 51,
			map[string]*lifecycle.Game{
				"keep that Define":         gameOf("g", changeList{noTill, merges[dimes]()}, safe),
				"would not be migrated to": gameOf("g", changeList{merges[stray]()}, retired(withDimes("till", 0, toDimes)), safe),
				"none of its versions":     gameOf("g", changeList{merges[dimes](), splits[stray]()}, withDimes("till", 0, toDimes), safe),
			},
		},
		"a type that was put is migrated": {
			gameOf("g", nil, safe), gameOf("g", changeList{splits[dimes]()}, safe, withDimes("till", 0)),
			gameOf("g", changeList{splits[dollars]()}, safe, withDimes("till", 0, toDimes)), "till", 10,
			map[string]*lifecycle.Game{
				"now puts another version": gameOf("g", changeList{splits[dimes]()}, safe, withDimes("till", 0, toDimes)),
				"no longer puts till v1":   gameOf("g", changeList{merges[dimes](), splits[dimes]()}, safe, withDimes("till", 0)),
			},
		},
		"a type with defaults is migrated": {
			gameOf("g", nil, define("hero", "", mortal{}, func(*mortal) int { return 0 })),
			gameOf("g", nil, define("hero", "", lucky{}, func(*lucky) int { return 0 }, lifecycle.Defaults(lucky{Lives: 3}))),
			hero(lifecycle.Defaults(lucky{Lives: 3})), "hero", 6,
			map[string]*lifecycle.Game{"has lost some of its Defaults": hero()},
		},
		"a migration follows the removal of a scene": {
			house("cellar"), house("hall", noCellar), house("hall", noCellar, merges[dimes]()), "safe", 1, nil,
		},
		"a scene is removed after a migration": {
			house("cellar"), house("cellar"), house("hall", merges[dimes](), noCellar), "safe", 51,
			map[string]*lifecycle.Game{
				"put the removal after": house("hall", noCellar, migration("rearrange", func(slot *lifecycle.Slot) { slot.Move(state.IDFor("till"), "hall") })),
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Empty(t, problems(t, c.first, c.second, c.third))
			each, skips := gametest.Start(t, c.first), gametest.Start(t, c.first)
			each.Restart(c.second)
			for _, g := range []*gametest.Game{each, skips} {
				g.Restart(c.third)
				assert.Equal(t, c.want, gametest.Ask(g, getter(c.ask), bus.None{}))
			}
			for says, mistake := range c.mistakes {
				assert.Contains(t, problems(t, c.first, c.second, mistake), says)
			}
		})
	}
}

func TestTheCheckFindsAMigrationThatIsPutBeforeAReleasedOne(t *testing.T) {
	named := func(name string) lifecycle.Change {
		return lifecycle.MigrateSlot(name, func(*lifecycle.Slot) error { return nil })
	}
	first := gameOf("g", changeList{named("old")}, withDimes("a", 1))
	assert.Contains(t, problems(t, first, gameOf("g", changeList{named("new"), named("old")}, withDimes("a", 1))), "in its order")
	assert.Empty(t, problems(t, first, gameOf("g", changeList{named("old"), named("new")}, withDimes("a", 1))))
	assert.ErrorContains(t, machine.Check(gameOf("g", changeList{named("old"), named("old")})), `are named "old"`)

	first = gameOf("g", changeList{merges[dimes]()}, withVault("safe", 1), withDimes("till", 1))
	modded := *first
	modded.Modules = []lifecycle.Module{{Name: "mod", Changes: changeList{splits[dimes]()}}}
	assert.Contains(t, problems(t, first, &modded), "would run before the released migration")
}

func TestTimersFollowTheirListenerOnlyIfTheyAreReassigned(t *testing.T) {
	const crops = 300
	due, sown := bus.NewEvent[int]("crop", "due"), bus.NewEvent[bus.None]("crop", "sown", bus.Open)
	first := gameOf("g", nil, withVault("safe", 0, does(begin, func(_ *vault, ctx *lifecycle.Context) {
		for range crops {
			lifecycle.Spawn(ctx, &counter{})
		}
	})))
	first.Types = append(first.Types, lifecycle.Define[counter]("crop", counts(due),
		lifecycle.On(sown, func(_ *counter, ctx *lifecycle.Context, _ bus.None) error {
			lifecycle.Schedule(ctx, due, 1, lifecycle.Timer{After: time.Second})
			return nil
		})))
	next := func(reassign bool) *lifecycle.Game {
		merge := migration("rearrange", func(slot *lifecycle.Slot) {
			for _, crop := range lifecycle.Take[counter](slot, "crop") {
				if reassign {
					slot.Reassign(crop.ID, state.IDFor("safe"))
				}
			}
		})
		g := gameOf("g", changeList{merge}, withVault("safe", 0, does(begin, func(*vault, *lifecycle.Context) {}), lifecycle.Raises(sown),
			lifecycle.On(due, func(v *vault, _ *lifecycle.Context, n int) error { v.N += n; return nil })))
		g.Types = append(g.Types, lifecycle.Define[counter]("crop"))
		return g
	}
	assert.Contains(t, problems(t, first, next(false)), "slot.Reassign")
	assert.Empty(t, problems(t, first, next(true)))

	g := gametest.Start(t, first, gametest.NoReplay())
	gametest.Send(g, begin, bus.None{})
	gametest.Publish(g, sown, bus.None{})
	g.Restart(next(true))
	g.Advance(time.Second)
	assert.Equal(t, crops, gametest.Ask(g, getter("safe"), bus.None{}))
}

func TestAGuestMovesItsComponentOutOfASceneThatTheHostHasRemoved(t *testing.T) {
	empty := func(*lifecycle.Context) error { return nil }
	chest := withDimes("chest", 0, does(begin, func(a *dimes, _ *lifecycle.Context) { a.N = 99 }))
	build := func(name string, scenes builders, changes changeList, types ...lifecycle.Type) *lifecycle.Game {
		return &lifecycle.Game{Name: name, Scenes: lifecycle.NamedScenes(scenes), Changes: changes, Types: types}
	}
	withChest := func(ctx *lifecycle.Context) error { chest.register(ctx); return nil }
	host1, guest1 := build("house", builders{"hall": empty, "cellar": empty}, nil), build("guest", builders{"hall": empty, "cellar": withChest}, nil, chest.Type)
	host2 := build("house", builders{"hall": empty}, changeList{lifecycle.RemovedScene("cellar")})
	moves := changeList{lifecycle.MigrateSlot("rearrange", func(s *lifecycle.Slot) error { s.Move(state.IDFor("chest"), "hall"); return nil }), lifecycle.RemovedScene("cellar")}
	guest2 := build("guest", builders{"hall": withChest}, moves, chest.Type)
	host1.FirstScene, host2.FirstScene, host1.Guests, host2.Guests = "hall", "hall", []*lifecycle.Game{guest1}, []*lifecycle.Game{guest2}
	require.Empty(t, problems(t, host1, host2))
	old := run(t, t.TempDir(), host1, guest1)
	send(old, lifecycle.AddScene, lifecycle.SceneRequest{Scene: "cellar"})
	send(old, begin, bus.None{})
	require.Equal(t, 99, old.get("chest"))
	require.NoError(t, old.Close())
	r := run(t, old.dir, host2, guest2)
	send(r, lifecycle.WriteSave, lifecycle.SaveRequest{Slot: "x"})
	assert.Equal(t, 99, r.get("chest"))
}

func TestAMigrationExcusesNoOtherComponentInAReplay(t *testing.T) {
	with := func(changes changeList, extra bool) *lifecycle.Game {
		g := gameOf("g", changes, withDimes("a", 1))
		setup := g.Setup
		g.Setup = func(ctx *lifecycle.Context) error {
			err := setup(ctx)
			if extra {
				lifecycle.Register(ctx, state.IDFor("boss"), &dimes{1000})
			}
			return err
		}
		return g
	}
	g := gametest.Start(t, with(nil, false))
	g.Quit()
	for name, changes := range map[string]changeList{"plain": nil, "across an empty migration": {migration("rearrange", func(*lifecycle.Slot) {})}} {
		check := &complaints{T: t}
		gametest.VerifyLogs(check, with(changes, true), filepath.Join(g.Dir(), "sessions"))
		assert.NotEmpty(t, check.text, name)
	}
}

func TestAProfileMayHaveATypeThatIsRemoved(t *testing.T) {
	one := gameOf("g", nil, withDimes("opts", 1, lifecycle.Profile()), withVault("safe", 1))
	two := gameOf("g", changeList{lifecycle.RemovedType("opts")}, withVault("safe", 1))
	g := gametest.Start(t, one)
	g.Save("x")
	g.Quit()
	gametest.CheckSaves(t, two, g.Dir())
}

func TestAMigrationMustSetANewFieldThatHasADefault(t *testing.T) {
	type (
		young struct{ Stats struct{ Age int } }
		tough struct{ Stats struct{ Age, Lives int } }
	)
	var nine tough
	nine.Stats.Lives = 9
	putsPup := migration("rearrange", func(slot *lifecycle.Slot) {
		lifecycle.Put(slot, "dog", lifecycle.Saved[young]{ID: state.IDFor("pup"), Spawned: true, State: &young{}})
	})
	first := gameOf("g", changeList{putsPup}, define("dog", "", young{}, func(*young) int { return 0 }, lifecycle.Migrate(func(dollars) (young, error) { return young{}, nil })))
	next := func(migrated, put tough) *lifecycle.Game {
		puts := migration("rearrange", func(slot *lifecycle.Slot) {
			lifecycle.Put(slot, "dog", lifecycle.Saved[tough]{ID: state.IDFor("pup"), Spawned: true, State: &put})
		})
		return gameOf("g", changeList{puts}, define("dog", "", nine, func(*tough) int { return 0 }, lifecycle.Defaults(nine),
			lifecycle.Migrate(func(dollars) (tough, error) { return migrated, nil })))
	}
	assert.Empty(t, problems(t, first, next(nine, nine)))
	assert.Contains(t, problems(t, first, next(tough{}, nine)), ".Stats.Lives is new and has a default, but its lifecycle.Migrate number 1 leaves it at zero")
	assert.Contains(t, problems(t, first, next(nine, tough{})), "but migration 1 of the whole slot leaves it at zero")
}

func TestAMoveToAMisspeltSceneIsRefused(t *testing.T) {
	town := func(changes ...lifecycle.Change) *lifecycle.Game {
		g := gameOf("g", changes, withDimes("dog", 1))
		g.FirstScene, g.Scenes = "town", lifecycle.NamedScenes(builders{"town": func(*lifecycle.Context) error { return nil }})
		return g
	}
	misspelt := town(migration("rearrange", func(slot *lifecycle.Slot) { slot.Move(state.IDFor("dog"), "towm") }))
	assert.Contains(t, problems(t, town(), misspelt), `no scene "towm"`)
	g := gametest.Start(t, town())
	g.Quit()
	check := &complaints{T: t}
	gametest.CheckSaves(check, misspelt, g.Dir())
	assert.Contains(t, check.text, `no scene "towm"`)
}

func TestAConversionCanGiveAPayloadItsFirstMember(t *testing.T) {
	type crate struct {
		N int `reprise:"required"`
	}
	was, now := bus.NewEvent[bus.None]("shop", "restock"), bus.NewEvent[crate]("shop", "restock")
	first := gameOf("g", nil, withDimes("shop", 0, lifecycle.On(was, func(*dimes, *lifecycle.Context, bus.None) error { return nil }),
		does(begin, func(_ *dimes, ctx *lifecycle.Context) {
			lifecycle.Schedule(ctx, was, bus.None{}, lifecycle.Timer{After: time.Second})
		})))
	next := gameOf("g", changeList{lifecycle.Converted(now, func(bus.None) (crate, error) { return crate{10}, nil })},
		withDimes("shop", 0, lifecycle.On(now, func(d *dimes, _ *lifecycle.Context, c crate) error { d.N += c.N; return nil }), does(begin, func(*dimes, *lifecycle.Context) {})))
	assert.Empty(t, problems(t, first, next))
	g := gametest.Start(t, first)
	gametest.Send(g, begin, bus.None{})
	g.Restart(next)
	g.Advance(time.Second)
	assert.Equal(t, 10, gametest.Ask(g, getter("shop"), bus.None{}))
}
