package machine

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/erased"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/internal/valid"
	"github.com/reprise/reprise/state"
)

// This file and components.go implement [erased.Runtime], so their exported
// methods are what the game's code calls. Package lifecycle documents them.

// writable returns the machine, for a change that the running code may make.
func (s *scope) writable(what string) *Machine {
	if s.readOnly {
		erased.Abort("a query or view may change nothing, and this one tried to %s", what)
	}
	return s.m
}

// owner returns the running component, on whose behalf the machine will keep something.
func (s *scope) owner(what string) *component {
	if s.writable(what); s.self == nil {
		erased.Abort("only a component can %s: do it in Init or Start", what)
	}
	return s.self
}

func (s *scope) Emit(message bus.Message, invalid error) {
	courier := &s.writable("send a message").courier
	if courier.overBudget() || courier.cutOff && s.self != nil {
		erased.Abort("the step is over its limit, and cannot send %s", message.Topic)
	}
	s.checkOutgoing(&message, invalid)
	courier.enqueue(&message)
}

func (s *scope) Query(query bus.Message, invalid error) ([]byte, error) {
	if !s.unlogged && s.m.courier.overBudget() {
		erased.Abort("the step is over its limit, and cannot ask %s", query.Topic)
	}
	s.checkOutgoing(&query, invalid)
	answer, refusal := s.m.courier.ask(query)
	if refusal != nil {
		return nil, refusal
	}
	return answer, nil
}

// checkOutgoing ends the running code if it may not send a message.
func (s *scope) checkOutgoing(message *bus.Message, invalid error) {
	switch r := s.m.routes[message.Topic]; {
	case invalid != nil:
		erased.Abort("%s: %w", message.Topic, invalid)
	case r == nil:
		if err := valid.Topic(message.Topic); err != nil {
			erased.Abort("%w", err)
		}
		if message.Kind == bus.KindEvent {
			erased.Abort("no type listens to the event %s: declare it with lifecycle.Raises", message.Topic)
		}
	case r.internal, r.Kind == bus.KindEvent && r.reserved:
		erased.Abort("only the machine itself may send %s", message.Topic)
	}
}

func (s *scope) Self() state.SaveID {
	if s.self == nil {
		return nobody
	}
	return s.self.ID
}

func (s *scope) Scene() string {
	if s.self == nil {
		return s.scene
	}
	return s.self.Scene
}

func (s *scope) Scenes() []string        { s.readSetting(); return slices.Clone(s.m.state.World.Loaded) }
func (s *scope) Fresh() bool             { return s.self != nil && s.self.Fresh }
func (s *scope) Sender() string          { return s.source }
func (s *scope) Now() time.Duration      { s.readEverything(); return s.m.state.Now }
func (s *scope) Date() time.Time         { s.readEverything(); return s.m.state.Zero.Add(s.m.state.Now) }
func (s *scope) GameTime() time.Duration { s.readEverything(); return s.m.state.GameTime }
func (s *scope) Paused() bool            { s.readSetting(); return s.m.state.Paused }

func (s *scope) Rand() *rand.Rand {
	s.writable("draw a random number")
	return s.random
}

func (s *scope) Pause(hold bool) {
	what := "resume"
	if hold {
		what = "pause"
	}
	c := s.owner(what)
	if s.m.courier.cutOff { // which ends hooks that pause and resume each other
		erased.Abort("the step is over its limit, and cannot %s", what)
	}
	if c.active() {
		s.m.requestPause(c.ID.String(), hold)
	}
}

func (s *scope) Defer() uint64 {
	c, courier := s.owner("defer a reply"), &s.m.courier
	if s.source == "" || s.message == noMessage || courier.handling().Kind != bus.KindCommand || !c.active() {
		erased.Abort("only the handler of a command can defer its reply")
	}
	if err := s.m.replies.putOff(courier.handling(), c.ID, ""); err != nil {
		erased.Abort("%w", err)
	}
	return courier.handling().Seq
}

func (s *scope) Reply(to uint64, answer any, err error) {
	m := s.writable("reply")
	p := m.replies.pending[to]
	if p == nil || p.Owner == nobody {
		return
	}
	var data []byte
	if answer != nil && err == nil {
		if data, err = encodeAnswer(m.types, p.Topic, answer); err != nil {
			erased.Abort("the reply: %w", err)
		}
	}
	m.courier.reply(to, data, bus.AsError(err))
}

func (s *scope) Schedule(event bus.Message, invalid error, when erased.Timer) {
	c, m := s.owner("set a timer"), s.m
	s.checkOutgoing(&event, invalid)
	switch {
	case when.After < 0 || when.After > maxTimerSpan || when.Every != 0 && (when.Every < minTimerRepeat || when.Every > maxTimerSpan):
		erased.Abort("a timer for %s needs After from 0 and Every from %v, up to %v", event.Topic, minTimerRepeat, maxTimerSpan)
	case m.timers.count() >= maxTimers:
		erased.Abort("%d timers are already set", maxTimers)
	case !c.active():
		return
	}
	t := image.Timer{
		Name: cmp.Or(when.Name, event.Topic), Topic: event.Topic, Data: event.Data, Audience: event.Audience,
		At: m.clock(when.Real) + cmp.Or(when.After, when.Every), Every: when.Every, Real: when.Real, Serial: m.state.World.Timers + 1,
	}
	switch {
	case m.format1:
	case c.kind.declares(t.Topic):
		t.Heard = image.HeardByOwner
	default:
		t.Heard = image.HeardOutside
	}
	m.roomFor(timerWeight(&t), "another timer")
	s.did("setting a timer")
	m.state.World.Timers++
	m.timers.set(c.ID, t)
}

func (s *scope) CancelTimer(name string) {
	if s.m.timers.cancel(s.owner("cancel a timer").ID, name) {
		s.did("cancelling a timer")
	}
}

func (s *scope) StartTask(task *erased.Task, in any, deadline time.Duration) {
	c, m := s.owner("start a task"), s.m
	encode := m.types.Encode
	if m.format1 {
		encode = m.types.EncodeFormat1
	}
	input, err := encode(in)
	switch {
	case err != nil:
		erased.Abort("the input of task %q: %w", task.Name, err)
	case c.kind.Results[task.Name] == nil || m.taskCode[task.Name] != task:
		erased.Abort("type %q starts the task %q, so it needs an OnDone for it", c.kind.Name, task.Name)
	case len(m.tasks.pending) >= maxTasks:
		erased.Abort("%d tasks are already pending", maxTasks)
	case c.active():
		early := c.Next <= image.PhaseRestore
		t := image.Task{
			Name: task.Name, Input: input, Deadline: deadline, Owner: c.ID,
			Init: early, Awaited: early && m.cast.horizonOf(c) < image.PhaseRestore,
		}
		m.roomFor(taskWeight(&t), "another task")
		s.did("starting a task")
		m.tasks.start(t)
	}
}
