package guest

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/session"
	"github.com/reprise/reprise/lifecycle"
)

// takePart joins the game, and follows its feed until the guest has left or quit.
func (g *Driver) takePart(fresh bool) error {
	ctx, cancel := context.WithCancel(g.ctx)
	tasks := session.NewTasks(ctx, g.send)
	defer tasks.Wait()
	defer cancel()
	g.mu.Lock()
	g.machine = nil
	g.mu.Unlock()

	joining, err := g.join(ctx, fresh)
	if err != nil {
		return err
	}
	m, err := g.recover(ctx, joining)
	if err != nil {
		return err
	}
	g.mu.Lock()
	g.machine, g.post.raised = m, 0
	tasks.Update(m.AllWork(), nil, nil)
	g.afterStep(joining)
	g.mu.Unlock()
	return g.follow(ctx, joining.LastSeq()+1, tasks)
}

// join returns the step in which the host has taken the guest in.
func (g *Driver) join(ctx context.Context, fresh bool) (*bus.Step, error) {
	in, err := machine.JoinInput(g.game, fresh)
	if err != nil {
		return nil, err
	}
	if err := g.handOver(); err != nil { // nothing of an earlier life may follow the joining
		return nil, err
	}
	reply, err := g.client.Call(ctx, in)
	if err != nil {
		return nil, err
	}
	for step, err := range g.client.Steps(ctx, reply.Seq) {
		if err != nil {
			return nil, err
		}
		return machine.CloneStep(step), nil
	}
	return nil, ctx.Err()
}

// recover takes the guest from its last keyframe to its joining. Meanwhile it only relives its past, and sends nothing.
func (g *Driver) recover(ctx context.Context, joining *bus.Step) (*machine.Guest, error) {
	feed := func(from uint64) iter.Seq2[*bus.Step, error] { return g.client.Steps(ctx, from) }
	run := func(work *machine.Work) bus.Message { return work.Run(ctx, nil, nil) }
	m, changed, err := machine.RecoverGuest(g.game, machine.Options{OnPanic: session.LogPanics(g.logger)}, joining, feed, run)
	if errors.Is(err, machine.ErrNoPast) && !errors.Is(err, client.ErrHostGone) {
		return nil, lostPast{err}
	}
	if err == nil && changed != "" {
		g.logger.Warn("this is another build of the guest: it has loaded its last recovery point, and applied the messages since under its own rules",
			"guest", g.game.Name, "why", changed)
	}
	return m, err
}

func (g *Driver) follow(ctx context.Context, from uint64, tasks *session.Tasks) error {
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
		stopped, heard, err := g.hear(step, tasks)
		switch {
		case err != nil:
			return err
		case stopped && heard:
			return g.machine.Err()
		case stopped && parting == nil:
			parting = time.AfterFunc(partingTime, cancel)
			defer parting.Stop()
		}
	}
	return g.machine.Err()
}

// hear runs the machine on one step. It reports whether the guest has stopped, and whether the host has heard all that it raised.
func (g *Driver) hear(step *bus.Step, tasks *session.Tasks) (stopped, heard bool, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	// Of two processes under one name the later wins, since the earlier may only seem dead.
	if machine.IsJoining(step.Input(), g.game.Name) {
		return false, false, fmt.Errorf("the guest %q: %w", g.game.Name, lifecycle.ErrReplaced)
	}
	out, err := g.machine.Follow(step)
	if err != nil {
		return false, false, err
	}
	tasks.Update(out.Start, out.Drop, nil)
	g.afterStep(step)
	return g.machine.Done(), len(g.machine.Outbox(0)) == 0, nil
}

func (g *Driver) afterStep(step *bus.Step) {
	g.report(step)
	g.post.wake()
	if g.stepped != nil {
		close(g.stepped)
		g.stepped = nil
	}
	g.clock.Set(g.machine.Now())
	g.clock.WakeAt(g.machine.NextDue())
	select {
	case <-g.ready:
	default:
		if g.machine.Ready() {
			close(g.ready)
		}
	}
}

// report sends the host a capture if the budget allows, and a recovery point if one is due.
func (g *Driver) report(step *bus.Step) {
	m := g.machine
	if !m.Settled() {
		return
	}
	send := func(in bus.Message, err error) {
		if err != nil {
			g.pace.Failed(step.Time)
			g.logger.Warn("could not capture the guest's state, so it cannot be saved either", "error", err)
		} else if in.Blob != nil {
			g.post.add(in)
		}
	}
	if !m.NeedsPoint() && g.pace.Capture(step.Time, m.CaptureSize()) {
		in, err := m.ReportCapture()
		g.pace.Logged(len(in.Blob)) // the host's log takes no more than that
		send(in, err)
	}
	if g.pace.Point(step, m.NeedsPoint(), m.Machine) {
		send(m.ReportPoint())
	}
}

// sendDue sends the host the guest's timers that are due. They fire when they come back.
func (g *Driver) sendDue() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.clock.Woken(); g.machine == nil {
		return
	}
	for in, due := g.machine.Due(g.clock.Now()); due; in, due = g.machine.Due(g.clock.Now()) {
		g.post.add(in)
	}
	g.clock.WakeAt(g.machine.NextDue())
}
