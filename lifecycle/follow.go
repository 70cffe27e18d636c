package lifecycle

import (
	"fmt"
	"slices"

	"github.com/reprise/reprise/bus"
)

// Follow runs a guest's machine on the host's next step. After an error, which
// may be a [*Mismatch] or [ErrRejoin], the machine is of no further use.
func (m *Machine) Follow(step *bus.Step) error {
	g := m.core.Guest
	m.begin(step.Time)
	for i := range step.Messages {
		message := &step.Messages[i]
		m.core.Seq = message.Seq
		if err := m.checkStillJoined(message); err != nil {
			return err
		}
		ownReport := message.Source == g.Source && (message.Topic == taskDone.Topic() || message.Topic == TaskProgress.Topic())
		if len(m.core.Jobs) > 0 && !ownReport && !m.Done() {
			if len(g.Backlog) >= maxBacklog {
				return fmt.Errorf("the guest %q has held back %d messages while it changed scenes", g.Name, maxBacklog)
			}
			g.Backlog = append(g.Backlog, cloneMessage(message))
			continue
		}
		err := m.hear(m.beforeHeldLoad(message))
		for err == nil && len(m.core.Jobs) == 0 && len(g.Backlog) > 0 {
			held := g.Backlog[0]
			g.Backlog = g.Backlog[1:]
			err = m.hear(&held)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// beforeHeldLoad dates a task's report back to just before a load that the guest
// has held back. What the report sets off belongs to the old world, and the host
// tells that from its cause.
func (m *Machine) beforeHeldLoad(message *bus.Message) *bus.Message {
	backlog := m.core.Guest.Backlog
	for i := range backlog {
		if m.isCalledTo(stageLoad, &backlog[i]) {
			earlier := *message
			earlier.Seq = backlog[i].Seq - 1
			return &earlier
		}
	}
	return message
}

// isCalledTo reports whether a message is a barrier of that stage which names this guest.
func (m *Machine) isCalledTo(stage string, message *bus.Message) bool {
	if !isBarrier(*message) {
		return false
	}
	call, err := barrierRaised.Payload(*message)
	return err == nil && call.Stage == stage && slices.Contains(call.Processes, m.process())
}

func cloneMessage(m *bus.Message) bus.Message {
	clone := *m
	clone.Data, clone.Blob = slices.Clone(m.Data), slices.Clone(m.Blob)
	return clone
}

func (m *Machine) checkStillJoined(message *bus.Message) error {
	switch message.Topic {
	case boot.Topic():
		return ErrRejoin
	case resume.Topic():
		m.core.Guest.keyframeAt = 0 // so that the new session's log replays the guest by itself
	case barrierRaised.Topic():
		if m.core.Booted && m.isCalledTo(stageBoot, message) {
			return fmt.Errorf("the guest %q: %w", m.process(), ErrReplaced)
		}
	case ProcessLeft.Topic():
		if left, _ := ProcessLeft.Payload(*message); left.Name == m.core.Guest.Name && !m.Done() {
			return fmt.Errorf("the host has taken the guest %q out of the game", left.Name)
		}
	}
	return nil
}

// hear handles one of the host's messages to completion.
func (m *Machine) hear(heard *bus.Message) error {
	m.step.Messages = append(m.step.Messages[:0], *heard)
	m.spent, m.cutOff = 0, false
	message := &m.step.Messages[0]
	message.Err, message.Deferred = nil, false
	if heard.Stream == m.core.Guest.Stream {
		if err := m.cameBack(heard); err != nil {
			return err
		}
	}
	switch r := m.routes[message.Topic]; {
	case m.Done():
		return nil
	case message.Kind == bus.KindAnswer:
		message.Err = heard.Err
		m.deliverAnswer(0)
	case r == nil || r.Kind != message.Kind:
		return nil
	case message.Kind == bus.KindEvent:
		if err := m.hearEvent(r); err != nil {
			return err
		}
	case r.handlers != nil && heard.Err == nil:
		m.serve(r, heard.Deferred)
	}
	m.finish()
	return nil
}

func (m *Machine) hearEvent(r *route) error {
	event := &m.step.Messages[0]
	switch {
	case isBarrier(*event):
		return m.hearBarrier(event)
	case event.Topic == PauseChanged.Topic():
		if change, _ := PauseChanged.Payload(*event); change.Paused != m.core.Paused {
			m.setPaused(change.Paused)
		}
	case event.Topic == alarm.Topic():
		return nil
	case event.Source == m.core.Guest.Source && isGuestTimer(event):
		t := m.timerOf(event)
		if t == nil {
			return nil // it was cancelled on its way
		}
		if t.At > m.clockOf(t.Real) {
			m.timers.add(t) // a pause or a load has overtaken it
			return nil
		}
		m.fire(t)
	}
	m.deliverEvent(0, r, nil)
	return nil
}

func isGuestTimer(in *bus.Message) bool {
	return in.Kind == bus.KindEvent && len(in.Blob) > 0 && !isReserved(in.Topic)
}

// serve handles a command or query that the host has left to this guest.
func (m *Machine) serve(r *route, awaited bool) {
	var answer []byte
	var payload any
	c, refusal := m.receiver(r, m.step.Messages[0].To)
	if refusal == nil {
		answer = m.handle(0, r, c, &payload)
		refusal = m.step.Messages[0].Err
	}
	if request := &m.step.Messages[0]; !request.Deferred && (awaited || refusal != nil) {
		m.queue = append(m.queue, answerTo(request, answer, refusal))
	}
}
