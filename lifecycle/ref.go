package lifecycle

import (
	"iter"
	"reflect"

	"github.com/reprise/reprise/state"
)

// Ref is how one component refers to another: a SaveID that knows its type.
// Unlike a pointer it can be saved, and it outlives its target's scene.
type Ref[T any] struct{ state.SaveID }

// RefTo returns a reference to the component with the given SaveID.
func RefTo[T any](id state.SaveID) Ref[T] { return Ref[T]{id} }

// Get returns the target, or false if it is not running: not restored yet, in
// a scene that is not loaded, failed or destroyed. Use the pointer within this
// call only, since Get is what tells the log that the target may change.
func (r Ref[T]) Get(ctx *Context) (*T, bool) {
	c := ctx.m.byID[r.SaveID]
	if c == nil || !c.reachable() {
		return nil, false
	}
	value, ok := c.value.(*T)
	if ok {
		ctx.m.use(c)
	}
	return value, ok
}

// reachable hides a component whose saved state is still to come.
func (c *component) reachable() bool { return c.active() && (c.Fresh || c.Restored) }

// All yields every running component of type T, in registration order.
func All[T any](ctx *Context) iter.Seq2[Ref[T], *T] {
	return func(yield func(Ref[T], *T) bool) {
		for _, c := range kindOf[T](ctx.m).members.inOrder() {
			if !c.reachable() {
				continue
			}
			if ctx.m.use(c); !yield(Ref[T]{c.ID}, c.value.(*T)) {
				return
			}
		}
	}
}

// First returns the first running component of type T, if there is one.
func First[T any](ctx *Context) (*T, bool) {
	for _, value := range All[T](ctx) {
		return value, true
	}
	return nil, false
}

// Count returns how many components of type T are running.
func Count[T any](ctx *Context) int { return kindOf[T](ctx.m).members.count() }

func kindOf[T any](m *Machine) *kind {
	k := m.byType[reflect.TypeFor[T]()]
	if k == nil {
		abort("%v is not among the game's Types", reflect.TypeFor[T]())
	}
	return k
}
