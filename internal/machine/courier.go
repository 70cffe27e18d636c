package machine

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
)

// noMessage is the index of the running message when a hook runs, or a view.
const noMessage = -1

// courier keeps the step under way, and the queue of messages that have been
// raised in it. deliver.go hands each to its receivers.
type courier struct {
	m       *Machine
	step    bus.Step
	queue   []bus.Message
	nextOut int // the first message of queue that has not been delivered
	spent   int // payload bytes
	cutOff  bool
}

func (co *courier) begin(at time.Duration) {
	co.step = bus.Step{Time: at, Messages: reuse(co.step.Messages)}
	co.queue, co.nextOut = reuse(co.queue), 0
	co.spent, co.cutOff = 0, false
}

// reuse empties a list, and lets go of one that an unusual step has inflated.
func reuse(messages []bus.Message) []bus.Message {
	if cap(messages) > 4096 && len(messages) < cap(messages)/8 {
		return nil
	}
	return messages[:0]
}

// record adds a message to the step, gives it its seq and returns its index.
func (co *courier) record(message bus.Message) int {
	i := len(co.step.Messages)
	co.step.Messages = push(co.step.Messages, message)
	co.step.Messages[i].Seq = co.m.role.number(&co.step.Messages[i])
	return i
}

// handling returns the message whose handler is running.
func (co *courier) handling() *bus.Message { return &co.step.Messages[co.m.scope.message] }

// cause is the seq of the message being handled, or else of the step's input.
func (co *courier) cause() uint64 {
	if len(co.step.Messages) == 0 {
		return co.m.state.Seq
	}
	return co.step.Messages[max(co.m.scope.message, 0)].Seq
}

// enqueue queues an output of the running code.
func (co *courier) enqueue(message *bus.Message) {
	message.Source = bus.SourceHost
	if message.Cause == 0 {
		message.Cause = co.cause()
	}
	if self := co.m.scope.self; self != nil {
		message.From = self.ID
	}
	co.spent += len(message.Data)
	co.queue = push(co.queue, *message)
}

// tell queues one of the machine's own messages.
func tell[P any](m *Machine, event bus.Event[P], payload P) { m.tell(event.Declaration(), payload) }

func (m *Machine) tell(topic bus.Declaration, payload any) {
	defer m.scope.enter(frame{message: m.scope.message})()
	if message, err := ownMessage(topic, payload); err != nil {
		m.halt(err)
	} else {
		m.courier.enqueue(&message)
	}
}

// settle delivers the queue, first in, first out. New components go through their
// start-up, and a pause takes effect, before the next message goes out.
func (co *courier) settle() {
	m := co.m
	for !m.halted() {
		m.cast.advanceAll()
		if co.overBudget() {
			co.cutOffLoop()
		}
		if paused := m.role.pauseWanted(); paused != m.state.Paused {
			tell(m, lifecycle.PauseChanged, lifecycle.PauseState{Paused: paused})
			m.setPaused(paused)
			continue
		}
		if co.nextOut == len(co.queue) {
			break
		}
		co.nextOut++
		m.role.dispatch(&co.queue[co.nextOut-1], true)
	}
	for ; co.nextOut < len(co.queue); co.nextOut++ {
		m.role.dispatch(&co.queue[co.nextOut], false)
	}
	co.queue, co.nextOut = co.queue[:0], 0
}

// dropRaised drops what the game's code has queued since the queue had the given length.
func (co *courier) dropRaised(queued int) {
	co.queue = co.queue[:queued+len(slices.DeleteFunc(co.queue[queued:], droppable))]
}

// droppable reports whether a message is the game's own. An answer has somebody
// waiting for it, and what the machine says is about changes that stay.
func droppable(message bus.Message) bool {
	return message.Kind != bus.KindAnswer && (!message.From.IsZero() || !isReserved(message.Topic))
}

func (co *courier) overBudget() bool {
	return !co.cutOff && (len(co.step.Messages)+len(co.queue)-co.nextOut > maxStepMessages || co.spent > maxStepBytes)
}

// cutOffLoop ends a step that raises without end, and names the topics that
// led to its last message. From here on the game's code can raise nothing more.
func (co *courier) cutOffLoop() {
	var topics []string
	note := func(topic string) {
		if !slices.Contains(topics, topic) && len(topics) < 20 {
			topics = append(topics, topic)
		}
	}
	first, cause := co.step.Input().Seq, co.m.state.Seq
	if co.nextOut < len(co.queue) {
		last := co.queue[len(co.queue)-1]
		note(last.Topic)
		cause = last.Cause
	}
	for cause >= first && cause-first < uint64(len(co.step.Messages)) {
		note(co.step.Messages[cause-first].Topic)
		cause = min(co.step.Messages[cause-first].Cause, cause-1)
	}
	slices.Reverse(topics)

	co.queue = slices.DeleteFunc(co.queue[co.nextOut:], droppable)
	co.nextOut, co.cutOff = 0, true
	err := fmt.Errorf("the step was cut off at %d messages or %d MiB; it loops through %s", maxStepMessages, maxStepBytes>>20, strings.Join(topics, ", "))
	// A command whose handler has returned stands, and an error would say that nothing had changed.
	if in := co.step.Input(); in.Err == nil && !in.Deferred && in.Kind != bus.KindCommand {
		in.Err = bus.ErrFailed.Withf("%v", err)
	}
	co.m.leftHalfDone()
	co.m.report(nil, "step", err)
}
