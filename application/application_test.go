package application_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

type setting struct {
	Channel string
	Level   float64
}

var (
	setVolume = bus.NewCommand[setting]("menu", "volume")
	getVolume = bus.NewQuery[string, float64]("menu", "level")
	leave     = bus.NewCommand[bus.None]("menu", "leave")
	minimize  = bus.NewCommand[bus.None](application.Domain, "minimize")
	farewell  = bus.NewEvent[bus.None]("menu", "farewell")
)

// menu keeps a diary of what reaches it.
type menu struct{ Diary []string }

func (m *menu) write(format string, args ...any) error {
	m.Diary = append(m.Diary, fmt.Sprintf(format, args...))
	return nil
}

func newGame(hooks application.Hooks) *lifecycle.Game {
	return &lifecycle.Game{
		Name:    "menu",
		Modules: []lifecycle.Module{application.Module(hooks)},
		Types: []lifecycle.Type{lifecycle.Define[menu]("menu",
			lifecycle.Priority(1_000_000),
			lifecycle.On(application.Changed, func(m *menu, ctx *lifecycle.Context, c application.Change) error {
				focus, err := application.AskFocus(ctx)
				return errors.Join(err, m.write("heard %v, and is told %v", c.HasFocus, focus.HasFocus))
			}),
			lifecycle.On(application.Quit, func(m *menu, ctx *lifecycle.Context, _ application.About) error {
				farewell.Raise(ctx, bus.None{})
				return m.write("quit")
			}),
			lifecycle.On(farewell, func(m *menu, _ *lifecycle.Context, _ bus.None) error { return m.write("farewell") }),
			lifecycle.Handle(setVolume, func(_ *menu, ctx *lifecycle.Context, s setting) error {
				return application.SetVolume(ctx, s.Channel, s.Level)
			}),
			lifecycle.Answer(getVolume, func(_ *menu, ctx *lifecycle.Context, channel string) (float64, error) {
				return application.Volume(ctx, channel), nil
			}),
			lifecycle.Handle(leave, func(_ *menu, ctx *lifecycle.Context, _ bus.None) error {
				application.RaiseQuit(ctx)
				return nil
			}),
			lifecycle.Handle(minimize, func(_ *menu, ctx *lifecycle.Context, _ bus.None) error {
				application.RaiseFocus(ctx, false)
				return nil
			}),
		)},
		Setup: func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, state.IDFor("menu"), &menu{})
			return nil
		},
	}
}

func focusOf(t *testing.T, g *gametest.Game) application.Focus {
	focus, err := application.CallFocus(t.Context(), g)
	require.NoError(t, err)
	return focus
}

// story lists the tasks that ended and the given topics, as the log has them.
func story(t *testing.T, g *gametest.Game, topics ...string) []string {
	var lines []string
	for _, m := range g.Messages() {
		if m.Source == bus.SourceTask {
			var report lifecycle.TaskReport
			require.NoError(t, bus.Decode(m.Data, &report))
			lines = append(lines, report.Name)
		} else if m.Kind != bus.KindAnswer && slices.Contains(topics, m.Topic) {
			lines = append(lines, m.Topic)
		}
	}
	return lines
}

func TestDurationCountsFromTheFirstLossOfFocus(t *testing.T) {
	g := gametest.Start(t, newGame(application.Hooks{}))
	g.Advance(10 * time.Second)
	assert.Equal(t, application.Focus{Duration: 10, HasFocus: true}, focusOf(t, g), "since start-up")
	require.NoError(t, application.PublishFocus(t.Context(), g, false))
	g.Advance(2 * time.Second)
	require.NoError(t, application.PublishFocus(t.Context(), g, false))
	assert.Equal(t, application.Focus{Duration: 2}, focusOf(t, g))
	g.Advance(73 * time.Second)
	require.NoError(t, application.PublishFocus(t.Context(), g, true))
	assert.Equal(t, application.Focus{Duration: 75, HasFocus: true}, focusOf(t, g))
}

func TestFocusIsNotPartOfASave(t *testing.T) {
	game := newGame(application.Hooks{})
	g := gametest.Start(t, game)
	g.Save("focused")
	g.Advance(time.Second)
	gametest.Send(g, minimize, bus.None{})
	gametest.Send(g, lifecycle.Pause, lifecycle.PauseRequest{Paused: true})
	g.Advance(time.Second)
	g.Load("focused")
	assert.Equal(t, application.Focus{Duration: 1}, focusOf(t, g))
	g.Restart(game)
	assert.Equal(t, application.Focus{HasFocus: true}, focusOf(t, g))
}

