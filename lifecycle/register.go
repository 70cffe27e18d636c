package lifecycle

import (
	"fmt"
	"slices"

	"github.com/reprise/reprise/state"
)

// Register adds an authored component: one that Setup or a scene's builder adds
// every time, under the same SaveID. value is its state in a new game; saved
// state replaces it, and one that was destroyed stays so.
//
// A SaveID that is in use ends the calling code with an error naming both owners.
func Register[T any](ctx *Context, id state.SaveID, value *T) Ref[T] {
	m := ctx.writable("register a component")
	c := newComponent(kindOf[T](m), id, ctx.Scene(), value)
	if m.building != nil {
		m.building.add(m, c)
	} else if !m.isElsewhere(id) {
		m.addLate(c)
	}
	return Ref[T]{id}
}

// isElsewhere reports whether an authored component has been destroyed or has moved.
func (m *Machine) isElsewhere(id state.SaveID) bool {
	const moved = state.Unsaved | state.Spawned // such a one leaves no tombstone
	c := m.byID[id]
	return c != nil && c.Flags&moved == moved || m.core.World.destroyed(id)
}

// Spawn adds a component under a new SaveID, in the scene of the running one.
// A load brings it back without the game's help.
func Spawn[T any](ctx *Context, value *T) Ref[T] { return SpawnAs(ctx, ctx.NewID(), value) }

// SpawnAs is [Spawn] with a SaveID of the game's choice, such as one derived
// from a player's user name.
func SpawnAs[T any](ctx *Context, id state.SaveID, value *T) Ref[T] {
	m := ctx.writable("spawn a component")
	if m.building != nil {
		abort("Setup and scene builders run again at every load, so they cannot spawn: use Register, or spawn in Start if ctx.Fresh()")
	}
	c := newComponent(kindOf[T](m), id, ctx.Scene(), value)
	c.Flags |= state.Spawned
	m.addLate(c)
	return Ref[T]{id}
}

func newComponent[T any](k *kind, id state.SaveID, scene string, value *T) *component {
	c := &component{Record: state.Record{ID: id, Type: k.name, Scene: scene, Version: k.version(), Flags: k.flags}, kind: k, value: value}
	switch {
	case value == nil:
		abort("%v is a nil pointer", c)
	case id.IsZero():
		abort("a %s needs a SaveID", k.name)
	case scene != "" && k.flags&state.Profile != 0:
		abort("%v belongs to the profile, so it must be global", c)
	}
	return c
}

func (m *Machine) addLate(c *component) {
	old := m.byID[c.ID]
	if old != nil && (old.live() || !c.claims(old) || c.Flags&state.Spawned != 0) {
		abort("%w", duplicate(old, c))
	}
	if m.unloading[c.Scene] {
		abort("%v cannot be added to a scene that is unloading", c)
	}
	if len(m.byID) >= maxComponents {
		abort("the game already has %d components", maxComponents)
	}
	m.did("adding a component")
	if old != nil {
		c.Order = old.Order
	} else {
		c.Order = m.core.World.nextOrder()
	}
	m.add(c)
}

// claims reports whether a dormant record can be c's own.
func (c *component) claims(old *component) bool { return old.Scene == c.Scene && old.Process == "" }

func duplicate(first, second *component) error {
	return fmt.Errorf("the SaveID of %v is already that of %v", second, first)
}

// add brings a new component to life, with the saved state that waits for it.
func (m *Machine) add(c *component) {
	old := m.byID[c.ID]
	if c.Fresh = old == nil; !c.Fresh {
		c.Type, c.Version, c.State, c.spare = old.Type, old.Version, old.State, old.spare
	}
	m.put(c)
	m.enrol(c)
	m.changed = true
	if r, ok := c.value.(rebuilder); ok && !c.decoded {
		if err := protect(func() error { r.Rebuild(); return nil }); err != nil {
			m.fail(c, "Rebuild", err)
			return
		}
	}
	m.queueUp(c)
	m.callHook(c, HookRegister, "")
}

// enrol puts an active component on every roster that it belongs on.
func (m *Machine) enrol(c *component) {
	m.eachRoster(c.kind, func(r *roster) { r.add(c) })
}

// withdraw releases all that a component holds, once it is no longer active.
func (m *Machine) withdraw(c *component) {
	m.eachRoster(c.kind, (*roster).dropped)
	if len(m.core.Pausers) > 0 {
		m.holdPause(c.ID.String(), false)
	}
	if c.holds != nil {
		m.cancelTimers(c)
		m.dropTasks(c)
		m.abandonReplies(c)
	}
}

func (m *Machine) eachRoster(k *kind, visit func(*roster)) {
	visit(&k.members)
	for _, r := range k.routes {
		visit(&r.receivers)
	}
	for _, hook := range broadcastHooks {
		if k.has[hook] {
			visit(&m.rosters[hook])
		}
	}
}

// Destroy ends a component for good, at once. Its Destroy hook runs, and it gets
// nothing more, even from a broadcast under way. An unknown SaveID is ignored.
// A scene that is being left has kept its state by then, so a component that is
// destroyed in its teardown is there again on return.
func (ctx *Context) Destroy(id state.SaveID) {
	m := ctx.writable("destroy a component")
	c := m.byID[id]
	if c == nil || c.Process != "" {
		return
	}
	m.did("destroying a component")
	if m.retire(c); c.gone || m.unloading[c.Scene] {
		return // its Destroy hook has destroyed it, or the teardown will see to it
	}
	m.entomb(c)
	m.discard(c)
}

// entomb keeps the builder of an authored component from registering it again,
// unless slots know nothing of it.
func (m *Machine) entomb(c *component) {
	if c.Flags&(state.Spawned|state.Unsaved|state.Profile) == 0 {
		m.core.World.Tombstones[c.ID] = c.Scene
	}
}

// retire runs a live component's Destroy hook and takes it off the rosters.
func (m *Machine) retire(c *component) {
	if c.active() && c.Next > phaseInit && c.Next != phaseEnded {
		c.Next = phaseEnded
		m.callHook(c, HookDestroy, "")
	}
	switch {
	case c.active():
		c.value = nil
		m.withdraw(c)
	case c.live():
		c.value = nil
		c.kind.failed--
	}
}

// discard removes an entry that is not live.
func (m *Machine) discard(c *component) {
	delete(m.core.World.Parked, c.ID)
	m.remove(c)
	m.changed = true
}

// Move puts a running component into another loaded scene, or makes it global
// if scene is empty. It keeps its SaveID, state, timers and tasks.
func (ctx *Context) Move(id state.SaveID, scene string) error {
	m := ctx.writable("move a component")
	c := m.byID[id]
	switch {
	case c == nil || !c.active():
		return fmt.Errorf("no component %v is running", id)
	case scene == c.Scene:
		return nil
	case c.Flags&state.Profile != 0:
		return fmt.Errorf("%v belongs to the profile, so it must stay global", c)
	case scene != "" && !slices.Contains(m.core.World.Loaded, scene):
		return fmt.Errorf("%v cannot move to scene %q, which is not loaded", c, scene)
	}
	m.did("moving a component")
	m.entomb(c)
	c.Flags |= state.Spawned // no builder registers it where it is going
	if c.Next > phaseRestore {
		delete(m.core.World.Parked, id) // its scene was being left
	}
	m.use(c)
	m.leaveScene(c)
	c.Scene = scene
	m.joinScene(c)
	if c.Next < phaseCount {
		m.setHorizon(m.core.Horizon) // it may be past the horizon here and not there
	}
	return nil
}
