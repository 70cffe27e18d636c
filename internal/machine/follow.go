package machine

import (
	"fmt"
	"slices"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
)

// Follow runs the guest on the host's next step. After an error, which
// may be a [*Mismatch] or [ErrRejoin], the machine is of no further use.
func (g *Guest) Follow(step *bus.Step) (*Output, error) {
	g.begin(step.Time)
	g.keepTime(step)
	for i := range step.Messages {
		message := &step.Messages[i]
		g.state.Seq = message.Seq
		if err := g.checkStillJoined(message); err != nil {
			return nil, err
		}
		ownReport := message.Source == g.own.Source && (message.Topic == taskDone.Topic() || message.Topic == lifecycle.TaskProgress.Topic())
		if len(g.jobs.queue) > 0 && !ownReport && !g.Done() {
			if len(g.own.Backlog) >= maxBacklog {
				return nil, fmt.Errorf("the guest %q has put off %d messages while it changed scenes", g.own.Name, maxBacklog)
			}
			g.own.Backlog = append(g.own.Backlog, cloneMessage(message))
			continue
		}
		err := g.hear(g.beforeWaitingLoad(message))
		for err == nil && len(g.jobs.queue) == 0 && len(g.own.Backlog) > 0 {
			next := g.own.Backlog[0]
			g.own.Backlog = g.own.Backlog[1:]
			err = g.hear(&next)
		}
		if err != nil {
			return nil, err
		}
	}
	g.watchers.stepped(g.Machine) // its time has moved, even if it had no use for any message
	return g.result(), nil
}

// beforeWaitingLoad dates a task's report back to just before a load that the guest
// has put off. What the report sets off belongs to the old world, and the host
// tells that from its cause.
func (g *Guest) beforeWaitingLoad(message *bus.Message) *bus.Message {
	backlog := g.own.Backlog
	for i := range backlog {
		if g.isCalledTo(stageLoad, &backlog[i]) {
			earlier := *message
			earlier.Seq = backlog[i].Seq - 1
			return &earlier
		}
	}
	return message
}

// isCalledTo reports whether a message is a barrier of that stage which names this guest.
func (g *Guest) isCalledTo(stage string, message *bus.Message) bool {
	if !isBarrier(*message) {
		return false
	}
	call, err := barrierRaised.Payload(*message)
	return err == nil && call.Stage == stage && slices.Contains(call.Processes, g.process)
}

func cloneMessage(message *bus.Message) bus.Message {
	clone := *message
	clone.Data, clone.Blob = slices.Clone(clone.Data), slices.Clone(clone.Blob)
	return clone
}

// CloneStep returns a step that shares no memory with the given one.
func CloneStep(step *bus.Step) *bus.Step {
	clone := &bus.Step{Time: step.Time, NewIDs: step.NewIDs, Captured: step.Captured, Capture: slices.Clone(step.Capture)}
	for i := range step.Messages {
		clone.Messages = append(clone.Messages, cloneMessage(&step.Messages[i]))
	}
	for i := range clone.Capture {
		clone.Capture[i].State = slices.Clone(clone.Capture[i].State)
	}
	return clone
}

func (g *Guest) checkStillJoined(message *bus.Message) error {
	switch message.Topic {
	case boot.Topic():
		return ErrRejoin
	case resume.Topic():
		g.base = base{} // so that the new session's log replays the guest by itself
	case barrierRaised.Topic():
		if g.state.Booted && g.isCalledTo(stageBoot, message) {
			return fmt.Errorf("the guest %q: %w", g.process, lifecycle.ErrReplaced)
		}
	case lifecycle.ProcessLeft.Topic():
		if left, _ := lifecycle.ProcessLeft.Payload(*message); left.Name == g.own.Name && !g.Done() {
			return fmt.Errorf("the host has taken the guest %q out of the game", left.Name)
		}
	}
	return nil
}

// handle takes one of the host's messages to completion.
func (g *Guest) handle(heard *bus.Message) error {
	g.courier.step.Messages = append(g.courier.step.Messages[:0], *heard)
	g.hearing, g.courier.spent, g.courier.cutOff = heard.Seq, 0, false
	message := &g.courier.step.Messages[0]
	message.Err, message.Deferred = nil, false
	g.renameTopic(message)
	if heard.Stream == g.own.Stream {
		g.keepIfUnknown(heard)
		if err := g.cameBack(heard); err != nil {
			return err
		}
	}
	switch r := g.routes[message.Topic]; {
	case g.Done():
		return nil
	case message.Kind == bus.KindAnswer:
		message.Err = heard.Err
		g.courier.deliverAnswer(0)
	case message.Topic == resume.Topic() && message.Source == bus.SourceHost:
		if o, _ := resume.Payload(*message); o.TickEvery > 0 {
			g.state.TickEvery, g.state.Strict = o.TickEvery, o.Strict
		}
	case r == nil || r.Kind != message.Kind:
		return nil
	case message.Kind == bus.KindEvent:
		if err := g.hearEvent(r); err != nil {
			return err
		}
	case r.handlers != nil && heard.Err == nil:
		g.serve(r, heard.Deferred)
	}
	g.finish()
	return nil
}

func (g *Guest) hearEvent(r *route) error {
	event := &g.courier.step.Messages[0]
	switch {
	case isBarrier(*event):
		return g.hearBarrier(event)
	case event.Topic == lifecycle.PauseChanged.Topic():
		if change, _ := lifecycle.PauseChanged.Payload(*event); change.Paused != g.state.Paused {
			g.setPaused(change.Paused)
		}
	case event.Topic == alarm.Topic():
		return nil
	case event.Source == g.own.Source && isGuestTimer(event):
		t := g.timers.behind(event)
		if t == nil {
			return nil // it was cancelled on its way
		}
		if t.At > g.clock(t.Real) {
			g.timers.enqueue(t) // a pause or a load has overtaken it
			return nil
		}
		g.timers.fire(t, g.clock(t.Real))
	}
	g.courier.deliverEvent(0, r, nil)
	return nil
}

func isGuestTimer(in *bus.Message) bool {
	return in.Kind == bus.KindEvent && len(in.Blob) > 0 && !isReserved(in.Topic)
}

// serve handles a command or query that the host has left to this guest.
func (g *Guest) serve(r *route, awaited bool) {
	var answer []byte
	var payload any
	c, refusal := g.courier.receiver(r, g.courier.step.Messages[0].To)
	if refusal == nil {
		answer = g.courier.handle(0, r, c, &payload)
		refusal = g.courier.step.Messages[0].Err
	}
	if request := &g.courier.step.Messages[0]; !request.Deferred && (awaited || refusal != nil) {
		g.courier.queue = append(g.courier.queue, answerTo(request, answer, refusal))
	}
}
