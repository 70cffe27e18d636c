package explore_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/tools/explore"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
)

// The forge's hardest bug, "scene", takes several times as many tries as the others.
const tries, moreTries = 6000, 30_000

func run(t *testing.T, game *lifecycle.Game, o explore.Options) *explore.Result {
	t.Helper()
	origin, err := explore.NewGame(game, o.Seed, nil, nil)
	require.NoError(t, err)
	o.Tries = max(o.Tries, tries)
	result, err := explore.Run(t.Context(), origin, t.TempDir(), o)
	require.NoError(t, err)
	return result
}

func open(t *testing.T, path string) *replay.Log {
	t.Helper()
	log, err := replay.Open(path)
	require.NoError(t, err)
	t.Cleanup(func() { log.Close() })
	return log
}

func verify(t *testing.T, game *lifecycle.Game, path string, o replay.VerifyOptions) *replay.Result {
	t.Helper()
	result, err := replay.Verify(t.Context(), game, open(t, path), o)
	require.NoError(t, err)
	return result
}

func has(t *testing.T, path, subject string) bool {
	t.Helper()
	for _, err := range open(t, path).Messages(t.Context(), replay.Filter{Subjects: []string{subject}}) {
		require.NoError(t, err)
		return true
	}
	return false
}

// sent returns a find's inputs in an order of their own, without the waits.
func sent(find *explore.Find) []string {
	return slices.Sorted(slices.Values(slices.DeleteFunc(slices.Clone(find.Play), func(line string) bool { return strings.HasPrefix(line, "wait") })))
}

func TestEachBugIsFoundAndShrunk(t *testing.T) {
	for _, c := range []struct {
		bug        bug
		kind, what string
		inputs     int
	}{
		{"panic", "panic", "smith failed in forge.sell: panic: runtime error: index out of range", 4},
		{"query", "panic", "too hot to count at forge_test.go:", 2},
		{"overflow", "invariant", `"nothing is negative" is broken`, 2},
		{"scene", "invariant", "ore -1", 5},
		{"focus", "invariant", "bars -1", 2},
		{"crash", "invariant", "ore -1", 2},
		{"player", "invariant", "gold -1", 1},
		{"failed task", "invariant", "gold -98", 4},
		{"load", "load", "smith .Lit goes from true to false", 3},
		{"transient", "unsaved", "smith .Hot goes from 2 to 1", 3},
		{"map order", "unsteady", "smith .Last", 2},
		{"peek", "misuse", "changed through a pointer from Peek", 1},
	} {
		t.Run(string(c.bug), func(t *testing.T) {
			game := c.bug.game()
			result := run(t, game, explore.Options{Seed: 1, Tries: map[bug]int{"scene": moreTries}[c.bug]})
			require.Len(t, result.Found, 1)
			find := result.Found[0]
			assert.Equal(t, c.kind, find.Kind)
			assert.Contains(t, find.What, c.what)
			assert.LessOrEqual(t, find.Inputs, c.inputs, "%q", find.Play)
			assert.Equal(t, find.What, open(t, find.Log).Header().Find.What)

			switch plain := verify(t, game, find.Log, replay.VerifyOptions{}); c.kind {
			case "invariant":
				require.NotNil(t, plain.Broken, "%v", plain)
				assert.Contains(t, find.What, plain.Broken.Cause)
			case "unsaved":
				assert.True(t, plain.OK, "%v", plain)
				assert.False(t, verify(t, game, find.Log, replay.VerifyOptions{Deep: true}).OK)
			case "unsteady":
				assert.False(t, verify(t, game, find.Log, replay.VerifyOptions{Repeat: 200}).OK)
			default:
				assert.True(t, plain.OK, "%v", plain)
				assert.Equal(t, c.kind != "load", has(t, find.Log, "app.lifecycle.failed"))
			}
		})
	}
}