func TestWireFormat(t *testing.T) {
	g := gametest.Start(t, &lifecycle.Game{Name: "empty"})
	send := func(topic, data string) *gametest.Request {
		return g.Submit(bus.Message{Topic: topic, Data: []byte(data)})
	}
	require.NoError(t, send("application.changed", `{"subject":"focus","has_focus":false}`).Err())
	g.Advance(12500 * time.Millisecond)
	assert.Equal(t, `{"duration":12.5,"has_focus":false}`, string(send("application.get", `{"subject":"focus"}`).Reply().Data))

	for _, bad := range []string{``, `{"subject":"focus"}`, `{"subject":"size","has_focus":true}`, `{"has_focus":"yes"}`, `{"has_focus":true,"x":1}`} {
		request := send("application.changed", bad)
		assert.ErrorIs(t, request.Err(), bus.ErrBadPayload, bad)
		assert.Zero(t, request.Reply().Seq, "no listener may hear %s", bad)
	}
	assert.ErrorIs(t, send("application.get", `{"subject":"size"}`).Err(), bus.ErrBadPayload)
	assert.ErrorIs(t, send("application.joined", ``).Err(), bus.ErrForbidden)
	assert.ErrorIs(t, g.Submit(bus.Message{Topic: "application.quit", Kind: bus.KindCommand}).Err(), bus.ErrBadPayload)
	assert.ErrorIs(t, application.PublishQuit(t.Context(), g.AsPlayer("ada")), bus.ErrForbidden)

	require.NoError(t, send("application.quit", `{"subject":"application"}`).Err())
	assert.True(t, g.Stopped())
}

func TestFocusHookRunsAfterTheEventAndCannotSuppressIt(t *testing.T) {
	g := gametest.Start(t, newGame(application.Hooks{Focus: func(ctx *lifecycle.Context, hasFocus bool) error {
		if hasFocus {
			return errors.New("no")
		}
		m, _ := lifecycle.First[menu](ctx)
		return m.write("hook")
	}}))
	require.NoError(t, application.PublishFocus(t.Context(), g, false))
	require.ErrorIs(t, application.PublishFocus(t.Context(), g, true), bus.ErrRefused)
	assert.Equal(t, []string{"heard false, and is told false", "hook", "heard true, and is told true"}, gametest.Only[menu](g).Diary)
	assert.True(t, focusOf(t, g).HasFocus)
}

func TestQuitSavesWhatItsListenersDid(t *testing.T) {
	game := newGame(application.Hooks{})
	g := gametest.Start(t, game)
	gametest.Send(g, leave, bus.None{})
	assert.Equal(t, []string{"save.read", "application.quit", "menu.farewell", "lifecycle.quit", "save.write", "lifecycle.stopped"},
		story(t, g, "application.quit", "menu.farewell", "lifecycle.quit", "lifecycle.stopped"))
	g.Restart(game)
	assert.Equal(t, []string{"quit", "farewell"}, gametest.Only[menu](g).Diary)
}

var milestones = []string{lifecycle.SystemsReady.Topic(), application.Joined.Topic(), lifecycle.Started.Topic()}

func TestEffectsRunInOrderAndOnlyOnce(t *testing.T) {
	calls := 0
	t.Cleanup(func() { assert.Equal(t, 7, calls, "the replay repeats no effect") })
	effect := func(context.Context) error { calls++; return nil }
	g := gametest.Start(t, newGame(application.Hooks{
		Volume:           func(ctx context.Context, _ application.Levels) error { return effect(ctx) },
		RegisterPlatform: effect, RunPlatform: effect, Present: effect, CreateHandler: effect, CreateAdapter: effect, Join: effect,
	}))
	assert.Equal(t, []string{
		"save.read", "application-volume", milestones[0], "application-register-platform", "application-run-platform", "application-present",
		"application-create-handler", "application-create-adapter", "application-join", milestones[1], milestones[2],
	}, story(t, g, milestones...))

	gametest.Send(g, lifecycle.NewGame, bus.None{})
	gametest.Expect(g, application.Joined, bus.None{})
}

func TestBootWithoutHooksRunsNoTaskForThem(t *testing.T) {
	g := gametest.Start(t, &lifecycle.Game{Name: "empty"})
	assert.Equal(t, append([]string{"save.read"}, milestones...), story(t, g, milestones...))
}

