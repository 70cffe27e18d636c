package image

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/state"
)

// WorldType is the type of the one record in each slot that belongs to no
// component: loaded scenes, tombstones, timers, tasks and the generator.
const WorldType = "reprise.world"

// WorldVersion is the version of the record that holds a [World].
const WorldVersion = 1

// SlotVersionName is the name under which a module's count of migrations of the whole slot, plus one, stands among the versions of types.
func SlotVersionName(module string) string { return WorldType + "/" + module }

// World is the part of a saved game that belongs to no component. A slot holds
// it as one record of [WorldType].
type World struct {
	Seed       uint64
	Rand, IDs  *rand.PCG
	Loaded     []string // oldest first
	Visited    map[string]Visit
	Tombstones map[state.SaveID]string // authored components that are gone from a scene
	Signals    map[string]bool
	Parked     map[state.SaveID]Parked
	Orders     uint64 // places in registration order given out
	Timers     uint64 // timers scheduled
	Speed      Speed  `cbor:",omitempty"`

	// Migrated counts the migrations of the whole slot that it has been through, by module. The game's own are under "".
	Migrated map[string]int `cbor:",omitempty"`
	// Kept is the timers and tasks that this build does not understand, by owner. Each load tries them again.
	Kept map[state.SaveID]Parked `cbor:",omitempty"`
	// KeptLetters is the same for letters.
	KeptLetters []Letter `cbor:",omitempty"`
	// Letters were on their way to another process when the slot was taken. A
	// load sends them again.
	Letters []Letter `cbor:",omitempty"`
}

// Visit is what the world keeps of a scene that has been entered.
type Visit struct {
	Order uint64 // of its first authored component
	Data  []byte `cbor:",omitempty"` // if scenes are remembered
}

// Parked is the timers and tasks of a component that is not running.
type Parked struct {
	Timers []Timer `cbor:",omitempty"` // At is the time that remains
	Tasks  []Task  `cbor:",omitempty"`
}

// Timer is one scheduled event.
type Timer struct {
	Name     string
	Topic    string
	Data     []byte
	Audience string `cbor:",omitempty"`
	At       time.Duration
	Every    time.Duration `cbor:",omitempty"`
	Real     bool          `cbor:",omitempty"`
	Serial   uint64        // orders timers that are due together
	Heard    Heard         `cbor:",omitempty"`
}

// Heard says whether a timer's owner had a use for its event when it was set. Files of format 1 do not say.
type Heard uint8

// What is known of that.
const (
	HeardByOwner Heard = iota + 1 // its type listens to the event, or lists it in Raises
	HeardOutside                  // the event is only for other programs
)

// Task is a pending run of a task.
type Task struct {
	Name     string
	Input    []byte
	Deadline time.Duration
	Owner    state.SaveID
	Init     bool `cbor:",omitempty"` // its owner waits for it
	Awaited  bool `cbor:",omitempty"` // and so does the job that brought its owner
}

// Letter is a message that may have to be sent again.
type Letter struct {
	Kind     bus.Kind
	Topic    string
	From, To state.SaveID
	Audience string `cbor:",omitempty"`
	Data     []byte
}

// NewWorld returns the world of a new game.
func NewWorld(seed uint64) World {
	w := World{Seed: seed}
	w.fill()
	return w
}

// DecodeWorld reads a slot's world record.
func DecodeWorld(r *state.Record) (w World, err error) {
	if r.Version > WorldVersion {
		return w, newer("its world record", r.Version, WorldVersion)
	}
	if err := codec.Decode(r.State, &w); err != nil {
		return w, fmt.Errorf("its world record: %w", err)
	}
	if !w.Speed.Valid() {
		return w, fmt.Errorf("its world record has the speed %d: want 0 to %d thousandths", w.Speed, Full)
	}
	w.fill()
	return w, nil
}

// fill makes whatever a new or decoded world lacks.
func (w *World) fill() {
	if w.Rand == nil || w.IDs == nil {
		w.Rand, w.IDs = rand.NewPCG(w.Seed, 1), rand.NewPCG(w.Seed, 2)
	}
	ensure(&w.Visited)
	ensure(&w.Tombstones)
	ensure(&w.Signals)
	ensure(&w.Parked)
	ensure(&w.Migrated)
	ensure(&w.Kept)
}

func ensure[K comparable, V any](m *map[K]V) {
	if *m == nil {
		*m = map[K]V{}
	}
}
