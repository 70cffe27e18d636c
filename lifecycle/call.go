package lifecycle

import (
	"errors"
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/state"
)

// misuse is the panic with which the API ends a hook or handler that has used
// it wrongly. It spares every Raise and Spawn an error result.
type misuse struct{ error }

func abort(format string, args ...any) { panic(misuse{fmt.Errorf(format, args...)}) }

// panicError is the error that a panic in the game's code becomes.
type panicError struct {
	cause string
	stack []byte
}

func (e *panicError) Error() string { return e.cause }

// recoverInto, when deferred, turns a panic into an error.
func recoverInto(err *error) {
	switch cause := recover().(type) {
	case nil:
	case misuse:
		*err = &panicError{cause: cause.Error()}
	default:
		*err = &panicError{fmt.Sprintf("panic: %v", cause), debug.Stack()}
	}
}

// enter makes f the running frame, and returns what undoes that.
func (m *Machine) enter(f frame) func() {
	outer := m.ctx.frame
	m.ctx.frame = f
	return func() { m.ctx.frame = outer }
}

// run calls the game's code. If that fails, what it raised is dropped.
func (m *Machine) run(f frame, code func() error) (err error) {
	if m.nesting >= maxNesting {
		return fmt.Errorf("Register or Destroy hooks have called each other %d deep", maxNesting)
	}
	outer, queued := m.ctx.frame, len(m.queue)
	m.ctx.frame = f
	running := *m.Running
	if f.self != nil {
		m.use(f.self)
		*m.Running = f.self.ID
	}
	m.nesting++
	err = protect(code)
	m.nesting--
	m.ctx.frame, *m.Running = outer, running
	if err != nil {
		m.dropRaised(queued)
		if p, ok := errors.AsType[*panicError](err); ok && p.stack != nil && m.OnPanic != nil {
			m.OnPanic(p.cause, p.stack)
		}
	}
	return err
}

func protect(code func() error) (err error) {
	defer recoverInto(&err)
	return code()
}

// dropRaised drops what the game's code has queued since the queue had the given length.
func (m *Machine) dropRaised(queued int) {
	m.queue = m.queue[:queued+len(slices.DeleteFunc(m.queue[queued:], droppable))]
}

// droppable reports whether a message is the game's own. An answer has somebody
// waiting for it, and what the machine says is about changes that stay.
func droppable(message bus.Message) bool {
	return message.Kind != bus.KindAnswer && (!message.From.IsZero() || !isReserved(message.Topic))
}

// runHandler runs a handler, and returns its refusal. A panic is reported, but
// leaves the component running: one bad message must not end a game.
func (m *Machine) runHandler(f frame, topic string, code func() error) *bus.Error {
	var err error
	if m.core.Strict && !f.unlogged && f.self != nil {
		err = m.runWatched(f, topic, code)
	} else {
		err = m.run(f, code)
	}
	switch {
	case err == nil:
		return nil
	case !isPanic(err):
		return bus.AsError(err)
	case topic == Failed.Topic() && !m.core.Strict: // the report would reach the same listener
	case !f.unlogged && !m.overBudget():
		m.report(f.self, topic, err)
	}
	return bus.ErrFailed.Withf("%v", err)
}

func isPanic(err error) bool {
	_, panicked := errors.AsType[*panicError](err)
	return panicked
}

// use notes that the running code may change c.
func (m *Machine) use(c *component) {
	if m.watch != nil {
		m.watch.add(c)
	}
	if !m.ctx.readOnly {
		m.touch(c)
		c.decoded = false
		m.changed = m.changed || c.Flags&state.Unsaved == 0
	}
}

// callHook calls one hook of a component, if it has it, and reports success.
func (m *Machine) callHook(c *component, hook Hook, scene string) bool {
	if !c.kind.has[hook] {
		return true
	}
	err := m.run(frame{self: c, message: m.ctx.message, hookScene: scene}, func() error { return hooks[hook].call(c.value, &m.ctx) })
	if err != nil {
		m.fail(c, hook.String(), err)
	}
	return err == nil
}

// broadcast calls a hook on every component that has started.
func (m *Machine) broadcast(hook Hook) {
	for _, c := range m.rosters[hook].inOrder() {
		if c.started() && m.core.Fatal == "" {
			m.callHook(c, hook, "")
		}
	}
}

// fail takes a component out of the game. It stays in the table, and in saves.
func (m *Machine) fail(c *component, hook string, err error) {
	m.report(c, hook, err)
	if !c.active() {
		return
	}
	if c.Flags&(state.Unsaved|state.Profile) == 0 {
		m.park(c)
	}
	c.Failed = true
	c.kind.failed++
	m.touch(c)
	m.withdraw(c)
	if c.kind.required && !m.core.Ready {
		m.halt(fmt.Errorf("the required component %v failed in %s: %w", c, hook, err))
	}
}

// report raises [Failed]. c is nil if no component is to blame.
func (m *Machine) report(c *component, hook string, err error) {
	failure := Failure{Hook: hook, Cause: bus.AsError(err).Text}
	if c != nil {
		failure.ID, failure.Component = c.ID, c.Type
	}
	tell(m, Failed, failure)
	if m.core.Strict {
		m.halt(&failure)
	}
}

// halt stops the machine for good. What is queued is logged but not delivered.
func (m *Machine) halt(err error) {
	if m.core.Fatal == "" {
		m.core.Fatal = err.Error()
	}
}
