package machine

import (
	"fmt"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/erased"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// cast is the running components as a whole. It adds and ends them (here),
// takes newcomers through their start-up (phase.go), and lists them in order.
type cast struct {
	m       *Machine
	rosters [erased.Hooks]roster
	queues
	building *blueprint // while Setup or a scene's builder runs
	scratch  []byte     // for weighing a newcomer
}

// queues hold the components that have yet to finish their start-up.
type queues struct {
	starting      [image.PhaseRunning][]*component // those whose next phase it is
	behindHorizon []*component                     // newcomers that must wait for a scene change
	spareQueue    []*component                     // the memory of the last queue to be emptied
}

// broadcastHooks go to components in every scene, so each keeps a roster.
var broadcastHooks = []lifecycle.Hook{
	lifecycle.HookSceneReady, lifecycle.HookTick, lifecycle.HookPaused, lifecycle.HookResumed, lifecycle.HookGlobalSaveStarted, lifecycle.HookBeforeSave,
}

func (ca *cast) init(m *Machine) {
	ca.m = m
	for h := range ca.rosters {
		ca.rosters[h].order = lifecycle.Hook(h)
	}
}

// registration is a component that is yet to be added.
type registration struct {
	id    state.SaveID
	kind  *kind
	value any
}

// in describes the component as it would be in a scene.
func (r registration) in(scene string) string {
	return describe(&state.Record{ID: r.id, Type: r.kind.Name, Scene: scene})
}

func (ca *cast) addLate(r registration, scene string, flags state.Flags) {
	m := ca.m
	switch c := m.table.byID[r.id]; {
	case c != nil && (c.kind != nil || !c.belongsIn(scene) || flags&state.Spawned != 0):
		erased.Abort("%w", duplicate(c.String(), r.in(scene)))
	case m.loader.unloading[scene]:
		erased.Abort("%s cannot be added to a scene that is unloading", r.in(scene))
	case len(m.table.byID) >= maxComponents:
		erased.Abort("the game already has %d components", maxComponents)
	case c != nil:
		c.note(&m.journal)
		ca.add(c, r, flags)
	default:
		m.roomToSpawn(ca.weigh(r, scene))
		ca.add(ca.newEntry(r, scene, ca.nextOrder()), r, flags)
	}
	m.scope.did("adding a component")
}

// isElsewhere reports whether an authored component has been destroyed or has moved.
func (ca *cast) isElsewhere(id state.SaveID) bool {
	const moved = state.Unsaved | state.Spawned // such a one leaves no tombstone
	c := ca.m.table.byID[id]
	return c != nil && c.Flags&moved == moved || ca.destroyed(id)
}

func duplicate(first, second string) error {
	return fmt.Errorf("the SaveID of %s is already that of %s", second, first)
}

// newEntry makes the table's entry for a component that has no saved state.
func (ca *cast) newEntry(r registration, scene string, order uint64) *component {
	c := &component{Record: state.Record{ID: r.id, Type: r.kind.Name, Scene: scene, Version: r.kind.version(), Order: order}}
	c.Fresh = true
	ca.m.table.add(c)
	return c
}

// add brings a dormant entry to life. Its record is the saved state that waits for it.
func (ca *cast) add(c *component, r registration, flags state.Flags) {
	ca.enliven(c, r, flags)
	ca.m.scope.give(c) // whoever adds it has the pointer
	if r.kind.rebuilds && !c.decoded {
		if err := c.rebuild(); err != nil {
			ca.m.leftHalfDone()
			ca.fail(c, "Rebuild", err)
			return
		}
	}
	ca.queueUp(c)
	ca.m.scope.callHook(c, lifecycle.HookRegister, "")
}

func (ca *cast) enliven(c *component, r registration, flags state.Flags) {
	c.kind, c.value, c.Flags = r.kind, r.value, r.kind.Flags|flags
	ca.m.table.touch(c)
	ca.enrol(c)
	ca.m.changed = true
}

// enrol puts an active component on every roster that it belongs on.
func (ca *cast) enrol(c *component) {
	c.kind.rollChanged()
	ca.eachRoster(c.kind, func(r *roster) {
		keep(&ca.m.journal, r)
		r.add(c)
	})
}

// withdraw takes a component off the rosters, once it is no longer active.
func (ca *cast) withdraw(c *component) {
	ca.m.scope.reached.Forget()
	c.changing()
	c.kind.rollChanged()
	ca.eachRoster(c.kind, func(r *roster) {
		keep(&ca.m.journal, r)
		r.dropped()
	})
	ca.release(c)
}

// release ends a component's pause request, timers, tasks and deferred replies.
func (ca *cast) release(c *component) {
	m := ca.m
	if len(m.state.Pausers) > 0 {
		m.requestPause(c.ID.String(), false)
	}
	m.timers.cancelAll(c.ID)
	m.tasks.drop(c.ID)
	if owed := m.replies.byOwner[c.ID]; owed != nil {
		for _, seq := range sortedKeys(owed) {
			m.courier.reply(seq, nil, bus.ErrFailed.Withf("%v ended before it replied", c))
		}
	}
}

func (ca *cast) eachRoster(k *kind, visit func(*roster)) {
	visit(&k.members)
	for _, r := range k.routes {
		visit(&r.receivers)
	}
	for _, hook := range broadcastHooks {
		if k.Hooks[hook] != nil {
			visit(&ca.rosters[hook])
		}
	}
}

// entomb keeps the builder of an authored component from registering it again,
// unless slots know nothing of it.
func (ca *cast) entomb(c *component) {
	if c.Flags&(state.Spawned|state.Unsaved|state.Profile) == 0 {
		keepEntry(&ca.m.journal, ca.m.state.World.Tombstones, c.ID)
		ca.m.state.World.Tombstones[c.ID] = c.Scene
	}
}

// retire runs a live component's Destroy hook and takes it off the rosters.
func (ca *cast) retire(c *component) {
	c.note(&ca.m.journal)
	if c.active() && c.Next > image.PhaseInit && c.Next != image.PhaseEnded {
		c.Next = image.PhaseEnded
		ca.m.scope.callHook(c, lifecycle.HookDestroy, "")
	}
	switch {
	case c.active():
		c.value = nil
		ca.withdraw(c)
	case c.live():
		c.value = nil
		keep(&ca.m.journal, &c.kind.failed)
		c.kind.failed--
	}
}

// discard removes an entry that is not live.
func (ca *cast) discard(c *component) {
	ca.clearParked(c)
	keepEntry(&ca.m.journal, ca.m.state.World.Kept, c.ID)
	delete(ca.m.state.World.Kept, c.ID)
	ca.m.table.remove(c)
	ca.m.changed = true
}

// broadcast calls a hook on every component that has started.
func (ca *cast) broadcast(hook lifecycle.Hook) {
	ca.m.scope.callHooks(ca.rosters[hook].inOrder(), hook)
}

// fail takes a component out of the game. It stays in the table, and in saves.
func (ca *cast) fail(c *component, hook string, err error) {
	m := ca.m
	m.report(c, hook, err)
	if !c.active() {
		return
	}
	if c.Flags&(state.Unsaved|state.Profile) == 0 {
		ca.park(c)
	}
	c.note(&m.journal)
	keep(&m.journal, &c.kind.failed)
	c.Failed = true
	c.kind.failed++
	m.table.touch(c)
	ca.withdraw(c)
	if c.kind.Required && !m.state.Ready {
		m.halt(fmt.Errorf("the required component %v failed in %s: %w", c, hook, err))
	}
}

// reindex works out the rosters and start-up queues from the table.
func (ca *cast) reindex() {
	ca.starting, ca.behindHorizon = [image.PhaseRunning][]*component{}, nil
	for _, k := range ca.m.kinds {
		k.failed = 0
		k.rollChanged()
		ca.eachRoster(k, func(r *roster) { *r = roster{order: r.order} })
	}
	for _, c := range filter(ca.m.table.all(), (*component).live) {
		if c.Failed {
			c.kind.failed++
			continue
		}
		ca.enrol(c)
		c.blocked = false
		ca.queueUp(c)
	}
}
