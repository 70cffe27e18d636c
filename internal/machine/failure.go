package machine

import (
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/erased"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// panicError is the error that a panic in the game's code becomes.
type panicError struct {
	cause string
	stack []byte
}

func (e *panicError) Error() string { return e.cause }

func isPanic(err error) bool {
	_, panicked := errors.AsType[*panicError](err)
	return panicked
}

// recoverInto, when deferred, turns a panic into an error.
func recoverInto(err *error) {
	switch cause := recover().(type) {
	case nil:
	case erased.Misuse:
		*err = &panicError{cause: cause.Err.Error()}
	default:
		*err = &panicError{fmt.Sprintf("panic: %v", cause), debug.Stack()}
	}
}

func protect(code func() error) (err error) {
	defer recoverInto(&err)
	return code()
}

// showPanic gives the driver the stack of a panic, if err is one.
func (o *Options) showPanic(err error) {
	if p, ok := errors.AsType[*panicError](err); ok && p.stack != nil && o.OnPanic != nil {
		o.OnPanic(p.cause, p.stack)
	}
}

// report raises [lifecycle.Failed]. c is nil if no component is to blame.
func (m *Machine) report(c *component, hook string, err error) {
	failure := lifecycle.Failure{Hook: hook, Cause: bus.AsError(err).Text}
	if c != nil {
		failure.ID, failure.Component = c.ID, c.Type
	}
	tell(m, lifecycle.Failed, failure)
	if m.state.Strict {
		m.halt(&failure)
	}
}

// leftHalfDone is called when the game's code was stopped in mid-change, as by a
// panic. The next autosave then rotates the last one, and does not overwrite
// it. Undoing a command takes this back too.
func (m *Machine) leftHalfDone() { m.state.Lineage.Panics++ }

// halt stops the machine for good. What is queued is logged but not delivered.
func (m *Machine) halt(err error) {
	if !m.halted() {
		m.state.Fatal = err.Error()
	}
}

func (m *Machine) halted() bool { return m.state.Fatal != "" }

// giveUp winds up a machine that has halted. After a failed boot, what had
// started stops in reverse. A running game is left as it is, for recovery.
func (m *Machine) giveUp() {
	for _, j := range m.jobs.queue {
		m.role.jobAbandoned(j)
	}
	if !m.state.Ready && !m.state.Stopped {
		m.tasks.drop(nobody)
		m.jobs.queue = nil
		_ = m.loader.stop(nil)
	}
	m.courier.settle()
}

// Err returns why the machine could not go on, or nil.
func (m *Machine) Err() error {
	if !m.halted() {
		return nil
	}
	return fatalError{m.state.Fatal, m.state.Damaged}
}

type fatalError struct {
	text    string
	damaged bool
}

func (e fatalError) Error() string        { return e.text }
func (e fatalError) Is(target error) bool { return e.damaged && target == state.ErrDamaged }
