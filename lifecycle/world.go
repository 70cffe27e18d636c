package lifecycle

import (
	"fmt"
	"maps"
	"math/rand/v2"

	"github.com/reprise/reprise/state"
)

// world is the part of a saved game that belongs to no component. A slot holds
// it as one record of [state.WorldType].
type world struct {
	Seed       uint64
	Rand, IDs  *rand.PCG
	Loaded     []string // oldest first
	Visited    map[string]visit
	Tombstones map[state.SaveID]string // authored components that are gone from a scene
	Signals    map[string]bool
	Parked     map[state.SaveID]parked
	Orders     uint64 // places in registration order given out
	Timers     uint64 // timers scheduled

	// Letters were on their way to another process when the slot was taken. A
	// load sends them again.
	Letters []letter `cbor:",omitempty"`
}

// visit is what the world keeps of a scene that has been entered.
type visit struct {
	Order uint64 // of its first authored component
	Data  []byte `cbor:",omitempty"` // if scenes are remembered
}

// parked is the timers and tasks of a component that is not running.
type parked struct {
	Timers []timer `cbor:",omitempty"` // At is the time that remains
	Tasks  []task  `cbor:",omitempty"`
}

const (
	worldVersion = 1
	// orderShift leaves room after each place in registration order for all
	// the components of one builder.
	orderShift = 24
)

func newWorld(seed uint64) world {
	w := world{Seed: seed}
	w.fill()
	return w
}

// fill makes whatever a new or decoded world lacks.
func (w *world) fill() {
	if w.Rand == nil || w.IDs == nil {
		w.Rand, w.IDs = rand.NewPCG(w.Seed, 1), rand.NewPCG(w.Seed, 2)
	}
	ensure(&w.Visited)
	ensure(&w.Tombstones)
	ensure(&w.Signals)
	ensure(&w.Parked)
}

func ensure[K comparable, V any](m *map[K]V) {
	if *m == nil {
		*m = map[K]V{}
	}
}

func (w *world) destroyed(id state.SaveID) bool {
	_, gone := w.Tombstones[id]
	return gone
}

func (w *world) nextOrder() uint64 {
	w.Orders++
	return w.Orders << orderShift
}

// worldID is the SaveID of a process's world record.
func worldID(process string) state.SaveID { return state.IDFor(state.WorldType + "/" + process) }

// worldRecord encodes the world as a slot holds it: with the timers and tasks
// of the given components parked.
func (m *Machine) worldRecord(components []*component, letters []letter) (state.Record, error) {
	w := m.core.World
	w.Parked, w.Letters, w.Loaded = maps.Clone(w.Parked), letters, append([]string{}, w.Loaded...)
	for _, c := range components {
		if c.holds != nil && c.active() && c.Next > phaseRestore && c.Flags&(state.Profile|state.Unsaved) == 0 {
			m.parkIn(w.Parked, c)
		}
	}
	data, err := state.Encode(&w)
	return state.Record{ID: worldID(m.process()), Type: state.WorldType, Version: worldVersion, Process: m.process(), State: data}, err
}

func decodeWorld(r *state.Record) (world, error) {
	var w world
	if r.Version > worldVersion {
		return w, fmt.Errorf("its world record has version %d, and this build of Reprise reads version %d: use the newer build", r.Version, worldVersion)
	}
	if err := state.Decode(r.State, &w); err != nil {
		return w, fmt.Errorf("its world record: %w", err)
	}
	w.fill()
	return w, nil
}

// park keeps a component's timers and tasks for when it next runs.
func (m *Machine) park(c *component) {
	if c.holds != nil && c.Next > phaseRestore {
		m.parkIn(m.core.World.Parked, c)
	}
}

func (m *Machine) parkIn(lot map[state.SaveID]parked, c *component) {
	if p := (parked{m.remainingTimers(c), m.pendingTasks(c)}); len(p.Timers)+len(p.Tasks) > 0 {
		lot[c.ID] = p
	}
}

func (m *Machine) unpark(c *component) {
	p, found := m.core.World.Parked[c.ID]
	if !found {
		return
	}
	delete(m.core.World.Parked, c.ID)
	for _, t := range p.Timers {
		t.At += m.clockOf(t.Real)
		m.setTimer(c, t)
	}
	for _, t := range p.Tasks {
		if _, known := m.runners[t.Name]; !known {
			m.report(c, "Restore", fmt.Errorf("its pending task %q is not a task of this build", t.Name))
			continue
		}
		m.startTask(c, t)
	}
}
