package lifecycle

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reprise/reprise/bus"
)

func (m *Machine) overBudget() bool {
	return !m.cutOff && (len(m.step.Messages)+len(m.queue)-m.nextOut > maxStepMessages || m.spent > maxStepBytes)
}

// cutOffLoop ends a step that raises without end, and names the topics that
// led to its last message. From here on the game's code can raise nothing more.
func (m *Machine) cutOffLoop() {
	var topics []string
	note := func(topic string) {
		if !slices.Contains(topics, topic) && len(topics) < 20 {
			topics = append(topics, topic)
		}
	}
	first, cause := m.step.Input().Seq, m.core.Seq
	if m.nextOut < len(m.queue) {
		last := m.queue[len(m.queue)-1]
		note(last.Topic)
		cause = last.Cause
	}
	for cause >= first && cause-first < uint64(len(m.step.Messages)) {
		note(m.step.Messages[cause-first].Topic)
		cause = min(m.step.Messages[cause-first].Cause, cause-1)
	}
	slices.Reverse(topics)

	m.queue = slices.DeleteFunc(m.queue[m.nextOut:], droppable)
	m.nextOut, m.cutOff = 0, true
	err := fmt.Errorf("the step was cut off at %d messages or %d MiB; it loops through %s", maxStepMessages, maxStepBytes>>20, strings.Join(topics, ", "))
	if in := m.step.Input(); in.Err == nil && !in.Deferred {
		in.Err = bus.ErrFailed.Withf("%v", err)
	}
	m.report(nil, "step", err)
}
