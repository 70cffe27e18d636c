package reprise

import (
	"context"
	"sync"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// tasks runs a machine's tasks, each on a goroutine of its own.
type tasks struct {
	ctx    context.Context
	report func(bus.Message) // takes their progress and results

	mu      sync.Mutex
	running map[uint64]context.CancelFunc
	wg      sync.WaitGroup
}

func newTasks(ctx context.Context, report func(bus.Message)) *tasks {
	return &tasks{ctx: ctx, report: report, running: map[uint64]context.CancelFunc{}}
}

// update starts and cancels what a step has asked for.
func (t *tasks) update(started []*lifecycle.Work, dropped []uint64, store lifecycle.Store) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, id := range dropped {
		if cancel := t.running[id]; cancel != nil {
			cancel()
		}
	}
	for _, work := range started {
		if t.ctx.Err() != nil {
			return
		}
		ctx, cancel := context.WithCancel(t.ctx)
		t.running[work.ID] = cancel
		t.wg.Go(func() {
			defer t.finish(work.ID, cancel)
			if result := work.Run(ctx, store, t.report); ctx.Err() == nil {
				t.report(result)
			}
		})
	}
}

func (t *tasks) finish(id uint64, cancel context.CancelFunc) {
	cancel()
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.running, id)
}

// wait returns once no task will report. Their context must have ended.
func (t *tasks) wait() { t.wg.Wait() }

// sessionStore notes in each slot the session that it came from.
type sessionStore struct {
	lifecycle.Store
	session string
}

func (s sessionStore) Write(slot *state.Slot, keep int) error {
	slot.Meta.Session = s.session
	return s.Store.Write(slot, keep)
}
