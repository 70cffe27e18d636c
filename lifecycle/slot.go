package lifecycle

import (
	"reflect"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/erased"
	"github.com/reprise/reprise/state"
)

// MigrateSlot is a change that splits or merges components, or moves them between
// scenes. migrate runs once on each game that was begun before it was added: when
// that is loaded, recovered or replayed. It must depend on nothing but the slot.
// If it fails, the load is refused and the save is left as it was.
//
// Saves count the migrations that they have had. By the name, which must never
// change, the check before a release sees that each has kept its place.
func MigrateSlot(name string, migrate func(*Slot) error) Change {
	return change(erased.Change{Err: bus.CheckName("migration's name", name), Name: name, Migrate: func(inner erased.Slot) error {
		var slot Slot
		*erased.Open(&slot) = inner
		return migrate(&slot)
	}})
}

// Slot is a saved game, as [MigrateSlot] gives it. It has the components of every
// visited scene, and not those of the profile or of other processes.
type Slot struct{ box[erased.Slot] } //nolint:unused // erased.Open reaches it

func (s *Slot) inner() erased.Slot { return *erased.Open(s) }

// Saved is a component in a [Slot].
type Saved[T any] struct {
	ID    state.SaveID
	Scene string // empty for a global
	// Spawned brings it back without a builder. Otherwise Setup, or its scene's builder, must register its SaveID.
	Spawned bool
	State   *T
}

// Take removes every component of the named type from a slot, and returns them in registration order.
// T is the shape in which they were saved, or one that the type's [Migrate] chain leads to.
// Their timers and tasks stay with their SaveIDs.
func Take[T any](slot *Slot, typeName string) (taken []Saved[T]) {
	slot.inner().Take(typeName, reflect.TypeFor[T](), func(r *state.Record, value any) {
		taken = append(taken, Saved[T]{r.ID, r.Scene, r.Flags&state.Spawned != 0, value.(*T)})
	})
	return taken
}

// Put adds a component of the named type to a slot, under a SaveID that nothing in it has. T is
// that type, an earlier shape in its [Migrate] chain, or the shape in which a later migration takes it.
func Put[T any](slot *Slot, typeName string, saved Saved[T]) {
	r := state.Record{ID: saved.ID, Type: typeName, Scene: saved.Scene}
	if saved.Spawned {
		r.Flags = state.Spawned
	}
	slot.inner().Put(r, saved.State)
}

// Move says that a component now belongs to another scene, or is a global if
// that is empty. It keeps its SaveID, its state and its timers. One that the
// player's game has destroyed or moved stays so, and one that the slot lacks is no fault.
func (s *Slot) Move(id state.SaveID, scene string) { s.inner().Move(id, scene) }

// Reassign gives the timers and pending tasks of one component to another: all
// of them, or those with one of the given topics or task names.
func (s *Slot) Reassign(from, to state.SaveID, names ...string) { s.inner().Reassign(from, to, names) }

// Destroyed reports whether the game has destroyed or moved a component that a builder registers.
func (s *Slot) Destroyed(id state.SaveID) bool { return s.inner().Destroyed(id) }

// Destroy removes a component with its timers and tasks, and keeps the builder of a scene from registering it again.
func (s *Slot) Destroy(id state.SaveID, scene string) { s.inner().Destroy(id, scene) }
