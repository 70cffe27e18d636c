package session

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/realtime"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/savestore"
	"github.com/reprise/reprise/state"
)

type bomb struct{}

func TestATrialTakesNoGameTime(t *testing.T) {
	arm := bus.NewCommand[bus.None]("bomb", "arm")
	stoodStill := bus.NewQuery[bus.None, time.Duration]("bomb", "get")
	endless := lifecycle.NewTask("endless", func(ctx context.Context, _ bool) (bool, error) {
		<-ctx.Done()
		return false, ctx.Err()
	}).WithDeadline(time.Hour)
	game := &lifecycle.Game{
		Name: "bomb",
		Types: []lifecycle.Type{lifecycle.Define[bomb]("bomb",
			lifecycle.Handle(arm, func(_ *bomb, ctx *lifecycle.Context, _ bus.None) error { endless.Start(ctx, true); return nil }),
			lifecycle.OnDone(endless, func(*bomb, *lifecycle.Context, bool, error) error { return nil }),
			lifecycle.Answer(stoodStill, func(_ *bomb, ctx *lifecycle.Context, _ bus.None) (time.Duration, error) {
				return ctx.Now() - ctx.GameTime(), nil
			}))},
		Setup: func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, state.IDFor("bomb"), &bomb{})
			return nil
		},
	}
	dir := t.TempDir()
	playAndCrash := func(play func(bus.Caller)) {
		plan, err := NewPlan(Config{Game: game, Logs: filepath.Join(dir, "sessions"), Store: savestore.New(dir), Logger: slog.New(slog.DiscardHandler)})
		require.NoError(t, err)
		live, err := NewLive(plan, Surroundings{NewLog: func() {}, Ended: func(error) {}})
		require.NoError(t, err)
		require.NoError(t, live.Boot(plan.First))
		play(live.Caller(bus.SourceOwner))
		crash := errors.New("crash")
		live.Stop(crash)
		require.ErrorIs(t, live.Wait(), crash)
	}
	playAndCrash(func(c bus.Caller) { require.NoError(t, arm.Call(t.Context(), c, bus.None{})) })
	playAndCrash(func(c bus.Caller) {
		still, err := stoodStill.Call(t.Context(), c, bus.None{})
		require.NoError(t, err)
		assert.Greater(t, still, firstTrial/2, "the task has used its whole trial, during which nobody could play")
	})
}

// Otherwise the neighbour that killed the process in a task's first trial would do so in its second, and convict it.
func TestATaskThatIsTriedAloneHasNoNeighbour(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		healthy, neighbour := lifecycle.TaskReport{Name: "healthy", Owner: state.IDFor("a")}, lifecycle.TaskReport{Name: "neighbour", Owner: state.IDFor("b")}
		p := newProbation(&Session{config: Config{Game: &lifecycle.Game{}, Logs: t.TempDir(), suspects: suspects{
			identifyTask(healthy):   {ID: identifyTask(healthy), Deaths: 3, Reproduced: 1},
			identifyTask(neighbour): {ID: identifyTask(neighbour), Deaths: 2},
		}}}, realtime.NewPulse())
		p.inPlace = func() error { return nil }
		defer p.close()

		began, finish := make(chan string, 2), make(chan struct{})
		var all []*machine.Work
		for _, task := range []lifecycle.TaskReport{neighbour, healthy} {
			work := &machine.Work{About: task, Deadline: time.Hour, WithTimeout: context.WithTimeout}
			work.Wrap(func(context.Context, func()) {
				began <- task.Name
				<-finish
			})
			p.watch(work)
			all = append(all, work)
		}
		var running sync.WaitGroup
		for _, work := range all {
			running.Go(func() { work.Run(t.Context(), nil, nil) })
		}
		synctest.Wait()
		assert.Len(t, began, 1)
		assert.Equal(t, "healthy", <-began)
		close(finish)
		running.Wait()
		assert.Len(t, began, 1, "the neighbour runs afterwards")
	})
}
