package lifecycle_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/lifecycle"
)

// failuresIn returns the causes that a step has reported.
func failuresIn(step *bus.Step) (causes string) {
	for _, m := range step.Messages {
		if m.Topic == lifecycle.Failed.Topic() {
			causes += must(lifecycle.Failed.Payload(m)).Cause
		}
	}
	return causes
}

// needsSoak skips a test of a limit that takes long to reach.
func needsSoak(t *testing.T) {
	if !soak {
		t.Skip("set REPRISE_SOAK=1")
	}
}

func TestStepThatRaisesWithoutEndIsCutOff(t *testing.T) {
	for name, load := range map[string]string{"messages": "", "bytes": strings.Repeat("x", 900_000)} {
		t.Run(name, func(t *testing.T) {
			if load != "" {
				needsSoak(t)
			}
			tick, tock := bus.NewEvent[string]("loop", "tick"), bus.NewEvent[string]("loop", "tock")
			game := tallyGame(
				lifecycle.On(tick, func(_ *tally, c ctx, s string) error { tock.Raise(c, s); return nil }),
				lifecycle.On(tock, func(_ *tally, c ctx, s string) error { tick.Raise(c, s); return nil }),
			)
			b := startBare(t, game.Game)
			step := b.stepAt(0, game.message(func(c ctx) { tick.Raise(c, load) }))
			assert.Nil(t, step.Input().Err, "its handler's changes stand, so the command has not failed")
			assert.Regexp(t, `cut off .* loops through hand.run, loop.t.ck, loop.t.ck$`, failuresIn(step))
			assert.NoError(t, b.send(must(addTo.Message(1))))
		})
	}
}

type (
	fidget  struct{}
	rabbit  struct{}
	doll    struct{}
	postbox struct{}
)

func (*fidget) Paused(c ctx) error  { c.Resume(); return nil }
func (*fidget) Resumed(c ctx) error { c.Pause(); return nil }
func (*rabbit) Start(c ctx) error   { lifecycle.Spawn(c, &rabbit{}); return nil }
func (*doll) Register(c ctx) error  { lifecycle.Spawn(c, &doll{}); return nil }

func TestRunawayCodeIsStopped(t *testing.T) {
	game := tallyGame()
	deeper := bus.NewQuery[bus.None, int]("hand", "deeper")
	game = newPuppetWith([]lifecycle.Option{
		lifecycle.Raises(counted),
		lifecycle.Answer(deeper, func(_ *hand, c ctx, _ bus.None) (int, error) { return deeper.Ask(c, bus.None{}) }),
	}, func(c ctx) { lifecycle.Register(c, itID, &tally{}) }, game.Types[0],
		lifecycle.Define[rabbit]("rabbit"), lifecycle.Define[doll]("doll"),
		lifecycle.Define[fidget]("fidget", lifecycle.On(do, func(_ *fidget, c ctx, _ string) error { c.Pause(); return nil })))
	forever := func(code func(ctx)) func(ctx) {
		return func(c ctx) {
			for {
				code(c)
			}
		}
	}
	for want, c := range map[string]struct {
		slow bool
		code func(ctx)
	}{
		"queries are nested 100 deep":        {false, func(c ctx) { must(deeper.Ask(c, bus.None{})) }},
		"have spawned 10000 generations":     {false, func(c ctx) { lifecycle.Spawn(c, &rabbit{}) }},
		"have called each other 100000 deep": {true, func(c ctx) { lifecycle.Spawn(c, &doll{}) }},
		"over its limit, and cannot send":    {false, forever(func(c ctx) { counted.Raise(c, 0) })},
		"cut off at 250000 messages":         {true, forever(func(c ctx) { must(getTally.Ask(c, bus.None{})) })},
		"already has 5000000 components":     {true, forever(func(c ctx) { lifecycle.Spawn(c, &tally{}) })},
		"lifecycle.paused":                   {true, func(c ctx) { lifecycle.Spawn(c, &fidget{}); do.Raise(c, "") }},
	} {
		t.Run(want, func(t *testing.T) {
			if c.slow {
				needsSoak(t)
			}
			b := startBare(t, game.Game)
			assert.Contains(t, failuresIn(b.stepAt(0, game.message(c.code))), want)
			assert.NoError(t, b.send(must(addTo.To(itID).Message(1))))
		})
	}
}

