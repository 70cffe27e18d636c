package reprise_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/testkit/ledgertest"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/savestore"
	"github.com/reprise/reprise/state"
)

// rig drives a host's machine by hand, so that a test picks the moment of each
// task, timer and capture.
type rig struct {
	t        *testing.T
	m        *lifecycle.Machine
	store    *savestore.Store
	first    *bus.Keyframe
	steps    []*bus.Step
	work     []*lifecycle.Work
	now      time.Duration
	captures bool
}

func newRig(t *testing.T, game *lifecycle.Game, store *savestore.Store, captures bool) *rig {
	m, err := lifecycle.NewMachine(game)
	require.NoError(t, err)
	r := &rig{t: t, m: m, store: store, captures: captures}
	r.keyframe()
	r.step(lifecycle.BootInput(lifecycle.BootOptions{}))
	r.runTasks()
	return r
}

func (r *rig) keyframe() {
	var err error
	r.first, err = r.m.Keyframe()
	require.NoError(r.t, err)
	r.steps = nil
}

func (r *rig) step(in bus.Message) *bus.Step {
	r.t.Helper()
	step, err := r.m.Step(r.now, &in)
	require.NoError(r.t, err)
	kept := &bus.Step{Time: step.Time, Messages: append([]bus.Message{}, step.Messages...), Captured: r.captures}
	if r.captures {
		kept.Capture, err = r.m.Capture()
		require.NoError(r.t, err)
	}
	started, _ := r.m.Work()
	r.steps, r.work = append(r.steps, kept), append(r.work, started...)
	return kept
}

func (r *rig) runTask() {
	work := r.work[0]
	r.work = r.work[1:]
	r.step(work.Run(r.t.Context(), r.store, nil))
}

func (r *rig) runTasks() {
	for len(r.work) > 0 {
		r.runTask()
	}
}

func (r *rig) send(topic, payload string) {
	r.t.Helper()
	r.step(bus.Message{Topic: topic, Source: bus.SourceOwner, Data: []byte(payload)})
}

func (r *rig) do(topic, payload string) {
	r.t.Helper()
	r.send(topic, payload)
	r.runTasks()
}

func (r *rig) book() (b ledgertest.Book) {
	answer, err := r.m.Ask(bus.Message{Topic: ledgertest.Get.Topic()})
	require.NoError(r.t, err)
	require.NoError(r.t, bus.Decode(answer, &b))
	return b
}

func (r *rig) add(n int) {
	for range n {
		in, err := ledgertest.Add.Message(ledgertest.Entry{By: "test", N: r.book().Last["test"] + 1})
		require.NoError(r.t, err)
		r.send(in.Topic, string(in.Data))
	}
}

// rebuild crashes the game, and starts a build that has one more type.
func (r *rig) rebuild(game *lifecycle.Game) *rig {
	type novelty struct{}
	newer := *game
	newer.Types = append([]lifecycle.Type{lifecycle.Define[novelty]("novelty")}, game.Types...)
	recovery, err := lifecycle.NewRecovery(&newer, r.first)
	require.NoError(r.t, err)
	for _, step := range r.steps {
		recovery.Apply(step)
	}
	require.NotEmpty(r.t, recovery.Rebuilt())
	m, inputs, err := recovery.Next(r.m.Seq(), lifecycle.BootOptions{}, lifecycle.ResumeOptions{})
	require.NoError(r.t, err)
	next := &rig{t: r.t, m: m, store: r.store}
	for _, in := range inputs {
		for next.step(in); m.Busy(); {
			require.NotEmpty(r.t, next.work, "the machine waits for nothing")
			next.runTask()
		}
	}
	next.runTasks()
	return next
}

func TestARebuildChangesScenesWhereTheLogDid(t *testing.T) {
	const back = `{"scene":"back"}`
	for name, ask := range map[string]func(*rig){
		"after the last capture":   func(r *rig) { r.captures = false; r.send("scene.load", back) },
		"before the last capture":  func(r *rig) { r.send("scene.load", back); r.captures = false },
		"before the last keyframe": func(r *rig) { r.send("scene.load", back); r.keyframe(); r.captures = false },
	} {
		t.Run(name, func(t *testing.T) {
			game := *ledger
			game.Await = []string{"auditor"}
			r := newRig(t, &game, savestore.New(t.TempDir()), true)
			r.now = time.Hour
			missed, _ := r.m.Due(r.now)
			r.step(missed)
			ask(r)
			r.add(2)
			r.runTasks()
			r.add(3)

			r = r.rebuild(&game)
			assert.Equal(t, []string{"back"}, r.m.Status().Scenes)
			assert.Equal(t, [2]int{5, 3}, [2]int{r.book().Entries, r.book().OnPage})
			r.now = time.Second
			r.add(1)
			assert.Zero(t, r.m.Status().GameTime, "game time waits for the guest")
		})
	}
}

func TestARebuildFinishesTheSceneChangeThatTheCrashInterrupted(t *testing.T) {
	r := newRig(t, ledger, savestore.New(t.TempDir()), true)
	r.send("scene.load", `{"scene":"back"}`)
	assert.Equal(t, []string{"back"}, r.rebuild(ledger).m.Status().Scenes)
}

