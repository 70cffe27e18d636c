package updatetest

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

func TestMistakesInDeclarationsStopTheGame(t *testing.T) {
	type changes = []lifecycle.Change
	for want, mistake := range map[string]changes{
		"one of its changes is empty":                     {{}},
		"is renamed to nothing":                           {lifecycle.RenamedScene("attic", "")},
		"a scene with no name":                            {lifecycle.RemovedScene("")},
		`is now "loft", and the game has no such scene`:   {lifecycle.RenamedScene("attic", "loft")},
		`is now "roam", and the game has no such task`:    {lifecycle.RenamedTask("walk", "roam")},
		`the scene "cellar" is gone, and the game has`:    {lifecycle.RemovedScene("cellar")},
		`the type "hero" is gone, and the game has`:       {lifecycle.RemovedType("hero")},
		`the topic "hero.hurt" is gone, and the game has`: {lifecycle.RenamedTopic("hero.hurt", study)},
		`the task "a" has got a former name back`:         {lifecycle.RenamedTask("a", "b"), lifecycle.RenamedTask("b", "a")},
		"has changed in two ways":                         {lifecycle.RemovedTask("survey")},
		"without the namespace":                           {lifecycle.RenamedTopic("app.bank.old", deposit)},
		"in no reserved domain":                           {lifecycle.RenamedTopic("bank.old", lifecycle.WriteSave)},
		`is renamed to "axe"`:                             {lifecycle.RenamedCase[weapon]("hatchet", "axe")},
		"which no type handles":                           {lifecycle.Converted(bus.NewCommand[purse]("bank", "other"), fromCoins)},
		"gives a updatetest.purse: want":                  {lifecycle.Converted(matured, fromCoins)},
	} {
		game := Build{Release: Releases - 1}.Game()
		game.Changes = append(game.Changes, mistake...)
		assert.ErrorContains(t, machine.Check(game), want)
	}
}

// bare returns the first release without the bank's topics, the scout's task, the gate, and all scenes but the first.
func bare() *lifecycle.Game {
	game, b := Build{}.Game(), Build{}
	parts := append(b.shop(), b.hero(), b.wizard(), b.armoury(), b.ballast(),
		define("bank", "", bank{}, func(b *bank) int { return b.Balance }), define("scout", "", scout{}, func(s *scout) int { return s.Miles }))
	game.Types = nil
	for _, p := range parts {
		game.Types = append(game.Types, p.Type)
	}
	game.Setup = func(ctx *lifecycle.Context) error {
		for _, p := range parts {
			p.register(ctx)
		}
		return nil
	}
	game.Scenes = lifecycle.NamedScenes(map[string]func(*lifecycle.Context) error{"hall": func(*lifecycle.Context) error { return nil }})
	game.Changes = []lifecycle.Change{
		lifecycle.RemovedTopic("bank.invest"), lifecycle.RemovedTopic("bank.due"), lifecycle.RemovedTask("survey"), lifecycle.RemovedTopic("scout.go"),
		lifecycle.RemovedType("gate"), lifecycle.RemovedTopic("gate.unlock"), lifecycle.RemovedTopic("gate.opened"),
		lifecycle.RemovedScene("room1"), lifecycle.RemovedScene("cellar"), lifecycle.RemovedTopic("chest.stash"),
	}
	return game
}

func TestWhatIsDeclaredRemovedIsDroppedWithNoReport(t *testing.T) {
	for _, ending := range endings {
		t.Run(ending.name, func(t *testing.T) {
			t.Parallel()
			old := Build{Ballast: ending.ballast}
			left := play(t, old, gametest.NoReplay())
			ending.end(left, old)
			g := gametest.Start(t, bare(), gametest.Dir(left.Dir()))
			for range 2 {
				g.Advance(Term)
				assert.Equal(t, []string{"hall"}, scenesOf(g))
				assert.Equal(t, []int{70, 9}, []int{gametest.Ask(g, getter("hero"), bus.None{}), gametest.Ask(g, getter("takings"), bus.None{})})
				assert.False(t, slices.ContainsFunc(g.Records(), func(r state.Record) bool { return r.Type == "gate" || r.Type == "chest" }))
				gametest.Expect(g, lifecycle.Absent)
				gametest.Expect(g, lifecycle.Unapplied)
				g.Restart(bare())
			}
		})
	}
}

// gameOf returns a game of some globals.
func gameOf(name string, changes []lifecycle.Change, parts ...part) *lifecycle.Game {
	game := &lifecycle.Game{Name: name, Changes: changes, Setup: func(ctx *lifecycle.Context) error {
		for _, p := range parts {
			p.register(ctx)
		}
		return nil
	}}
	for _, p := range parts {
		game.Types = append(game.Types, p.Type)
	}
	return game
}

type counter struct{ N int }

func counting(name string, options ...lifecycle.Option) part {
	return define(name, "", counter{}, func(c *counter) int { return c.N }, options...)
}

func counts(event bus.Event[int]) lifecycle.Option {
	return lifecycle.On(event, func(c *counter, _ *lifecycle.Context, n int) error { c.N += n; return nil })
}

var begin = bus.NewCommand[bus.None]("test", "begin")

