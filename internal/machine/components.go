package machine

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"

	"github.com/reprise/reprise/internal/erased"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/state"
)

// These methods let the game's code add, find and end components.

func (s *scope) NewID() state.SaveID {
	m := s.writable("draw a SaveID")
	for {
		id := randomID(m.role.drawID())
		if m.table.byID[id] == nil {
			return id
		}
	}
}

func (s *scope) Register(t reflect.Type, id state.SaveID, value any) {
	cast := &s.writable("register a component").cast
	r := s.registration(t, id, value)
	if cast.building != nil {
		cast.building.add(r)
	} else if !cast.isElsewhere(id) {
		cast.addLate(r, s.Scene(), 0)
	}
}

func (s *scope) Spawn(t reflect.Type, id state.SaveID, value any) {
	cast := &s.writable("spawn a component").cast
	if cast.building != nil {
		erased.Abort("Setup and scene builders run again at every load, so they cannot spawn: use Register, or spawn in Start if ctx.Fresh()")
	}
	cast.addLate(s.registration(t, id, value), s.Scene(), state.Spawned)
}

func (s *scope) registration(t reflect.Type, id state.SaveID, value any) registration {
	r := registration{id, s.kindOf(t), value}
	switch {
	case reflect.ValueOf(value).IsNil():
		erased.Abort("%s is a nil pointer", r.in(s.Scene()))
	case id.IsZero():
		erased.Abort("a %s needs a SaveID", r.kind.Name)
	case s.Scene() != "" && r.kind.Flags&state.Profile != 0:
		erased.Abort("%s belongs to the profile, so it must be global", r.in(s.Scene()))
	}
	return r
}

func (s *scope) kindOf(t reflect.Type) *kind {
	k := s.m.byType[t]
	if k == nil {
		erased.Abort("%v is not among the game's Types", t)
	}
	return k
}

func (s *scope) Destroy(id state.SaveID) {
	m := s.writable("destroy a component")
	c := m.table.byID[id]
	if c == nil || c.Process != "" {
		return
	}
	s.did("destroying a component")
	if m.cast.retire(c); c.gone || m.loader.unloading[c.Scene] {
		return // its Destroy hook has destroyed it, or the teardown will see to it
	}
	m.cast.entomb(c)
	m.cast.discard(c)
}

func (s *scope) Move(id state.SaveID, scene string) error {
	m := s.writable("move a component")
	c := m.table.byID[id]
	switch {
	case c == nil || !c.active():
		return fmt.Errorf("no component %v is running", id)
	case scene == c.Scene:
		return nil
	case c.Next == image.PhaseEnded && m.loader.unloading[c.Scene]:
		return fmt.Errorf("%v is being destroyed with its scene: move it in SceneUnloading", c)
	case c.Flags&state.Profile != 0:
		return fmt.Errorf("%v belongs to the profile, so it must stay global", c)
	case scene != "" && !slices.Contains(m.state.World.Loaded, scene):
		return fmt.Errorf("%v cannot move to scene %q, which is not loaded", c, scene)
	}
	s.did("moving a component")
	m.cast.entomb(c)
	c.note(&m.journal)
	c.Flags |= state.Spawned // no builder registers it where it is going
	if c.Next > image.PhaseRestore {
		m.cast.clearParked(c) // its scene was being left
	}
	s.use(c)
	m.table.move(c, scene)
	if c.Next < image.PhaseRunning {
		m.cast.setHorizon(m.state.Horizon) // it may be past the horizon here and not there
	}
	return nil
}

func (s *scope) Get(t reflect.Type, id state.SaveID, peek bool) any {
	c := s.m.table.byID[id]
	if c == nil || !c.reachable() || c.kind.GoType != t {
		if k := s.m.byType[t]; k != nil {
			k.readers.state.add(s.reading)
		}
		return nil
	}
	s.readComponent(c)
	if !s.m.state.Strict { // which has to see each use
		s.reached.Add(id, peek, c.value)
	}
	return s.handOut(c, peek)
}

// handOut returns a component's value, for the running code to change or only to peek at.
func (s *scope) handOut(c *component, peek bool) any {
	if peek {
		s.look(c)
	} else {
		s.use(c)
	}
	return c.value
}

func (s *scope) All(t reflect.Type, peek bool, yield func(state.SaveID, any) bool) {
	k := s.kindOf(t)
	k.readers.state.add(s.reading)
	for _, c := range k.members.inOrder() {
		if c.reachable() && !yield(c.ID, s.handOut(c, peek)) {
			return
		}
	}
}

func (s *scope) First(t reflect.Type) (first any) {
	s.All(t, false, func(_ state.SaveID, value any) bool { first = value; return false })
	return first
}

func (s *scope) Count(t reflect.Type) int {
	k := s.kindOf(t)
	k.readers.roll.add(s.reading)
	return k.members.count()
}

// randomID draws a version 4 UUID.
func randomID(source *rand.PCG) (id state.SaveID) {
	binary.BigEndian.PutUint64(id[:8], source.Uint64())
	binary.BigEndian.PutUint64(id[8:], source.Uint64())
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
	return id
}
