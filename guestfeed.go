package reprise

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/lifecycle"
)

const joinTopic = "lifecycle.join"

// takePart joins the game, and follows its feed until the guest has left or quit.
func (g *Guest) takePart(fresh bool) error {
	ctx, cancel := context.WithCancel(g.ctx)
	tasks := newTasks(ctx, g.send)
	defer tasks.wait()
	defer cancel()
	g.mu.Lock()
	g.machine, g.live, g.tasks = nil, false, tasks
	g.mu.Unlock()

	joinedAt, resumeAt, err := g.join(ctx, fresh)
	if err != nil {
		return err
	}
	next, err := g.restore(ctx, resumeAt)
	if err == nil {
		err = g.follow(ctx, next, joinedAt)
	}
	if err != nil && !g.live && resumeAt < joinedAt && !errors.Is(err, client.ErrHostGone) {
		return lostPast{err}
	}
	return err
}

// join returns the seq of the guest's joining, and that of the step from which it begins.
func (g *Guest) join(ctx context.Context, fresh bool) (joinedAt, resumeAt uint64, err error) {
	in, err := lifecycle.JoinInput(g.game, fresh)
	if err != nil {
		return 0, 0, err
	}
	last, err := g.client.Last(ctx)
	if err != nil {
		return 0, 0, err
	}
	g.mu.Lock()
	n := g.post.add(in)
	g.mu.Unlock()
	for step, err := range g.client.Steps(ctx, last+1) {
		if err != nil {
			return 0, 0, err
		}
		if in := step.Input(); in.Stream != g.post.stream || in.N != n {
			continue
		}
		for reply := range step.Replies() {
			switch {
			case reply.Seq != step.Input().Seq:
			case reply.Err != nil:
				return 0, 0, reply.Err
			default:
				resumeAt, err = lifecycle.ResumeSeq(reply.Data)
				return reply.Seq, resumeAt, err
			}
		}
	}
	return 0, 0, ctx.Err()
}

// restore makes the guest's machine from the step at a seq, and returns the seq that it needs next.
func (g *Guest) restore(ctx context.Context, seq uint64) (next uint64, err error) {
	for step, err := range g.client.Steps(ctx, seq) {
		if err != nil {
			return 0, err
		}
		m, err := lifecycle.NewGuest(g.game, step)
		if m == nil || err != nil {
			return 0, errors.Join(errors.New("the guest's last keyframe cannot be restored"), err)
		}
		m.OnPanic = logPanics(g.logger)
		g.mu.Lock()
		g.machine, g.post.raised = m, 0
		g.mu.Unlock()
		return m.Seq() + 1, nil
	}
	return 0, ctx.Err()
}

func (g *Guest) follow(ctx context.Context, from, joinedAt uint64) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var parting *time.Timer
	for step, err := range g.client.Steps(ctx, from) {
		if err != nil && parting != nil {
			break
		}
		if err != nil {
			return err
		}
		stopped, heard, err := g.hear(step, joinedAt)
		switch {
		case err != nil:
			return err
		case stopped && !g.live:
			return errors.New("it had stopped, and the game went on")
		case stopped && heard:
			return g.machine.Err()
		case stopped && parting == nil:
			parting = time.AfterFunc(partingTime, cancel)
			defer parting.Stop()
		}
	}
	return g.machine.Err()
}

// hear runs the machine on one step. Until the guest has caught up with its own
// joining it only relives its past: it sends nothing and starts no task.
func (g *Guest) hear(step *bus.Step, joinedAt uint64) (stopped, heard bool, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	m := g.machine
	if g.live && g.isRival(step.Input()) {
		return false, false, fmt.Errorf("the guest %q: %w", g.game.Name, lifecycle.ErrReplaced)
	}
	g.post.confirm(step.Input())
	if err := m.Follow(step); err != nil {
		return false, false, err
	}
	switch {
	case g.live:
		started, dropped := m.Work()
		g.tasks.update(started, dropped, nil)
	case step.LastSeq() >= joinedAt:
		g.live = true
		g.tasks.update(m.AllWork(), nil, nil)
	default:
		return m.Done(), false, nil
	}
	g.report(step.Time)
	g.post.wake()
	g.clock.set(step.Time)
	g.clock.wakeAt(m.NextDue())
	select {
	case <-g.ready:
	default:
		if m.Ready() {
			close(g.ready)
		}
	}
	return m.Done(), len(m.Outbox(0)) == 0, nil
}

// isRival reports whether an input is the joining of another process under this
// guest's name. The later one wins, since the earlier may only seem dead.
func (g *Guest) isRival(in *bus.Message) bool {
	return in.Topic == joinTopic && in.Source == bus.GuestPrefix+g.game.Name && in.Err == nil && in.Stream != g.post.stream
}

// report sends the host the guest's keyframe if one is due, or else a capture if the budget allows.
func (g *Guest) report(now time.Duration) {
	in, ok, err := g.machine.Report(g.budget.spend(now, g.machine.CaptureSize()))
	if err != nil {
		g.logger.Warn("could not capture the guest's state, so it cannot be saved either", "error", err)
	}
	if ok {
		g.post.add(in)
	}
}

// sendDue sends the host the guest's timers that are due. They fire when they come back.
func (g *Guest) sendDue() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.clock.woken(); !g.live {
		return
	}
	for in, due := g.machine.Due(g.clock.now()); due; in, due = g.machine.Due(g.clock.now()) {
		g.post.add(in)
	}
	g.clock.wakeAt(g.machine.NextDue())
}
