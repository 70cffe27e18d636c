package machine

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/erased"
	"github.com/reprise/reprise/internal/watch"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// scope calls the game's code. That code's Context leads back here: see context.go.
type scope struct {
	m   *Machine
	ctx lifecycle.Context
	frame
	nesting int
	running Running
	random  *rand.Rand
	witness *witness
	peeks   peeks
	reading *watch.Reading  // while a watched query runs
	reached *erased.Reached // in ctx
}

// frame says whose code is running, and on what.
type frame struct {
	self     *component
	code     *string // the name of the game's function, or nil for the machine's own
	message  int     // its index in the step, or noMessage
	source   string
	scene    string // the one that is being built, or that a hook is told of
	depth    int    // of queries
	queued   int    // messages that were waiting when the call began
	command  bool   // it is a component's handler of one
	readOnly bool
	unlogged bool
}

// Running says whose code is running. Another goroutine may read it when the
// machine seems stuck, and another process after this one has died.
type Running struct {
	// Component is where the machine keeps the component's SaveID. A driver may
	// point it at memory that outlives the process.
	Component *state.SaveID
	code      atomic.Pointer[string]
}

// Function names the game's function that the step under way has called last, or is empty.
func (r *Running) Function() string {
	if name := r.code.Load(); name != nil {
		return *name
	}
	return ""
}

func (r *Running) note(code *string) {
	if r.code.Load() != code { // a store costs far more, and most calls repeat the one before
		r.code.Store(code)
	}
}

func (s *scope) init(m *Machine) {
	s.m, s.running.Component, s.random = m, new(state.SaveID), rand.New(worldSource{m})
	s.frame = frame{message: noMessage}
	link := erased.Open(&s.ctx)
	link.Runtime, s.reached = s, &link.Reached
	codec.Teach(&s.ctx, codec.Know(m.types).Within(m.schema))
}

// worldSource draws from whichever world is loaded.
type worldSource struct{ m *Machine }

func (s worldSource) Uint64() uint64 { return s.m.state.World.Rand.Uint64() }

// rest notes that the step is over.
func (s *scope) rest() { s.running.note(nil) }

// enter makes f the running frame, and returns what undoes that.
func (s *scope) enter(f frame) func() {
	outer := s.frame
	s.setFrame(&f)
	return func() { s.setFrame(&outer) }
}

func (s *scope) setFrame(f *frame) {
	s.frame = *f
	s.reached.Forget()
}

// run calls the game's code. If that fails, what it raised is dropped.
func (s *scope) run(f frame, code func() error) (err error) {
	if s.nesting >= maxNesting {
		return fmt.Errorf("Register or Destroy hooks have called each other %d deep", maxNesting)
	}
	outer, running := s.frame, *s.running.Component
	s.setFrame(&f)
	s.nesting++
	s.begin(f.self, f.code)
	err = protect(code)
	s.nesting--
	queued := s.queued
	s.setFrame(&outer)
	if *s.running.Component = running; outer.code != nil {
		s.running.note(outer.code)
	}
	if err != nil {
		s.m.courier.dropRaised(queued)
		s.m.options.showPanic(err)
		if isPanic(err) && !f.readOnly {
			s.m.leftHalfDone()
		}
	}
	return err
}

// begin starts a call in the running frame. self may be nil.
func (s *scope) begin(self *component, code *string) {
	if s.nesting == 1 {
		s.peeks.call++
	}
	if s.self, s.code, s.queued = self, code, len(s.m.courier.queue); self != nil {
		s.use(self)
		*s.running.Component = self.ID
	}
	s.running.note(code)
}

// runHandler runs a handler, and returns its refusal. A panic is reported, but
// leaves the component running: one bad message must not end a game.
func (s *scope) runHandler(f frame, topic string, code func() error) *bus.Error {
	var err error
	m := s.m
	switch {
	case f.command:
		err = m.command.run(f, code)
	case m.state.Strict && (!f.unlogged || s.reading != nil) && f.self != nil:
		err = s.runWatched(f, topic, code)
	default:
		err = s.run(f, code)
	}
	switch {
	case err == nil:
		return nil
	case !isPanic(err):
		return bus.AsError(err)
	case topic == lifecycle.Failed.Topic() && !m.state.Strict: // the report would reach the same listener
	case !f.unlogged && !m.courier.overBudget():
		m.report(f.self, topic, err)
	}
	return bus.ErrFailed.Withf("%v", err)
}

// callHook calls one hook of a component, if it has it, and reports success.
func (s *scope) callHook(c *component, hook lifecycle.Hook, scene string) bool {
	code := c.kind.Hooks[hook]
	if code == nil {
		return true
	}
	err := s.run(frame{self: c, code: &code.Name, message: s.message, scene: scene}, func() error {
		return code.Call(c.value, &s.ctx, scene, s.m.state.TickEvery)
	})
	if err != nil {
		s.m.cast.fail(c, hook.String(), err)
	}
	return err == nil
}

// callHooks calls a hook of each component that has started. They share one frame until
// one fails, since setting a frame up costs more than a small Tick.
func (s *scope) callHooks(components []*component, hook lifecycle.Hook) {
	for len(components) > 0 {
		var c *component
		err := s.run(frame{message: s.message, code: s.code}, func() (err error) {
			for i := 0; i < len(components) && err == nil && !s.m.halted(); i++ {
				if c = components[i]; c.started() {
					code := c.kind.Hooks[hook]
					s.begin(c, &code.Name)
					err = code.Call(c.value, &s.ctx, "", s.m.state.TickEvery)
				}
			}
			return err
		})
		if err == nil {
			return
		}
		c = cmp.Or(c, components[0])
		s.m.cast.fail(c, hook.String(), err)
		components = components[slices.Index(components, c)+1:]
	}
}

// use notes that the running code may change c.
func (s *scope) use(c *component) {
	if s.witness != nil {
		s.witness.add(c)
	}
	m := s.m
	if s.readOnly {
		if s.unlogged && m.command.memory != nil && !c.kept {
			m.command.keep(c)
		}
		return
	}
	if s.give(c); m.journal.open && !c.kept {
		m.command.keep(c)
	}
	m.table.touch(c)
	c.decoded = false
	m.changed = m.changed || c.Flags&state.Unsaved == 0
}
