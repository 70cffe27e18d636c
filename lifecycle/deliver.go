package lifecycle

import (
	"github.com/reprise/reprise/bus"
)

// noMessage is the index of the running message when a hook runs, or a view.
const noMessage = -1

// record gives a message the next seq, adds it to the step and returns its index.
func (m *Machine) record(message bus.Message) int {
	if m.core.Guest == nil {
		m.core.Seq++
		message.Seq = m.core.Seq
	} else {
		message.Seq = m.step.Input().Seq // a guest has no seqs to give
	}
	m.step.Messages = push(m.step.Messages, message)
	return len(m.step.Messages) - 1
}

// enqueue queues an output of the running code.
func (m *Machine) enqueue(message *bus.Message) {
	message.Source = bus.SourceHost
	if message.Cause == 0 {
		message.Cause = m.cause()
	}
	if m.ctx.self != nil {
		message.From = m.ctx.self.ID
	}
	m.spent += len(message.Data)
	m.queue = push(m.queue, *message)
}

// cause is the seq of the message being handled, or else of the step's input.
func (m *Machine) cause() uint64 {
	if len(m.step.Messages) == 0 {
		return m.core.Seq
	}
	return m.step.Messages[max(m.ctx.message, 0)].Seq
}

// tell queues one of the machine's own messages.
func tell[P any](m *Machine, topic typedTopic[P], payload P) {
	defer m.enter(frame{message: m.ctx.message})()
	if message, err := topic.Message(payload); err != nil {
		m.halt(err)
	} else {
		m.enqueue(&message)
	}
}

// settle delivers the queue, first in, first out. Components catch up on their
// hooks, and on a pause, before the next message goes out.
func (m *Machine) settle() {
	for m.core.Fatal == "" {
		m.catchUp()
		if m.overBudget() {
			m.cutOffLoop()
		}
		if m.announcePause() {
			continue
		}
		if m.nextOut == len(m.queue) {
			break
		}
		m.nextOut++
		m.dispatch(&m.queue[m.nextOut-1])
	}
	for _, undelivered := range m.queue[m.nextOut:] {
		if m.core.Guest != nil {
			m.post(undelivered)
		} else {
			m.record(undelivered)
		}
	}
	m.queue, m.nextOut = m.queue[:0], 0
}

func (m *Machine) dispatch(message *bus.Message) {
	if m.core.Guest != nil {
		m.post(*message)
		return
	}
	r := m.routes[message.Topic]
	if r != nil && r.Latches && m.latched(r.Topic) {
		return
	}
	m.deliver(m.record(*message), r, nil)
}

// deliver hands the step's i'th message to its receivers. payload is the decoded
// Data, if the caller has it. Handlers add to the step and so move its
// messages, which is why this file passes indexes around.
func (m *Machine) deliver(i int, r *route, payload any) {
	message := &m.step.Messages[i]
	switch {
	case message.Kind == bus.KindAnswer:
		m.deliverAnswer(i)
	case message.Kind == bus.KindEvent:
		m.deliverEvent(i, r, payload)
	case r == nil || r.Kind != message.Kind:
		m.refuse(i, bus.ErrNoHandler.Withf("nothing handles the %v %s", message.Kind, message.Topic))
	case r.process != "":
		m.awaitProcess(i, r.process)
	default:
		m.deliverRequest(i, r, payload)
	}
}

func (m *Machine) deliverEvent(i int, r *route, payload any) {
	event := &m.step.Messages[i]
	if event.Source == bus.SourceClock && event.Topic != Tick.Topic() && m.core.Guest == nil {
		m.fire(m.timerOf(event))
	}
	if r == nil || r.Latches && m.latched(r.Topic) {
		return
	}
	if r.Latches {
		m.latch(i, r)
		return
	}
	if r.builtin != nil {
		m.handle(i, r, nil, &payload)
	}
	if r.handlers == nil {
		return
	}
	if to := m.step.Messages[i].To; !to.IsZero() {
		if c := m.byID[to]; c != nil && c.listening() && r.handlers[c.kind.index] != nil {
			m.handle(i, r, c, &payload)
		}
		return
	}
	for _, c := range r.receivers.inOrder() {
		if c.listening() && m.core.Fatal == "" {
			m.handle(i, r, c, &payload)
		}
	}
}

// deliverRequest delivers a command or query to a handler in this machine.
func (m *Machine) deliverRequest(i int, r *route, payload any) {
	var c *component
	if r.builtin == nil {
		var refusal *bus.Error
		if c, refusal = m.receiver(r, m.step.Messages[i].To); refusal != nil {
			m.refuse(i, refusal)
			return
		}
	}
	answer := m.handle(i, r, c, &payload)
	switch request := &m.step.Messages[i]; {
	case request.Err != nil:
		m.refuse(i, request.Err)
	case answer != nil && !request.Deferred:
		m.deliverAnswer(m.record(answerTo(request, answer, nil)))
	}
}

