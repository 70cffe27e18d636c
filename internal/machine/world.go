package machine

import (
	"fmt"
	"maps"
	"slices"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/state"
)

// orderShift leaves room after each place in registration order for all the components of one builder.
const orderShift = 24

func (ca *cast) nextOrder() uint64 {
	ca.m.state.World.Orders++
	return ca.m.state.World.Orders << orderShift
}

// destroyed reports whether an authored component has left a tombstone.
func (ca *cast) destroyed(id state.SaveID) bool {
	_, gone := ca.m.state.World.Tombstones[id]
	return gone
}

// worldID is the SaveID of a process's world record.
func worldID(process string) state.SaveID { return state.IDFor(image.WorldType + "/" + process) }

// parkedWorld returns the world as a slot holds it: with the timers and tasks of the saved components parked.
func (m *Machine) parkedWorld() image.World {
	w := m.state.World
	w.Parked, w.Loaded = maps.Clone(w.Parked), append([]string{}, w.Loaded...)
	for _, id := range slices.AppendSeq(slices.Collect(maps.Keys(m.timers.byOwner)), maps.Keys(m.tasks.byOwner)) {
		if c := m.table.byID[id]; c != nil && c.inSaves() && c.Flags&state.Profile == 0 {
			m.cast.parkIn(w.Parked, c)
		}
	}
	return w
}

// worldRecord encodes that world, with more letters than those that it has yet to send.
func (m *Machine) worldRecord(letters []image.Letter) (state.Record, error) {
	w := m.parkedWorld()
	w.Letters = slices.Concat(w.Letters, letters)
	data, err := codec.Encode(&w)
	return state.Record{ID: worldID(m.process), Type: image.WorldType, Version: image.WorldVersion, Process: m.process, State: data}, err
}

// park keeps a component's timers and tasks for when it next runs.
func (ca *cast) park(c *component) {
	keepEntry(&ca.m.journal, ca.m.state.World.Parked, c.ID)
	ca.parkIn(ca.m.state.World.Parked, c)
}

// clearParked forgets what park has kept.
func (ca *cast) clearParked(c *component) {
	keepEntry(&ca.m.journal, ca.m.state.World.Parked, c.ID)
	delete(ca.m.state.World.Parked, c.ID)
}

func (ca *cast) parkIn(lot map[state.SaveID]image.Parked, c *component) {
	m := ca.m
	if c.Next <= image.PhaseRestore || m.timers.byOwner[c.ID] == nil && m.tasks.byOwner[c.ID] == nil {
		return
	}
	p := image.Parked{Timers: m.timers.of(c.ID), Tasks: m.tasks.savedOf(c.ID)}
	for i := range p.Timers {
		p.Timers[i].At -= m.clock(p.Timers[i].Real)
	}
	if len(p.Timers)+len(p.Tasks) > 0 {
		lot[c.ID] = p
	}
}

func (ca *cast) unpark(c *component) {
	m := ca.m
	p := m.state.World.Parked[c.ID]
	ca.clearParked(c)
	for _, t := range p.Timers {
		t.At += m.clock(t.Real)
		m.timers.set(c.ID, t)
	}
	for _, t := range p.Tasks {
		if t.Owner = c.ID; m.taskCode[t.Name] != nil {
			m.tasks.start(t)
		} else {
			m.report(c, "Restore", fmt.Errorf("its pending task %q is not a task of this build", t.Name))
		}
	}
}