func TestRunawayStepsAreFound(t *testing.T) {
	if testing.Short() {
		t.Skip("each takes hundreds of thousands of messages")
	}
	for what, again := range map[string]func(*lifecycle.Context){
		"it loops through":           func(ctx *lifecycle.Context) { cooled.Raise(ctx, bus.None{}) },
		"app.forge.cooled has fired": func(ctx *lifecycle.Context) { lifecycle.Schedule(ctx, cooled, bus.None{}, lifecycle.Timer{}) },
	} {
		loop := func(_ *chest, ctx *lifecycle.Context, _ bus.None) error { again(ctx); return nil }
		origin, err := explore.NewGame(&lifecycle.Game{
			Types: []lifecycle.Type{lifecycle.Define[chest]("chest", lifecycle.On(lifecycle.Started, func(c *chest, ctx *lifecycle.Context, _ lifecycle.SlotRequest) error {
				return loop(c, ctx, bus.None{})
			}), lifecycle.On(cooled, loop))},
			Setup: func(ctx *lifecycle.Context) error { lifecycle.Register(ctx, theSmith.SaveID, &chest{}); return nil },
		}, 1, nil, nil)
		require.NoError(t, err)
		result, err := explore.Run(t.Context(), origin, t.TempDir(), explore.Options{Tries: 1, Workers: 1})
		require.NoError(t, err)
		require.Len(t, result.Found, 1, what)
		assert.Equal(t, "runaway", result.Found[0].Kind)
		assert.Contains(t, result.Found[0].What, what)
	}
}

func TestASoundGameHasNoFinds(t *testing.T) {
	before := posted.Load()
	result := run(t, bug("").game(), explore.Options{Seed: 2, Tries: 20_000})
	assert.Empty(t, result.Found)
	assert.GreaterOrEqual(t, result.Tried, 20_000)
	assert.Greater(t, result.States, 50)
	assert.Equal(t, []string{"app.forge.retire"}, result.Unaccepted)
	assert.Equal(t, []string{"post"}, result.Withheld)
	assert.Equal(t, before, posted.Load(), "a task that was not allowed has run")
}

func TestAnAllowedTaskRunsAndIsNotTakenForUnsteady(t *testing.T) {
	game := bug("receipt").game()
	require.Empty(t, run(t, game, explore.Options{Seed: 1}).Found)
	game.Explore.Tasks = []string{"post"}
	result := run(t, game, explore.Options{Seed: 1})
	require.Len(t, result.Found, 1)
	assert.Equal(t, "invariant", result.Found[0].Kind)
	assert.Empty(t, result.Withheld)
}

func TestATaskThatFailsRunsOnceToo(t *testing.T) {
	var runs atomic.Int32
	flaky := lifecycle.NewTask("flaky", func(context.Context, int) (int, error) {
		if runs.Add(1)%2 == 1 {
			return 0, errors.New("no line")
		}
		return 1, nil
	})
	result := run(t, &lifecycle.Game{
		Types: []lifecycle.Type{lifecycle.Define[chest]("chest",
			lifecycle.Handle(light, func(_ *chest, ctx *lifecycle.Context, _ bus.None) error { flaky.Start(ctx, 0); return nil }),
			lifecycle.OnDone(flaky, func(c *chest, _ *lifecycle.Context, n int, _ error) error { c.Bars += n; return nil }),
		)},
		Setup:   func(ctx *lifecycle.Context) error { lifecycle.Register(ctx, theSmith.SaveID, &chest{}); return nil },
		Explore: lifecycle.Explore{Tasks: []string{"flaky"}},
	}, explore.Options{Seed: 1})
	assert.Empty(t, result.Found)
	assert.EqualValues(t, 1, runs.Load())
}

func TestAGameCanSayWhatALoadChanges(t *testing.T) {
	for name, finds := range map[string]int{"smith": 0, "smith.Lit": 0, "smith.L": 1, "chest": 1} {
		game := bug("load").game()
		game.Explore.ChangedByLoad = []string{name}
		assert.Len(t, run(t, game, explore.Options{Seed: 1}).Found, finds, name)
	}
}

func TestTheFindsDoNotDependOnTheCores(t *testing.T) {
	outcome := func(seed uint64, workers int) string {
		result := run(t, bug("panic").game(), explore.Options{Seed: seed, Workers: workers})
		require.Len(t, result.Found, 1)
		return fmt.Sprint(result.Progress, result.Found[0].Times, result.Found[0].Play)
	}
	one := outcome(1, 1)
	assert.Equal(t, one, outcome(1, 2))
	assert.Equal(t, one, outcome(1, 7))
	assert.NotEqual(t, one, outcome(2, 1))
}