// handle runs one handler of the i'th message: c's, or the built-in one if c is
// nil. It decodes the payload unless *payload can be used, and leaves there
// what the next receiver can.
func (m *Machine) handle(i int, r *route, c *component, payload *any) (answer []byte) {
	var refusal *bus.Error
	if *payload == nil {
		*payload, refusal = r.decode(m.step.Messages[i].Data)
	}
	if refusal == nil {
		answer, refusal = m.invoke(frame{self: c, message: i, source: m.step.Messages[i].Source}, r, *payload)
	}
	if refusal != nil || !r.payload.flat {
		*payload = nil
	}
	if message := &m.step.Messages[i]; refusal != nil && message.Err == nil {
		message.Err = refusal
		m.undefer(message)
	}
	return answer
}

// invoke calls a route's handler for f.self, and encodes its answer if it gives one.
func (m *Machine) invoke(f frame, r *route, payload any) (answer []byte, refusal *bus.Error) {
	f.readOnly = r.Kind == bus.KindQuery && (f.self != nil || f.unlogged || f.depth > 0)
	refusal = m.runHandler(f, r.Topic, func() (err error) {
		var value any
		if f.self == nil {
			value, err = r.builtin(m, payload)
		} else {
			value, err = r.handlers[f.self.kind.index](f.self.value, &m.ctx, payload)
		}
		if err != nil || value == nil {
			return err
		}
		if answer, err = bus.Encode(value); err != nil {
			return bus.ErrFailed.Withf("the answer to %s: %v", r.Topic, err)
		}
		return nil
	})
	return answer, refusal
}

// refuse marks a command or query as refused. A component that requested an
// answer is told.
func (m *Machine) refuse(i int, refusal *bus.Error) {
	request := &m.step.Messages[i]
	request.Err = refusal
	if request.Kind == bus.KindQuery && !request.From.IsZero() {
		m.deliverAnswer(m.record(answerTo(request, nil, refusal)))
	}
}

// answerTo returns the answer to a request, addressed to the component that sent it.
func answerTo(request *bus.Message, data []byte, refusal *bus.Error) bus.Message {
	return bus.Message{Cause: request.Seq, Kind: bus.KindAnswer, Topic: request.Topic, Source: bus.SourceHost, To: request.From, Data: data, Err: refusal}
}

func (m *Machine) deliverAnswer(i int) {
	answer := m.step.Messages[i]
	delete(m.core.Asked, answer.Cause)
	if answer.To.IsZero() {
		return
	}
	if c := m.byID[answer.To]; c != nil && c.active() && c.kind.answers[answer.Topic] != nil {
		// An answer cannot be refused, and a panic has been reported.
		_ = m.runHandler(frame{self: c, message: i, source: answer.Source}, answer.Topic, func() error {
			return c.kind.answers[answer.Topic](c.value, &m.ctx, &answer)
		})
	}
}

// ask answers a query from within the running code, and logs both.
func (m *Machine) ask(query bus.Message) ([]byte, *bus.Error) {
	if m.ctx.depth >= maxQueryDepth {
		return nil, bus.ErrFailed.Withf("queries are nested %d deep at %s", maxQueryDepth, query.Topic)
	}
	query.Source, query.Cause = bus.SourceHost, m.cause()
	if m.ctx.self != nil {
		query.From = m.ctx.self.ID
	}
	i := noMessage
	logged := !m.ctx.unlogged && m.core.Guest == nil
	if logged {
		i = m.record(query)
	}
	answer, refusal := m.answer(&query, i, m.routes[query.Topic], nil)
	if logged && refusal != nil {
		m.step.Messages[i].Err = refusal
	} else if logged {
		m.record(answerTo(&m.step.Messages[i], answer, nil))
	}
	return answer, refusal
}

// answer runs the handler of a query whose asker cannot wait.
func (m *Machine) answer(query *bus.Message, i int, r *route, payload any) (_ []byte, refusal *bus.Error) {
	var c *component
	switch {
	case r == nil || r.Kind != bus.KindQuery:
		return nil, bus.ErrNoHandler.Withf("nothing in this process answers %s; Request reaches other processes", query.Topic)
	case r.process != "":
		return nil, bus.ErrNoHandler.Withf("%s is answered by the process %q: use Request, not Ask", query.Topic, r.process)
	case r.builtin == nil:
		c, refusal = m.receiver(r, query.To)
	}
	if refusal == nil && payload == nil {
		payload, refusal = r.decode(query.Data)
	}
	if refusal != nil {
		return nil, refusal
	}
	return m.invoke(frame{self: c, message: i, source: query.Source, unlogged: m.ctx.unlogged, depth: m.ctx.depth + 1}, r, payload)
}
