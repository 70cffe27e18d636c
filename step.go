package reprise

import (
	"bytes"
	"errors"
	"slices"
	"time"

	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
)

// turn is how many inputs of one batch are stepped before others, and ticks, get a turn.
const turn = 256

// waiter is somebody who wants an input's reply. The zero value is nobody.
type waiter struct {
	reply   func(bus.Reply)
	outside bool // it is in another process, so the reply waits for the disk
}

// enter takes the lock once outside inputs may run. It returns false if the node is stopping.
func (n *Node) enter() bool {
	n.mu.Lock()
	for !n.stopping && (!n.started || n.machine.Busy()) {
		n.gate.Wait()
	}
	return !n.stopping
}

// request applies one outside input.
func (n *Node) request(in *bus.Message, w waiter) {
	open := n.enter()
	defer n.mu.Unlock()
	if !open {
		w.reply(bus.Reply{Err: errStopped})
		return
	}
	n.watched(func() { _ = n.step(n.clock.now(), in, w) })
}

// submit applies outside inputs in order. A source, if given, replaces theirs.
func (n *Node) submit(inputs []bus.Message, source string) (err error) {
	for len(inputs) > 0 && err == nil {
		if n.enter() {
			n.watched(func() { inputs, err = n.takeTurn(inputs, source) })
		} else {
			err = errStopped
		}
		n.mu.Unlock()
	}
	return err
}

func (n *Node) takeTurn(inputs []bus.Message, source string) (rest []bus.Message, err error) {
	at := n.clock.now()
	for i := range inputs {
		if i == turn || n.stopping || n.machine.Busy() {
			return inputs[i:], nil
		}
		in := inputs[i]
		if source != "" {
			in.Source = source
		}
		if refusal := n.step(at, &in, waiter{}); refusal != nil && in.Stream != "" {
			return nil, refusal // a gap: what follows would be refused too
		}
	}
	return nil, nil
}

// inject applies a task's progress or result.
func (n *Node) inject(in bus.Message) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if !n.stopping {
		n.watched(func() { _ = n.step(n.clock.now(), &in, waiter{reply: func(bus.Reply) {}}) })
	}
}

// runDue applies the ticks and timers that are due, for one turn.
func (n *Node) runDue() {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.clock.woken(); !n.started {
		return // boot sets the clock when it is done
	}
	n.watched(func() {
		at := n.clock.now()
		for range turn {
			in, due := n.machine.Due(at)
			if !due || n.stopping {
				break
			}
			_ = n.step(at, &in, waiter{})
		}
	})
}

// watched runs steps under the watchdog, and then sets the clock for whatever is due next.
func (n *Node) watched(steps func()) {
	n.watchdog.arm()
	steps()
	n.watchdog.disarm()
	if !n.stopping {
		n.clock.wakeAt(n.machine.NextDue())
	}
}

// step is the one way into the machine. It returns the refusal of an input that was turned away.
func (n *Node) step(at time.Duration, in *bus.Message, w waiter) *bus.Error {
	if n.poison != nil && n.started && sameInput(n.poison, in) {
		refusal := bus.ErrFailed.Withf("%s has twice killed the process, and is not tried again", in.Topic)
		if in.Stream == "" {
			return n.turnAway(in, refusal, w)
		}
		in = &bus.Message{Topic: lifecycle.Rejected.Topic(), Source: in.Source, Stream: in.Stream, N: in.N, Err: refusal}
	}
	busy := n.machine.Busy()
	n.log.Attempt(at, in)
	step, err := n.machine.Step(at, in)
	if err != nil {
		n.log.Finished()
		return n.turnAway(in, err, w)
	}
	n.capture(step)
	n.answer(step, w)
	n.startWork(step)
	if err := n.log.Append(step); err != nil {
		n.stopping = true
		n.stop(err)
		return nil
	}
	n.notice(step, w)
	n.keyframe()
	if n.machine.Done() {
		n.stopping = true
		n.stop(nil)
	}
	if busy && !n.machine.Busy() {
		n.gate.Broadcast()
	}
	return nil
}

// turnAway deals with an input that did not start a step.
func (n *Node) turnAway(in *bus.Message, err error, w waiter) *bus.Error {
	duplicate, resent := errors.AsType[*lifecycle.Duplicate](err)
	switch {
	case !resent && w.reply == nil:
		n.refused(in, err)
	case !resent:
		w.reply(bus.Reply{Err: bus.AsError(err)})
	case w.reply == nil:
	case duplicate.Pending:
		n.waiters[duplicate.Reply.Seq] = append(n.waiters[duplicate.Reply.Seq], w)
	default:
		n.reply(w, duplicate.Reply)
	}
	if resent {
		return nil
	}
	return bus.AsError(err)
}

// answer passes on the replies that a step settles.
func (n *Node) answer(step *bus.Step, w waiter) {
	if w.reply == nil && len(n.waiters) == 0 {
		return
	}
	seq := step.Input().Seq
	for reply := range step.Replies() {
		if reply.Seq == seq && w.reply != nil {
			n.reply(w, reply)
			w.reply = nil
		}
		for _, earlier := range n.waiters[reply.Seq] {
			n.reply(earlier, reply)
		}
		delete(n.waiters, reply.Seq)
	}
	if w.reply != nil {
		n.waiters[seq] = append(n.waiters[seq], w)
	}
}

func (n *Node) reply(w waiter, reply bus.Reply) {
	reply.Data = bytes.Clone(reply.Data)
	if w.outside {
		n.held.until(n.machine.Seq(), func() { w.reply(reply) })
	} else {
		w.reply(reply)
	}
}

func (n *Node) startWork(step *bus.Step) {
	started, dropped := n.machine.Work()
	if len(started)+len(dropped) == 0 {
		return
	}
	store, dropped := sessionStore{n.store, n.log.Session()}, slices.Clone(dropped)
	n.held.until(step.LastSeq(), func() { n.tasks.update(started, dropped, store) })
}

// notice shows a step to the observers and the operator.
func (n *Node) notice(step *bus.Step, w waiter) {
	n.counts.Steps++
	if in := step.Input(); in.Err != nil && w.reply == nil && in.Stream == "" {
		n.refused(in, in.Err)
	}
	for i := range step.Messages {
		switch m := &step.Messages[i]; m.Topic {
		case lifecycle.Failed.Topic(), lifecycle.SaveFailed.Topic(), lifecycle.SceneFailed.Topic():
			n.counts.Failures++
			n.warn("a failure in the game", "topic", m.Topic, "seq", m.Seq, "data", string(m.Data))
		case lifecycle.Absent.Topic():
			n.warn("saved records have no component, and are kept as they are", "seq", m.Seq, "data", string(m.Data[:min(len(m.Data), 1000)]))
		case application.Joined.Topic():
			n.attachAdapters()
		}
	}
	for _, o := range n.observers {
		o.see(step)
	}
}

func (n *Node) refused(in *bus.Message, why error) {
	n.counts.Refused++
	n.warn("refused a message", "topic", in.Topic, "source", in.Source, "error", why, "refused", n.counts.Refused)
}

func (n *Node) warn(text string, attributes ...any) {
	if n.warnings.Allow() {
		n.logger.Warn(text, attributes...)
	}
}

// quit raises the quit event, and makes sure of its effect whatever its listeners do.
func (n *Node) quit() {
	_ = application.PublishQuit(n.ctx, n) // refused if the game is quitting already
	_ = lifecycle.Quit.Call(n.ctx, n, bus.None{})
}