func TestUntilFindsAWayToAMessage(t *testing.T) {
	game := bug("").game()
	result := run(t, game, explore.Options{Seed: 1, Until: "forge.sold"})
	require.Len(t, result.Found, 1)
	find := result.Found[0]
	assert.Equal(t, explore.Reached, find.Kind)
	assert.Equal(t, 4, find.Inputs)
	assert.Regexp(t, `^app.forge.buy {"metal":"(tin|iron)","sacks":1}$`, sent(find)[0])
	assert.True(t, has(t, find.Log, "app.forge.sold"))
	assert.True(t, verify(t, game, find.Log, replay.VerifyOptions{Deep: true}).OK)
}

func TestOnlyOfferedInputsAreSent(t *testing.T) {
	game := bug("overflow").game()
	game.Explore.Inputs = func(_ *lifecycle.Context, try lifecycle.Sender) {
		buy.Send(try, order{Metal: "tin", Sacks: 1})
		greet.Send(try.AsPlayer("ann"), bus.None{})
	}
	game.Explore.State = func(ctx *lifecycle.Context) any { s, _ := theSmith.Peek(ctx); return s.Gold }
	result := run(t, game, explore.Options{Seed: 1})
	assert.Empty(t, result.Found)
	assert.Equal(t, 6, result.States)
	assert.Equal(t, []string{"app.forge.hum", "app.forge.light", "app.forge.retire", "app.forge.sell", "app.forge.smelt"}, result.Unaccepted)
}

func TestAFaultAtTheStartIsAFindWithNoInputs(t *testing.T) {
	game := bug("").game()
	game.Invariants["it never holds"] = func(*lifecycle.Context) error { panic("oops") }
	result := run(t, game, explore.Options{})
	require.Len(t, result.Found, 1)
	assert.Equal(t, `the invariant "it never holds" is broken: its check failed: panic: oops`, result.Found[0].What)
	assert.Zero(t, result.Found[0].Inputs)
}

// meddle changes the game through a pointer that is for reading.
func meddle(ctx *lifecycle.Context) (hummed int) {
	for _, s := range lifecycle.PeekAll[smith](ctx) {
		s.Hummed++
		hummed += s.Hummed
	}
	return hummed
}

func TestFaultyAdviceIsNamed(t *testing.T) {
	for want, advice := range map[string]lifecycle.Explore{
		`no such task: did you mean "post"?`:                      {Tasks: []string{"pots"}},
		`no such type: did you mean "smith"?`:                     {ChangedByLoad: []string{"smit.Lit"}},
		"Explore.State: panic: no":                                {State: func(*lifecycle.Context) any { panic("no") }},
		"Explore.State: ":                                         {State: func(*lifecycle.Context) any { return func() {} }},
		"gold is unexported":                                      {State: func(*lifecycle.Context) any { return []struct{ gold int }{{1}} }},
		"Explore.State: it may only read, and has changed smith":  {State: func(ctx *lifecycle.Context) any { return meddle(ctx) }},
		"Explore.Inputs: it may only read, and has changed smith": {Inputs: func(ctx *lifecycle.Context, _ lifecycle.Sender) { meddle(ctx) }},
		"Explore.Inputs: a query or view may change nothing": {Inputs: func(ctx *lifecycle.Context, _ lifecycle.Sender) {
			light.Send(ctx, bus.None{})
		}},
	} {
		game := bug("").game()
		game.Explore = advice
		folder := filepath.Join(t.TempDir(), "finds")
		origin, err := explore.NewGame(game, 1, nil, nil)
		if err == nil {
			_, err = explore.Run(t.Context(), origin, folder, explore.Options{Tries: 100})
		}
		assert.ErrorContains(t, err, want)
		assert.NoDirExists(t, folder)
	}
}

func TestAJobThatFollowsALoadIsNoDifference(t *testing.T) {
	game := bug("").game()
	game.Scenes, game.FirstScene = lifecycle.Scenes{}, "" // so that a new game takes no step of its own
	game.Explore.Inputs = func(_ *lifecycle.Context, try lifecycle.Sender) {
		light.Send(try, bus.None{})
		lifecycle.NewGame.Send(try, bus.None{})
		lifecycle.WriteSave.Send(try, lifecycle.SaveRequest{Slot: "mine"})
		lifecycle.LoadSave.Send(try, lifecycle.SlotRequest{Slot: "mine"})
	}
	assert.Empty(t, run(t, game, explore.Options{Seed: 1}).Found)
}