func TestTwoTopicsThatBecomeOneKeepBothTimers(t *testing.T) {
	tick, tock, beat := bus.NewEvent[int]("clock", "tick"), bus.NewEvent[int]("clock", "tock"), bus.NewEvent[int]("clock", "beat")
	g := gametest.Start(t, gameOf("clock", nil, counting("clock", counts(tick), counts(tock), does(begin, func(_ *counter, ctx *lifecycle.Context) {
		lifecycle.Schedule(ctx, tick, 1, lifecycle.Timer{After: time.Second})
		lifecycle.Schedule(ctx, tock, 10, lifecycle.Timer{After: time.Second})
	}))))
	gametest.Send(g, begin, bus.None{})
	g.Restart(gameOf("clock", []lifecycle.Change{lifecycle.RenamedTopic("clock.tick", beat), lifecycle.RenamedTopic("clock.tock", beat)}, counting("clock", counts(beat))))
	g.Advance(time.Second)
	assert.Equal(t, 11, gametest.Ask(g, getter("clock"), bus.None{}))
}

func TestARemovedComponentsPauseAndReplyEndInARecovery(t *testing.T) {
	stays := define("stays", "", bank{}, func(*bank) int { return 0 })
	g := gametest.Start(t, gameOf("menu", nil, stays, counting("menu", does(begin, func(_ *counter, ctx *lifecycle.Context) {
		ctx.Pause()
		ctx.Defer()
	}))))
	request := bus.Message{Topic: begin.Topic(), ID: "once"}
	require.False(t, g.Submit(request).Done())
	g.Crash()
	g.Restart(gameOf("menu", []lifecycle.Change{lifecycle.RemovedType("menu"), lifecycle.RemovedTopic("test.begin")}, stays))
	g.View(func(ctx *lifecycle.Context) { assert.False(t, ctx.Paused()) })
	assert.ErrorContains(t, g.Submit(request).Err(), "updated before it replied")
}

func TestAMigrationSeesSpawnedAndDestroyedComponents(t *testing.T) {
	type twin struct{ N int }
	gone, other := state.IDFor("gone"), state.IDFor("other")
	old := gameOf("twins", nil, counting("first", does(begin, func(_ *counter, ctx *lifecycle.Context) {
		if ctx.Destroy(gone); lifecycle.Count[counter](ctx) == 1 {
			lifecycle.Spawn(ctx, &counter{5})
			lifecycle.Spawn(ctx, &counter{6})
		}
	})), define("gone", "", bank{}, func(*bank) int { return 0 }))
	updated := gameOf("twins", []lifecycle.Change{lifecycle.MigrateSlot("rearrange", func(slot *lifecycle.Slot) error {
		for _, c := range lifecycle.Take[counter](slot, "first") {
			if lifecycle.Put(slot, "first", c); c.Spawned {
				lifecycle.Put(slot, "twin", lifecycle.Saved[twin]{ID: state.IDFor(c.ID.String() + "/twin"), Spawned: true, State: &twin{c.State.N}})
			}
		}
		if slot.Destroyed(gone) {
			slot.Destroy(other, "")
		}
		return nil
	})}, counting("first"), define("gone", "", bank{}, func(*bank) int { return 0 }), define("other", "", scout{}, func(*scout) int { return 0 }))
	updated.Types = append(updated.Types, lifecycle.Define[twin]("twin"))
	for _, crashes := range []bool{false, true} {
		g := gametest.Start(t, old)
		if gametest.Send(g, begin, bus.None{}); crashes {
			g.Crash()
		}
		for range 2 {
			g.Restart(updated)
			assert.Equal(t, []counter{{0}, {5}, {6}}, gametest.All[counter](g))
			assert.Equal(t, []twin{{5}, {6}}, gametest.All[twin](g))
			assert.Empty(t, gametest.All[scout](g))
		}
	}
	assert.Len(t, gametest.All[scout](gametest.Start(t, updated)), 1, "a new game is not migrated")
}

// shout can be sent, and not read back.
type shout struct{ Text string }

func (s shout) MarshalJSON() ([]byte, error) { return json.Marshal(s.Text) }

func TestATimerForOtherProgramsFiresAfterALoad(t *testing.T) {
	cried := bus.NewEvent[shout]("crier", "cried")
	for name, declarer := range map[string]int{"its owner lists it": 0, "another type does": 1} {
		options := [2][]lifecycle.Option{{does(begin, func(_ *counter, ctx *lifecycle.Context) {
			lifecycle.Schedule(ctx, cried, shout{"noon"}, lifecycle.Timer{After: time.Second})
		})}}
		options[declarer] = append(options[declarer], lifecycle.Raises(cried))
		game := gameOf("town", nil, counting("crier", options[0]...), define("bank", "", bank{}, func(*bank) int { return 0 }, options[1]...))
		g := gametest.Start(t, game)
		gametest.Send(g, begin, bus.None{})
		g.Restart(game)
		g.Advance(time.Second)
		assert.Empty(t, leftovers(g), name)
		assert.True(t, slices.ContainsFunc(g.Messages(), func(m bus.Message) bool { return string(m.Data) == `"noon"` }), name)
	}
}