func TestFailedOrLateEffectStopsBoot(t *testing.T) {
	hooks := application.Hooks{Deadline: time.Second, Present: func(context.Context) error { return errors.New("no display") }}
	g := gametest.Start(t, newGame(hooks), gametest.Lenient(), gametest.MayStop())
	assert.ErrorContains(t, g.Err(), "no display")
	gametest.Expect(g, application.Joined)

	g.Restart(newGame(hooks), gametest.Lenient(), gametest.MayStop(), gametest.Hold("application-present"))
	g.Advance(time.Second)
	assert.ErrorContains(t, g.Err(), `"application-present" missed its deadline of 1s`)
}

func TestVolumeOutlivesLoadsAndRestarts(t *testing.T) {
	var applied []float64
	game := newGame(application.Hooks{Volume: func(_ context.Context, l application.Levels) error {
		applied = append(applied, l.Of("music"))
		return nil
	}})
	g := gametest.Start(t, game)
	g.Save("loud")
	gametest.Send(g, setVolume, setting{"music", 0.25})
	g.Load("loud")
	assert.Equal(t, 0.25, gametest.Ask(g, getVolume, "music"))
	assert.Equal(t, 1.0, gametest.Ask(g, getVolume, "voice"))
	g.Restart(game, gametest.NewGame())
	assert.Equal(t, []float64{1, 0.25, 0.25}, applied)
}

func TestVolumeCallsNeverOverlapAndSurviveAFailure(t *testing.T) {
	var applied []float64
	g := gametest.Start(t, newGame(application.Hooks{Volume: func(_ context.Context, l application.Levels) error {
		applied = append(applied, l.Of("music"))
		return nil
	}}))
	g.Hold("application-volume")
	for _, level := range []float64{0.1, 0.2, 0.3} {
		gametest.Send(g, setVolume, setting{"music", level})
	}
	assert.Len(t, g.Held(), 1)
	g.Fail("application-volume", errors.New("no device"))
	g.Release()
	gametest.Expect(g, application.VolumeFailed, application.VolumeFailure{Cause: "no device"})
	assert.Equal(t, []float64{1, 0.3}, applied)
}

func TestBadVolumeIsRefused(t *testing.T) {
	g := gametest.Start(t, newGame(application.Hooks{}))
	for _, bad := range []setting{{"music", -0.1}, {"music", 1.1}, {"music", math.NaN()}, {"", 1}} {
		assert.ErrorIs(t, gametest.Try(g, setVolume, bad), bus.ErrBadPayload, bad)
	}
	assert.Equal(t, 1.0, gametest.Ask(g, getVolume, "music"))
}

func TestTheModuleIsAddedOnceAndToACopy(t *testing.T) {
	game := &lifecycle.Game{Modules: []lifecycle.Module{{Name: "sound"}}}
	ensured := machine.WithApplication(game)
	require.Len(t, ensured.Modules, 2)
	assert.Equal(t, application.Domain, ensured.Modules[0].Name)
	assert.Len(t, game.Modules, 1)
	assert.Same(t, ensured, machine.WithApplication(ensured))
}

func TestAProcessThatRecoversAGameStartsItsPlatformOnce(t *testing.T) {
	var calls []string
	note := func(name string) func(context.Context) error {
		return func(context.Context) error { calls = append(calls, name); return nil }
	}
	game := newGame(application.Hooks{
		RegisterPlatform: note("register"), Present: note("present"), Join: note("join"),
		Volume: func(ctx context.Context, _ application.Levels) error { return note("volume")(ctx) },
	})
	g := gametest.Start(t, game)
	g.Crash()
	calls = nil
	g.Restart(game, gametest.Hold("application-present"))
	assert.Equal(t, []string{"register", "volume"}, calls)
	gametest.Expect(g, lifecycle.Recovered, lifecycle.Recovery{})

	g.Crash() // while the platform starts
	calls = nil
	g.Restart(game)
	assert.Equal(t, []string{"present", "register", "volume", "present", "join"}, calls, "the pending task runs again, and leads nowhere")
	gametest.Expect(g, application.Joined, bus.None{})
}

func TestAnUpdateAfterACrashStartsThePlatformOnce(t *testing.T) {
	started := 0
	game := newGame(application.Hooks{RegisterPlatform: func(context.Context) error { started++; return nil }})
	g := gametest.Start(t, game)
	for _, restarted := range []bool{false, true} { // from before the boot, and then from a recovery's first keyframe
		update := *game
		update.Version = fmt.Sprint(restarted)
		g.Crash()
		started = 0
		g.Restart(&update)
		assert.Equal(t, 1, started)
		gametest.Expect(g, lifecycle.Recovered, lifecycle.Recovery{Restarted: restarted})
	}
}
