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
	r := newRegistration(ctx, id, value)
	if m.building != nil {
		m.building.add(r)
	} else if !m.isElsewhere(id) {
		m.addLate(r, ctx.Scene(), 0)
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
	m.addLate(newRegistration(ctx, id, value), ctx.Scene(), state.Spawned)
	return Ref[T]{id}
}

// registration is a component that is yet to be added.
type registration struct {
	id    state.SaveID
	kind  *kind
	value any
}

func newRegistration[T any](ctx *Context, id state.SaveID, value *T) registration {
	r := registration{id, kindOf[T](ctx.m), value}
	switch {
	case value == nil:
		abort("%s is a nil pointer", r.in(ctx.Scene()))
	case id.IsZero():
		abort("a %s needs a SaveID", r.kind.name)
	case ctx.Scene() != "" && r.kind.flags&state.Profile != 0:
		abort("%s belongs to the profile, so it must be global", r.in(ctx.Scene()))
	}
	return r
}

// in describes the component as it would be in a scene.
func (r registration) in(scene string) string {
	return describe(&state.Record{ID: r.id, Type: r.kind.name, Scene: scene})
}

func (m *Machine) addLate(r registration, scene string, flags state.Flags) {
	switch c := m.byID[r.id]; {
	case c != nil && (c.kind != nil || !c.belongsIn(scene) || flags&state.Spawned != 0):
		abort("%w", duplicate(c.String(), r.in(scene)))
	case m.unloading[scene]:
		abort("%s cannot be added to a scene that is unloading", r.in(scene))
	case len(m.byID) >= maxComponents:
		abort("the game already has %d components", maxComponents)
	case c != nil:
		m.add(c, r, flags)
	default:
		m.add(m.newEntry(r, scene, m.core.World.nextOrder()), r, flags)
	}
	m.did("adding a component")
}

// belongsIn reports whether a scene's builder can claim the entry.
func (c *component) belongsIn(scene string) bool { return c.Scene == scene && c.Process == "" }

func duplicate(first, second string) error {
	return fmt.Errorf("the SaveID of %s is already that of %s", second, first)
}

// newEntry makes the table's entry for a component that has no saved state.
func (m *Machine) newEntry(r registration, scene string, order uint64) *component {
	c := &component{Record: state.Record{ID: r.id, Type: r.kind.name, Scene: scene, Version: r.kind.version(), Order: order}}
	c.Fresh = true
	m.replace(nil, c)
	return c
}

// add brings a dormant entry to life. Its record is the saved state that waits for it.
func (m *Machine) add(c *component, r registration, flags state.Flags) {
	m.enliven(c, r, flags)
	if r.kind.rebuilds && !c.decoded {
		if err := protect(func() error { c.value.(rebuilder).Rebuild(); return nil }); err != nil {
			m.fail(c, "Rebuild", err)
			return
		}
	}
	m.queueUp(c)
	m.callHook(c, HookRegister, "")
}

func (m *Machine) enliven(c *component, r registration, flags state.Flags) {
	c.kind, c.value, c.Flags = r.kind, r.value, r.kind.flags|flags
	m.touch(c)
	m.enrol(c)
	m.changed = true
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
