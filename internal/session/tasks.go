package session

import (
	"context"
	"sync"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/machine"
)

// Tasks runs a machine's tasks, each on a goroutine of its own.
type Tasks struct {
	ctx    context.Context
	report func(bus.Message) // takes their progress and results

	mu      sync.Mutex
	running map[uint64]context.CancelFunc
	wg      sync.WaitGroup
}

// NewTasks returns a runner whose tasks end when ctx does.
func NewTasks(ctx context.Context, report func(bus.Message)) *Tasks {
	return &Tasks{ctx: ctx, report: report, running: map[uint64]context.CancelFunc{}}
}

// Update starts and cancels what a step has asked for.
func (t *Tasks) Update(started []*machine.Work, dropped []uint64, store machine.Store) {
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

func (t *Tasks) finish(id uint64, cancel context.CancelFunc) {
	cancel()
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.running, id)
}

// Wait returns once no task will report. Their context must have ended.
func (t *Tasks) Wait() { t.wg.Wait() }
