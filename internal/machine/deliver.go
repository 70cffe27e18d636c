package machine

import (
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/valid"
	"github.com/reprise/reprise/state"
)

// deliver hands the step's i'th message to its receivers. payload is the decoded
// Data, if the caller has it. Handlers add to the step and so move its
// messages, which is why this file passes indexes around.
func (co *courier) deliver(i int, r *route, payload any) {
	message := &co.step.Messages[i]
	switch {
	case message.Kind == bus.KindAnswer:
		co.deliverAnswer(i)
	case message.Kind == bus.KindEvent:
		co.deliverEvent(i, r, payload)
	case r == nil || r.Kind != message.Kind:
		co.refuse(i, bus.ErrNoHandler.Withf("nothing handles the %v %s", message.Kind, message.Topic))
	case r.forward != nil:
		r.forward(i)
	default:
		co.deliverRequest(i, r, payload)
	}
}

func (co *courier) deliverEvent(i int, r *route, payload any) {
	m := co.m
	if r == nil || r.Latches && m.cast.latched(r.Topic) {
		return
	}
	if r.Latches {
		m.cast.latch(i, r)
		return
	}
	if r.builtin != nil {
		co.handle(i, r, nil, &payload)
	}
	if r.handlers == nil {
		return
	}
	if to := co.step.Messages[i].To; !to.IsZero() {
		if c := m.table.byID[to]; c != nil && c.listening() && r.handlers[c.kind.index] != nil {
			co.handle(i, r, c, &payload)
		}
		return
	}
	for _, c := range r.receivers.inOrder() {
		if c.listening() && !m.halted() {
			co.handle(i, r, c, &payload)
		}
	}
}

// deliverRequest delivers a command or query to a handler in this machine.
func (co *courier) deliverRequest(i int, r *route, payload any) {
	c, refusal := co.receiver(r, co.step.Messages[i].To)
	if refusal != nil {
		co.refuse(i, refusal)
		return
	}
	answer := co.handle(i, r, c, &payload)
	switch request := &co.step.Messages[i]; {
	case request.Err != nil:
		co.refuse(i, request.Err)
	case answer != nil && !request.Deferred:
		co.spent += len(answer)
		co.deliverAnswer(co.record(answerTo(request, answer, nil)))
	}
}

// receiver finds the one component that handles a command or query. It is nil for the machine's own.
func (co *courier) receiver(r *route, to state.SaveID) (*component, *bus.Error) {
	switch n := r.receivers.count(); {
	case r.builtin != nil:
		return nil, nil
	case !to.IsZero():
		if c := co.m.table.byID[to]; c != nil && c.active() && r.handlers != nil && r.handlers[c.kind.index] != nil {
			return c, nil
		}
		return nil, bus.ErrNoHandler.Withf("no running component %v handles %s", to, r.Topic)
	case n == 0:
		return nil, bus.ErrNoHandler.Withf("no running component handles %s", r.Topic)
	case n > 1:
		return nil, bus.ErrBadPayload.Withf("%d components handle %s: address one by its SaveID (Reprise-To)", n, r.Topic)
	}
	return r.receivers.inOrder()[0], nil
}

// handle runs one handler of the i'th message: c's, or the built-in one if c is
// nil. It decodes the payload unless *payload can be used, and leaves there
// what the next receiver can use.
func (co *courier) handle(i int, r *route, c *component, payload *any) (answer []byte) {
	var refusal *bus.Error
	if *payload == nil {
		*payload, refusal = co.m.decode(r, &co.step.Messages[i])
	}
	if refusal == nil {
		answer, refusal = co.invoke(frame{self: c, message: i, source: co.step.Messages[i].Source}, r, *payload)
	}
	if refusal != nil || !r.sharesPayloads() {
		*payload = nil
	}
	if message := &co.step.Messages[i]; refusal != nil && message.Err == nil {
		message.Err = refusal
		if message.Deferred { // the handler put the reply off before it refused
			message.Deferred = false
			co.m.replies.forget(message.Seq)
		}
	}
	return answer
}

