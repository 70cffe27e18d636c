package machine

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// command makes the handler of a command all or nothing. While it runs, each
// component is copied as it is first reached, and the journal is open.
// Commands queue, so one never runs inside another.
type command struct {
	m       *Machine
	before  counters
	memory  *codec.Undo // nil unless a command or an unlogged query is running
	reached []reached
	undone  uint64 // the seq of the last one that had changed something

	// gotError is set while a guest catches up on a command whose sender got an error.
	// The log does not say whether that was a refusal, or a reply that let the changes
	// stand. So the command is undone unless its handler gives such a reply again.
	gotError bool
}

// counters are what changes too often to be worth a note in the journal.
type counters struct {
	rand, ids                      rand.PCG
	orders, timers, newIDs, panics uint64
	queued, spent, unweighed       int
}

// reached is a component that the handler may have changed.
type reached struct {
	*component
	state []byte // encoded beforehand, if it may lie behind handles
}

// copies lets the games of a process share their memory for copies, and gives it back when they are idle.
var copies = sync.Pool{New: func() any { return new(codec.Undo) }}

// run calls a command's handler, and undoes all that it did if it fails.
func (cm *command) run(f frame, code func() error) error {
	m, w := cm.m, &cm.m.state.World
	cm.before = counters{
		rand: *w.Rand, ids: *w.IDs, orders: w.Orders, timers: w.Timers, newIDs: m.courier.step.NewIDs,
		queued: len(m.courier.queue), spent: m.courier.spent, unweighed: m.state.Unweighed, panics: m.state.Lineage.Panics,
	}
	cm.memory, m.journal.open = copies.Get().(*codec.Undo), true

	err := m.scope.run(f, code)
	switch {
	case err != nil:
	case m.courier.overBudget():
		err = &panicError{cause: "the step is over its limit, and cannot send the handler's last message"}
	case cm.gotError && !cm.repliedWithError(f.message):
		err = bus.ErrRefused
	}
	if err != nil {
		cm.undo(f.message)
	}
	m.journal.close()
	cm.forget()
	return err
}

// runUnlogged calls a query that no log will hold, and undoes whatever that has changed, since no replay would change it.
// Its context refuses every change, so only the components that it gets and a generator that it has kept are left to see to.
func (cm *command) runUnlogged(query func()) (err error) {
	w := &cm.m.state.World
	generator := *w.Rand
	cm.memory = copies.Get().(*codec.Undo)
	defer cm.forget()
	query()
	*w.Rand = generator
	restored := cm.memory.Restore()
	for _, r := range cm.reached {
		if restored || r.changedBehindHandles() {
			_, failure := r.renew()
			err = cmp.Or(err, failure)
		}
	}
	return err
}

// forget lets go of the copies.
func (cm *command) forget() {
	for _, c := range cm.reached {
		c.kept = false
	}
	clear(cm.reached)
	cm.reached = cm.reached[:0]
	cm.memory.Forget()
	copies.Put(cm.memory)
	cm.memory = nil
}

func (cm *command) repliedWithError(message int) bool {
	co := &cm.m.courier
	return slices.ContainsFunc(co.queue[cm.before.queued:], func(m bus.Message) bool {
		return m.Kind == bus.KindAnswer && m.Cause == co.step.Messages[message].Seq && m.Err != nil
	})
}

// keep copies a component that the handler is about to be given.
func (cm *command) keep(c *component) {
	r := reached{component: c}
	if c.kind.reach.SavedHandles {
		r.state = c.encoded()
	}
	c.kept, cm.reached = true, push(cm.reached, r)
	cm.memory.Keep(c.kind.plan, c.value)
}

func (cm *command) undo(message int) {
	m, w, was := cm.m, &cm.m.state.World, &cm.before
	changed := m.journal.takeBack()
	changed = cm.memory.Restore() || changed || *w.Rand != was.rand || *w.IDs != was.ids
	*w.Rand, *w.IDs, w.Orders, w.Timers = was.rand, was.ids, was.orders, was.timers
	m.state.Unweighed, m.state.Lineage.Panics = was.unweighed, was.panics

	co := &m.courier
	co.step.NewIDs, co.spent = was.newIDs, was.spent
	co.queue = co.queue[:was.queued+len(slices.DeleteFunc(co.queue[was.queued:], isNoFailure))]

	for _, r := range cm.reached {
		if !r.active() {
			continue
		}
		renewed, err := r.renew()
		if changed = changed || renewed; err != nil {
			m.cast.fail(r.component, "Restore", fmt.Errorf("after a refused command: %w", err))
		}
	}
	if changed {
		cm.undone = co.step.Messages[message].Seq
	}
}

// isNoFailure spares the report of a hook or query that failed inside the handler, since that is a bug either way.
func isNoFailure(message bus.Message) bool { return message.Topic != lifecycle.Failed.Topic() }

// renew sees to what lies behind a component's handles, of which no copy was made.
// Saved state is decoded again if it has changed, which renew reports. Transient
// state is left to Rebuild.
func (r reached) renew() (changed bool, err error) {
	switch k := r.kind; {
	case r.changedBehindHandles():
		var value any
		if value, err = k.decode(&state.Record{Version: k.version(), State: r.state}); err == nil {
			k.plan.Refill(r.value, func() { err = r.assume(value) })
		}
		changed = true
	case k.reach.TransientHandles && k.rebuilds:
		k.plan.Refill(r.value, func() { err = r.rebuild() })
	}
	return changed, err
}

func (r reached) changedBehindHandles() bool {
	return r.state != nil && !bytes.Equal(r.state, r.encoded())
}