func TestTooManyTasksTimersOrRepliesAreRefused(t *testing.T) {
	post := bus.NewCommand[bus.None]("postbox", "post")
	game := newPuppetWith([]lifecycle.Option{lifecycle.Raises(counted), lifecycle.OnDone(warmUp, func(*hand, ctx, int, error) error { return nil })},
		func(c ctx) { lifecycle.Register(c, itID, &postbox{}) },
		lifecycle.Define[postbox]("postbox", lifecycle.Handle(post, func(_ *postbox, c ctx, _ bus.None) error { c.Defer(); return nil })))
	for want, c := range map[string]struct {
		limit int
		take  func(c ctx, i int)
	}{
		"100000 tasks are already pending":   {100_000, func(c ctx, i int) { warmUp.Start(c, i) }},
		"100000 replies are already pending": {100_000, func(c ctx, _ int) { post.Send(c, bus.None{}) }},
		"2000000 timers are already set": {2_000_000 - 1, func(c ctx, i int) { // the autosave has one
			lifecycle.Schedule(c, counted, 0, lifecycle.Timer{Name: fmt.Sprint(i), After: time.Hour})
		}},
	} {
		t.Run(want, func(t *testing.T) {
			if c.limit > 100_000 {
				needsSoak(t)
			}
			b := startBare(t, game.Game)
			assert.Empty(t, failuresIn(b.stepAt(0, game.message(func(in ctx) {
				for i := range c.limit {
					c.take(in, i)
				}
			}))))
			assert.Contains(t, failuresIn(b.stepAt(0, game.message(func(in ctx) { c.take(in, -1) }))), want)
		})
	}
}

func TestTooManyWaitingJobsAreRefusedButQuitIsNot(t *testing.T) {
	g := gametest.Start(t, one(crate{}).Game)
	g.Hold("save.list")
	for range 1024 {
		require.False(t, g.Submit(bus.Message{Topic: lifecycle.ListSaves.Topic()}).Done())
	}
	assert.ErrorIs(t, gametest.Try(g, lifecycle.NewGame, bus.None{}), bus.ErrOverloaded)
	quit := gametest.Begin(g, lifecycle.Quit, bus.None{})
	g.Release()
	assert.NoError(t, quit.Err())
}

type titleScreen struct{}

func (*titleScreen) VetoAutosave() bool { return true }

func TestTooManyOrTooLongSceneNamesAreRefused(t *testing.T) {
	for length, fit := range map[int]int{8: 1024, 1024: 97} {
		b := startBare(t, one(titleScreen{}).Game)
		add := func(i int) error {
			return b.send(must(lifecycle.AddScene.Message(lifecycle.SceneRequest{Scene: fmt.Sprintf("%0*d", length, i)})))
		}
		for i := range fit {
			require.NoError(t, add(i))
		}
		assert.ErrorIs(t, add(fit), bus.ErrOverloaded)
		require.NoError(t, b.send(must(lifecycle.WriteSave.Message(lifecycle.SaveRequest{Slot: "all"}))))
		require.NoError(t, b.send(must(lifecycle.LoadSave.Message(lifecycle.SlotRequest{Slot: "all"}))))
		assert.Len(t, b.Status().Scenes, fit)
		assert.ErrorIs(t, b.send(must(lifecycle.LoadScene.Message(lifecycle.SceneRequest{Scene: strings.Repeat("x", 1025)}))), bus.ErrBadPayload)
	}
}

func TestResendWindowsAreBounded(t *testing.T) {
	b := startBare(t, tallyGame().Game)
	isResend := func(m bus.Message) bool {
		m.Topic, m.Kind, m.Source = "chat.said", bus.KindEvent, bus.SourceOwner
		_, err := b.Step(0, &m)
		return err != nil
	}
	for window, mark := range map[int]func(int) bus.Message{
		2*65_536 + 16_384: func(i int) bus.Message { return bus.Message{ID: fmt.Sprint(i)} },
		4096:              func(i int) bus.Message { return bus.Message{Stream: fmt.Sprint(i), N: 1} },
	} {
		for i := range window {
			require.False(t, isResend(mark(i)))
		}
		assert.True(t, isResend(mark(0)))
		assert.False(t, isResend(mark(window)))
		assert.True(t, isResend(mark(window/2)))
		assert.False(t, isResend(mark(0)), "the oldest is forgotten")
	}
}