func TestARebuildLoadsWhatTheLogLoadedAndRepeatsNoSave(t *testing.T) {
	r := newRig(t, ledger, savestore.New(t.TempDir()), true)
	r.add(1)
	r.do("save.write", `{"slot":"a"}`)
	r.add(10)
	r.captures = false
	r.do("save.load", `{"slot":"a"}`)
	r.add(2)
	r.do("save.write", `{"slot":"a"}`)
	r.add(4)
	before, err := r.store.Read("a")
	require.NoError(t, err)

	b := r.rebuild(ledger).book()
	assert.Equal(t, [3]int{7, 7, 0}, [3]int{b.Entries, b.OnPage, b.Faults})
	after, err := r.store.Read("a")
	require.NoError(t, err)
	assert.Equal(t, before, after)
}

func TestARebuildBeforeTheFirstCaptureKeepsTheLoadedGame(t *testing.T) {
	r := newRig(t, ledger, savestore.New(t.TempDir()), true)
	r.add(3)
	r.do("lifecycle.quit", "")
	r = newRig(t, ledger, r.store, false)
	r.add(1)
	b := r.rebuild(ledger).book()
	assert.Equal(t, [3]int{4, 4, 0}, [3]int{b.Entries, b.OnPage, b.Faults})
}

type oven struct{ Loaves int }

func TestATimerThatFiredAfterTheLastCaptureFiresInTheRebuiltGame(t *testing.T) {
	bake, baked := bus.NewCommand[bus.None]("oven", "bake"), bus.NewEvent[bus.None]("oven", "baked")
	game := &lifecycle.Game{
		Name: "bakery",
		Types: []lifecycle.Type{lifecycle.Define[oven]("oven",
			lifecycle.Handle(bake, func(_ *oven, ctx *lifecycle.Context, _ bus.None) error {
				lifecycle.Schedule(ctx, baked, bus.None{}, lifecycle.Timer{After: time.Second})
				return nil
			}),
			lifecycle.On(baked, func(o *oven, _ *lifecycle.Context, _ bus.None) error { o.Loaves++; return nil }))},
		Setup: func(ctx *lifecycle.Context) error { lifecycle.Register(ctx, state.IDFor("oven"), &oven{}); return nil },
	}
	wait := func(r *rig) {
		r.now += time.Second
		if in, due := r.m.Due(r.now); due {
			r.step(in)
		}
	}
	r := newRig(t, game, savestore.New(t.TempDir()), true)
	r.send("oven.bake", "")
	r.captures = false
	wait(r)

	r = r.rebuild(game)
	wait(r)
	require.NoError(t, r.m.View(func(ctx *lifecycle.Context) {
		o, _ := lifecycle.First[oven](ctx)
		assert.Equal(t, 1, o.Loaves)
	}))
}

func TestASceneChangeThatFailedIsNotReportedDoneAfterARebuild(t *testing.T) {
	r := newRig(t, ledger, savestore.New(t.TempDir()), true)
	r.captures = false
	in := bus.Message{Topic: "scene.load", Source: bus.SourceOwner, ID: "once", Data: []byte(`{"scene":"nowhere"}`)}
	r.step(in)
	r.runTasks()

	r = r.rebuild(ledger)
	r.step(in)
	r.runTasks()
	for reply := range r.steps[len(r.steps)-1].Replies() {
		if reply.Seq < r.steps[len(r.steps)-1].Input().Seq {
			require.ErrorIs(t, reply.Err, bus.ErrNoHandler)
			return
		}
	}
	require.Fail(t, "it got no reply")
}

func TestARebuildKeepsWhatAGuestRaisedSinceTheLastCapture(t *testing.T) {
	r := newRig(t, ledger, savestore.New(t.TempDir()), true)
	g := r.join(false)
	g.catchUp()
	r.captures = false
	r.add(2)
	g.catchUp()

	r = r.rebuild(ledger)
	g = r.join(true)
	r.add(1)
	g.catchUp()
	assert.Equal(t, [2]int{3, 0}, [2]int{r.book().Noted, r.book().Faults})
}

type kiln struct{ Pots int }

var warmUp = lifecycle.NewTask("warm-up", func(context.Context, int) (int, error) { return 0, nil })

func (*kiln) Init(ctx *lifecycle.Context) error {
	warmUp.Start(ctx, 0)
	return nil
}

func TestARebuildAmidAnAsynchronousInitKeepsTheScenesState(t *testing.T) {
	game := &lifecycle.Game{
		Name: "pottery", FirstScene: "shed",
		Types: []lifecycle.Type{lifecycle.Define[kiln]("kiln",
			lifecycle.Handle(bus.NewCommand[bus.None]("kiln", "fire"), func(k *kiln, _ *lifecycle.Context, _ bus.None) error { k.Pots++; return nil }),
			lifecycle.OnDone(warmUp, func(*kiln, *lifecycle.Context, int, error) error { return nil }))},
		Scenes: lifecycle.NamedScenes(map[string]func(*lifecycle.Context) error{
			"yard": func(*lifecycle.Context) error { return nil },
			"shed": func(ctx *lifecycle.Context) error { lifecycle.Register(ctx, state.IDFor("kiln"), &kiln{}); return nil },
		}),
	}
	for _, keyframe := range []bool{false, true} {
		r := newRig(t, game, savestore.New(t.TempDir()), true)
		r.send("kiln.fire", "")
		r.do("scene.load", `{"scene":"yard"}`)
		r.send("scene.load", `{"scene":"shed"}`)
		r.runTask()
		require.True(t, r.m.Busy())
		if keyframe {
			r.keyframe()
		}

		r = r.rebuild(game)
		require.Equal(t, []string{"shed"}, r.m.Status().Scenes)
		require.NoError(t, r.m.View(func(ctx *lifecycle.Context) {
			k, _ := lifecycle.First[kiln](ctx)
			assert.Equal(t, 1, k.Pots)
		}))
	}
}
