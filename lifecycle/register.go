package lifecycle

import (
	"reflect"

	"github.com/reprise/reprise/state"
)

// Register adds an authored component: one that Setup or a scene's builder adds
// every time, under the same SaveID. value is its state in a new game; saved
// state replaces it, and one that was destroyed stays so.
//
// A SaveID that is in use ends the calling code with an error naming both owners.
func Register[T any](ctx *Context, id state.SaveID, value *T) Ref[T] {
	ctx.runtime().Register(reflect.TypeFor[T](), id, value)
	return Ref[T]{id}
}

// Spawn adds a component under a new SaveID, in the scene of the running one.
// A load brings it back without the game's help.
func Spawn[T any](ctx *Context, value *T) Ref[T] { return SpawnAs(ctx, ctx.NewID(), value) }

// SpawnAs is [Spawn] with a SaveID of the game's choice, such as one derived
// from a player's user name.
func SpawnAs[T any](ctx *Context, id state.SaveID, value *T) Ref[T] {
	ctx.runtime().Spawn(reflect.TypeFor[T](), id, value)
	return Ref[T]{id}
}

// Destroy ends a component for good, at once. Its Destroy hook runs, and it gets
// nothing more, even from a broadcast under way. An unknown SaveID is ignored.
// A scene that is being left has kept its state by then, so a component that is
// destroyed in its teardown is there again on return.
func (ctx *Context) Destroy(id state.SaveID) { ctx.runtime().Destroy(id) }

// Move puts a running component into another loaded scene, or makes it global
// if scene is empty. It keeps its SaveID, state, timers and tasks. To take one out
// of a scene that is being left, move it in SceneUnloading at the latest.
func (ctx *Context) Move(id state.SaveID, scene string) error { return ctx.runtime().Move(id, scene) }
