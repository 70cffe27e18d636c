package erased

import (
	"reflect"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/state"
)

// Thing is a kind of thing that saves and logs know by its name.
type Thing string

// The things that a [Change] can be about.
const (
	ThingType  Thing = "type"
	ThingTopic Thing = "topic"
	ThingTask  Thing = "task"
	ThingScene Thing = "scene"
)

// Change is one entry of a game's Changes. Exactly one of its parts is set.
type Change struct {
	// A thing has been renamed, or removed if Now is empty.
	Thing       Thing
	Former, Now string

	Cases     *codec.Cases
	Converter *Converter
	Migrate   func(Slot) error
	Name      string // of the migration

	Err error // a mistake in it, which stops the game from starting
}

// Converter takes a topic's payloads from a shape that they once had.
type Converter struct {
	Topic    string
	From, To reflect.Type
	// Apply is given a pointer to a From, and returns a pointer to a To.
	Apply func(old any) (any, error)
}

// Slot is a saved game, as a migration of the whole of it sees it. The functions
// of package lifecycle that have the same names say what each method does.
type Slot interface {
	Take(typeName string, as reflect.Type, each func(r *state.Record, value any))
	Put(r state.Record, value any)
	Move(id state.SaveID, scene string)
	Reassign(from, to state.SaveID, names []string)
	Destroyed(id state.SaveID) bool
	Destroy(id state.SaveID, scene string)
}