// invoke calls a route's handler for f.self, and encodes its answer if it gives one.
func (co *courier) invoke(f frame, r *route, payload any) (answer []byte, refusal *bus.Error) {
	if f.readOnly = r.Kind == bus.KindQuery && (f.self != nil || f.unlogged || f.depth > 0); f.self != nil {
		f.code, f.command = &r.handlers[f.self.kind.index].Name, r.Kind == bus.KindCommand
	}
	refusal = co.m.scope.runHandler(f, r.Topic, func() (err error) {
		var value any
		if f.self == nil {
			value, err = r.builtin(payload)
		} else {
			value, err = r.handlers[f.self.kind.index].Call(f.self.value, &co.m.scope.ctx, payload)
		}
		if err != nil || value == nil {
			return err
		}
		answer, err = encodeAnswer(co.m.types, r.Topic, value)
		if tooLong := valid.PlainAnswer(answer); tooLong != nil && isPlayer(f.source) {
			answer, err = nil, tooLong
		}
		return err
	})
	return answer, refusal
}

// refuse marks a command or query as refused. A component that requested an answer is told.
func (co *courier) refuse(i int, refusal *bus.Error) {
	request := &co.step.Messages[i]
	request.Err = refusal
	if request.Kind == bus.KindQuery && !request.From.IsZero() {
		co.deliverAnswer(co.record(answerTo(request, nil, refusal)))
	}
}

func (co *courier) deliverAnswer(i int) {
	m, answer := co.m, co.step.Messages[i]
	delete(m.state.Asked, answer.Cause)
	c := m.table.byID[answer.To]
	if c == nil || !c.active() {
		return
	}
	if take := c.kind.Answers[answer.Topic]; take != nil {
		err := m.scope.runHandler(frame{self: c, code: &take.Name, message: i, source: answer.Source}, answer.Topic, func() error {
			return take.Call(c.value, &m.scope.ctx, new(answer))
		})
		if err != nil && answer.Err == nil { // it stands in the log, as a listener's does
			co.step.Messages[i].Err, m.newRule = err, ruleAnswer
		}
	}
}

// ask answers a query from within the running code.
func (co *courier) ask(query bus.Message) ([]byte, *bus.Error) {
	s := &co.m.scope
	if s.depth >= maxQueryDepth {
		return nil, bus.ErrFailed.Withf("queries are nested %d deep at %s", maxQueryDepth, query.Topic)
	}
	query.Source, query.Cause, query.From = bus.SourceHost, co.cause(), s.Self()
	i := noMessage
	logged := !s.unlogged && co.m.role.logsQueries()
	if logged {
		i = co.record(query)
	}
	answer, refusal := co.answer(&query, i, co.m.routes[query.Topic], nil)
	if logged && refusal != nil {
		co.step.Messages[i].Err = refusal
	} else if logged {
		co.spent += len(answer)
		co.record(answerTo(&co.step.Messages[i], answer, nil))
	}
	return answer, refusal
}

// answer runs the handler of a query whose asker cannot wait.
func (co *courier) answer(query *bus.Message, i int, r *route, payload any) ([]byte, *bus.Error) {
	switch co.m.scope.readRoute(r); {
	case r == nil || r.Kind != bus.KindQuery:
		return nil, bus.ErrNoHandler.Withf("nothing in this process answers %s; Request reaches other processes", query.Topic)
	case r.process != "":
		return nil, bus.ErrNoHandler.Withf("%s is answered by the process %q: use Request, not Ask", query.Topic, r.process)
	}
	c, refusal := co.receiver(r, query.To)
	if refusal == nil && payload == nil {
		payload, refusal = co.m.decode(r, query)
	}
	if refusal != nil {
		return nil, refusal
	}
	s := &co.m.scope
	s.readComponent(c)
	return co.invoke(frame{self: c, message: i, source: query.Source, unlogged: s.unlogged, depth: s.depth + 1}, r, payload)
}
