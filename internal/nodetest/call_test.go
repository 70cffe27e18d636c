package nodetest

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

var (
	pass   = bus.NewCommand[bus.None]("turnstile", "pass")
	linger = bus.NewCommand[bus.None]("turnstile", "linger")
	passed = bus.NewQuery[bus.None, int]("turnstile", "get")
)

type turnstile struct{ Passed int }

// lobby starts with an asynchronous init, during which outside inputs wait.
type lobby struct {
	begin func(*lifecycle.Context) `reprise:"transient"`
}

func (l *lobby) Init(ctx *lifecycle.Context) error {
	l.begin(ctx)
	return nil
}

// openTurnstile returns a game that stops, in linger and in entering "lobby", until release is called.
func openTurnstile(t *testing.T) (node *reprise.Node, stopped <-chan struct{}, release func()) {
	entered, released := make(chan struct{}), make(chan struct{})
	stop := func() { close(entered); <-released }
	unlock := lifecycle.NewTask("unlock", func(context.Context, bool) (bool, error) { stop(); return true, nil }).WithDeadline(time.Hour)
	game := &lifecycle.Game{
		Name: "turnstile", FirstScene: "street",
		Types: []lifecycle.Type{
			lifecycle.Define[turnstile]("turnstile",
				lifecycle.Handle(pass, func(s *turnstile, _ *lifecycle.Context, _ bus.None) error { s.Passed++; return nil }),
				lifecycle.Handle(linger, func(s *turnstile, _ *lifecycle.Context, _ bus.None) error { stop(); s.Passed++; return nil }),
				lifecycle.Answer(passed, func(s *turnstile, _ *lifecycle.Context, _ bus.None) (int, error) { return s.Passed, nil })),
			lifecycle.Define[lobby]("lobby", lifecycle.OnDone(unlock, func(_ *lobby, _ *lifecycle.Context, _ bool, err error) error { return err })),
		},
		Setup: func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, state.IDFor("turnstile"), &turnstile{})
			return nil
		},
		Scenes: lifecycle.NamedScenes(map[string]func(*lifecycle.Context) error{
			"street": func(*lifecycle.Context) error { return nil },
			"lobby": func(ctx *lifecycle.Context) error {
				lifecycle.Register(ctx, state.IDFor("lobby"), &lobby{func(ctx *lifecycle.Context) { unlock.Start(ctx, true) }})
				return nil
			},
		}),
	}
	node, release = open(t, game, reprise.Options{Dir: t.TempDir(), Offline: true, NoSync: true}), sync.OnceFunc(func() { close(released) })
	t.Cleanup(release)
	return node, entered, release
}

func countPassed(t *testing.T, node *reprise.Node) int {
	n, err := passed.Call(patient(t), node, bus.None{})
	require.NoError(t, err)
	return n
}

func passWithin(node *reprise.Node, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	return pass.Call(ctx, node, bus.None{})
}

// dueWhen is a context whose deadline passes when a test says so.
type dueWhen struct {
	context.Context
	due <-chan struct{}
}

func (d dueWhen) Done() <-chan struct{}       { return d.due }
func (d dueWhen) Deadline() (time.Time, bool) { return time.Now().Add(time.Hour), true }

func (d dueWhen) Err() error {
	if isClosed(d.due) {
		return context.DeadlineExceeded
	}
	return nil
}

func TestACallThatTimesOutBeforeItsStepIsNotApplied(t *testing.T) {
	for name, c := range map[string]struct {
		holdUp  func(context.Context, *reprise.Node) error
		applied int
	}{
		"at the gate": {func(ctx context.Context, n *reprise.Node) error {
			return lifecycle.LoadScene.Call(ctx, n, lifecycle.SceneRequest{Scene: "lobby"})
		}, 0},
		"behind a handler": {func(ctx context.Context, n *reprise.Node) error { return linger.Call(ctx, n, bus.None{}) }, 1},
	} {
		t.Run(name, func(t *testing.T) {
			node, stopped, release := openTurnstile(t)
			require.ErrorIs(t, c.holdUp(dueWhen{t.Context(), stopped}, node), reprise.ErrPending)
			for range 10 {
				err := passWithin(node, 16*time.Millisecond)
				require.ErrorIs(t, err, context.DeadlineExceeded)
				require.NotErrorIs(t, err, reprise.ErrPending)
			}
			ctx, cancel := context.WithCancel(t.Context())
			time.AfterFunc(time.Millisecond, cancel)
			require.ErrorIs(t, pass.Call(ctx, node, bus.None{}), context.Canceled)
			release()
			assert.Equal(t, c.applied, countPassed(t, node))
		})
	}
}

func TestEveryCallSaysWhetherItWasApplied(t *testing.T) {
	node, _, _ := openTurnstile(t)
	var callers sync.WaitGroup
	var applied [4]int
	for i := range applied {
		callers.Go(func() {
			for n := range 500 {
				switch err := passWithin(node, time.Duration(n)*200*time.Nanosecond); {
				case errors.Is(err, context.DeadlineExceeded):
				case err == nil, errors.Is(err, reprise.ErrPending):
					applied[i]++
				default:
					t.Error(err)
				}
			}
		})
	}
	callers.Wait()
	assert.Equal(t, applied[0]+applied[1]+applied[2]+applied[3], countPassed(t, node))
}

func TestABatchOfSlowInputsLetsOthersIn(t *testing.T) {
	const batch = 100
	var once sync.Once
	began, served := make(chan struct{}), make(chan struct{})
	node := open(t, &lifecycle.Game{Name: "turnstile", Modules: []lifecycle.Module{single[turnstile](pit, "turnstile",
		lifecycle.Handle(pass, func(s *turnstile, _ *lifecycle.Context, _ bus.None) error {
			once.Do(func() { close(began) })
			select {
			case <-served:
			case <-time.After(time.Second):
			}
			s.Passed++
			return nil
		}),
		lifecycle.Answer(passed, func(s *turnstile, _ *lifecycle.Context, _ bus.None) (int, error) { return s.Passed, nil }),
	)}}, reprise.Options{Dir: t.TempDir(), Offline: true, NoSync: true})

	var sender sync.WaitGroup
	defer sender.Wait()
	defer close(served)
	sender.Go(func() { assert.NoError(t, node.Send(slices.Repeat([]bus.Message{{Topic: pass.Topic()}}, batch)...)) })
	<-began
	assert.Less(t, countPassed(t, node), batch)
}

func TestACallReturnsOnlyOnceItsStepIsInTheLog(t *testing.T) {
	node, _, _ := openTurnstile(t)
	var observed atomic.Uint64
	node.Observe(func(step *bus.Step) {
		time.Sleep(time.Millisecond)
		observed.Store(step.Input().Seq)
	})
	for _, in := range []bus.Message{{Topic: pass.Topic()}, {Topic: lifecycle.WriteSave.Topic(), Data: []byte(`{"slot":"one"}`)}} {
		reply, err := node.Call(patient(t), in)
		require.NoError(t, err)
		require.GreaterOrEqual(t, observed.Load(), reply.Seq)
		require.NoError(t, node.Sync())
		status := node.Status()
		require.Equal(t, status.Seq, status.DurableSeq)
	}
}
