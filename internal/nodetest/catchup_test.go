package nodetest

import (
	"context"
	"errors"
	"iter"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/internal/testkit/ledgertest"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/savestore"
	"github.com/reprise/reprise/state"
)

// rig drives a host's machine by hand, so that a test picks the moment of each
// task, timer and capture.
type rig struct {
	t        *testing.T
	m        *machine.Host
	store    *savestore.Store
	first    *records.Keyframe
	steps    []*bus.Step
	work     []*machine.Work
	now      time.Duration
	captures bool
}

func newRig(t *testing.T, game *lifecycle.Game, store *savestore.Store, captures bool) *rig {
	m, err := machine.NewHost(game, machine.Options{})
	require.NoError(t, err)
	r := &rig{t: t, m: m, store: store, captures: captures}
	r.keyframe()
	r.step(machine.BootInput(machine.BootOptions{}))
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
	out, err := r.m.Step(r.now, &in)
	require.NoError(r.t, err)
	kept := machine.CloneStep(out.Step)
	if kept.Captured = r.captures; r.captures {
		kept.Capture, err = r.m.Capture()
		require.NoError(r.t, err)
	}
	r.steps, r.work = append(r.steps, kept), append(r.work, out.Start...)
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

// feed reads the steps so far.
func (r *rig) feed(from uint64) iter.Seq2[*bus.Step, error] {
	return func(yield func(*bus.Step, error) bool) {
		for _, step := range r.steps {
			if step.LastSeq() >= from && !yield(step, nil) {
				return
			}
		}
	}
}

// update crashes the game, and recovers it with a build that has one more type.
func (r *rig) update(game *lifecycle.Game) *rig {
	type novelty struct{}
	newer := *game
	newer.Types = append([]lifecycle.Type{lifecycle.Define[novelty]("novelty")}, game.Types...)
	run := func(work *machine.Work) bus.Message { return work.Run(r.t.Context(), r.store, nil) }
	recovery, err := machine.Recover(&newer, machine.Options{}, r.first, r.feed, run)
	require.NoError(r.t, err)
	require.NotEmpty(r.t, recovery.Changed)
	m, resume := recovery.Resume(r.m.Seq(), machine.BootOptions{}, machine.ResumeOptions{})
	next := &rig{t: r.t, m: m, store: r.store, steps: r.steps, now: r.now}
	next.step(resume)
	next.runTasks()
	return next
}

func TestAChangedBuildChangesScenesWhereTheLogDid(t *testing.T) {
	const back = `{"scene":"back"}`
	for name, ask := range map[string]func(*rig){
		"after the last capture":   func(r *rig) { r.captures = false; r.send("scene.load", back) },
		"before the last capture":  func(r *rig) { r.send("scene.load", back); r.captures = false },
		"before the last keyframe": func(r *rig) { r.send("scene.load", back); r.keyframe(); r.captures = false },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, ledger, savestore.New(t.TempDir()), true)
			ask(r)
			r.add(2)
			r.runTasks()
			r.add(3)

			r = r.update(ledger)
			assert.Equal(t, []string{"back"}, r.m.Status().Scenes)
			assert.Equal(t, [2]int{5, 3}, [2]int{r.book().Entries, r.book().OnPage})
		})
	}
}

func TestAChangedBuildFinishesTheSceneChangeThatTheCrashInterrupted(t *testing.T) {
	r := newRig(t, ledger, savestore.New(t.TempDir()), true)
	r.send("scene.load", `{"scene":"back"}`)
	assert.Equal(t, []string{"back"}, r.update(ledger).m.Status().Scenes)
}

func TestAChangedBuildLoadsWhatTheLogLoadedAndRepeatsNoSave(t *testing.T) {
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

	b := r.update(ledger).book()
	assert.Equal(t, [3]int{7, 7, 0}, [3]int{b.Entries, b.OnPage, b.Faults})
	after, err := r.store.Read("a")
	require.NoError(t, err)
	assert.Equal(t, before, after)
}

func TestAChangedBuildBeforeTheFirstCaptureKeepsTheLoadedGame(t *testing.T) {
	r := newRig(t, ledger, savestore.New(t.TempDir()), true)
	r.add(3)
	r.do("lifecycle.quit", "")
	r = newRig(t, ledger, r.store, false)
	r.add(1)
	b := r.update(ledger).book()
	assert.Equal(t, [3]int{4, 4, 0}, [3]int{b.Entries, b.OnPage, b.Faults})
}

type oven struct{ Loaves int }

func TestATimerThatFiredAfterTheLastCaptureFiresOnce(t *testing.T) {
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

	r = r.update(game)
	wait(r)
	require.NoError(t, r.m.View(func(ctx *lifecycle.Context) {
		o, _ := lifecycle.First[oven](ctx)
		assert.Equal(t, 1, o.Loaves)
	}))
}

func TestASceneChangeThatFailedIsNotReportedDoneAfterAnUpdate(t *testing.T) {
	r := newRig(t, ledger, savestore.New(t.TempDir()), true)
	r.captures = false
	in := bus.Message{Topic: "scene.load", Source: bus.SourceOwner, ID: "once", Data: []byte(`{"scene":"nowhere"}`)}
	r.step(in)
	r.runTasks()

	_, err := r.update(ledger).m.Step(r.now, &in)
	resent, _ := errors.AsType[*machine.Duplicate](err)
	require.NotNil(t, resent)
	require.ErrorIs(t, resent.Reply.Err, bus.ErrNoHandler)
}

func TestAChangedBuildKeepsWhatAGuestRaisedSinceTheLastCapture(t *testing.T) {
	r := newRig(t, ledger, savestore.New(t.TempDir()), true)
	g := r.join(false)
	g.catchUp()
	r.captures = false
	r.add(2)
	g.catchUp()

	g.rig = r.update(ledger) // the guest does not notice
	r = g.rig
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

func TestAChangedBuildAmidAnAsynchronousInitKeepsTheScenesState(t *testing.T) {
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

		r = r.update(game)
		require.Equal(t, []string{"shed"}, r.m.Status().Scenes)
		require.NoError(t, r.m.View(func(ctx *lifecycle.Context) {
			k, _ := lifecycle.First[kiln](ctx)
			assert.Equal(t, 1, k.Pots)
		}))
	}
}
