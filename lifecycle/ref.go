package lifecycle

import (
	"iter"
	"reflect"

	"github.com/reprise/reprise/internal/erased"
	"github.com/reprise/reprise/state"
)

// Ref is how one component refers to another: a SaveID that knows its type.
// Unlike a pointer it can be saved, and it outlives its target's scene.
type Ref[T any] struct{ state.SaveID }

// RefTo returns a reference to the component with the given SaveID.
func RefTo[T any](id state.SaveID) Ref[T] { return Ref[T]{id} }

// Get returns the target, or false if it is not running: not restored yet, in
// a scene that is not loaded, failed or destroyed. Use the pointer within this
// call only, since Get is what tells the machine that the target may change.
// In a command's handler, that costs a copy of the target: see [Ref.Peek].
func (r Ref[T]) Get(ctx *Context) (*T, bool) { return r.get(ctx, false) }

// Peek is [Ref.Get] for code that only reads the target. It costs the same
// whatever the target's size, since nothing is copied for a command or captured
// for the log. Never write through the pointer: a refused command would not undo
// that. Strict mode, and so gametest, reports such a write as a failure.
func (r Ref[T]) Peek(ctx *Context) (*T, bool) { return r.get(ctx, true) }

func (r Ref[T]) get(ctx *Context, peek bool) (*T, bool) {
	found := erased.Inside(&ctx.box).Reached.Find(&r.SaveID, peek)
	if found == nil {
		found = ctx.runtime().Get(reflect.TypeFor[T](), r.SaveID, peek)
	}
	value, ok := found.(*T)
	return value, ok
}

// All yields every running component of type T, in registration order, as [Ref.Get] gives it.
func All[T any](ctx *Context) iter.Seq2[Ref[T], *T] { return all[T](ctx, false) }

// PeekAll is [All] for code that only reads the components, as with [Ref.Peek].
func PeekAll[T any](ctx *Context) iter.Seq2[Ref[T], *T] { return all[T](ctx, true) }

func all[T any](ctx *Context, peek bool) iter.Seq2[Ref[T], *T] {
	return func(yield func(Ref[T], *T) bool) {
		ctx.runtime().All(reflect.TypeFor[T](), peek, func(id state.SaveID, value any) bool { return yield(Ref[T]{id}, value.(*T)) })
	}
}

// First returns the first running component of type T, if there is one.
func First[T any](ctx *Context) (*T, bool) {
	value, ok := ctx.runtime().First(reflect.TypeFor[T]()).(*T)
	return value, ok
}

// Count returns how many components of type T are running.
func Count[T any](ctx *Context) int { return ctx.runtime().Count(reflect.TypeFor[T]()) }
