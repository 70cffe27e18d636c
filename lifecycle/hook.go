package lifecycle

import (
	"reflect"
	"time"

	"github.com/reprise/reprise/internal/byname"
	"github.com/reprise/reprise/internal/erased"
)

// Hook is one of the optional methods that the machine calls on a component.
// An error or a panic in a hook marks the component failed; the rest go on.
//
// Two more methods take no context. Rebuild() refills transient fields from the
// saved ones, at registration and after any restore. VetoAutosave() bool stops
// autosaves for as long as it returns true.
type Hook uint8

// The hooks, in the order in which a component meets them. Each is a method
// func(ctx *Context) error, unless its comment shows more parameters.
const (
	// HookRegister runs inside Register or Spawn, before anything else.
	HookRegister Hook = iota
	// HookInit runs before a scene or global component is restored. Tasks that
	// it starts are asynchronous inits, which Start waits for.
	HookInit
	// HookRestored runs after saved state was put into the component.
	HookRestored
	// HookGlobalLoadCompleted runs on a global once every global is restored.
	HookGlobalLoadCompleted
	// HookSceneRestoreCompleted runs on a scene component once its scene is restored.
	HookSceneRestoreCompleted
	// HookStart runs last of the start-up hooks, in a new game and after a load alike.
	HookStart
	// HookSceneReady is SceneReady(ctx, scene string). It runs on new and
	// surviving components after a scene has started.
	HookSceneReady
	// HookTick is Tick(ctx, dt time.Duration). It runs at the game's TickRate.
	HookTick
	// HookPaused runs when the first pause request is made.
	HookPaused
	// HookResumed runs when the last pause request is released.
	HookResumed
	// HookGlobalSaveStarted runs on every component when a save begins.
	HookGlobalSaveStarted
	// HookBeforeSave runs before the component is encoded, for a save or because its scene is left.
	HookBeforeSave
	// HookSceneUnloading is SceneUnloading(ctx, scene string). It runs on the
	// scene's components, in reverse order, after their state was kept.
	HookSceneUnloading
	// HookDestroy runs last. The machine itself releases subscriptions, timers,
	// tasks and pause requests.
	HookDestroy
)

// String returns the name of the hook's method.
func (h Hook) String() string { return byname.Sole(hooks[h].iface).Name }

// hookMethod knows how to find and call one hook.
type hookMethod struct {
	iface reflect.Type
	call  func(value any, ctx *Context, scene string, dt time.Duration) error
}

func method[I any](call func(I, *Context) error) hookMethod {
	return hookMethod{reflect.TypeFor[I](), func(value any, ctx *Context, _ string, _ time.Duration) error { return call(value.(I), ctx) }}
}

func sceneMethod[I any](call func(I, *Context, string) error) hookMethod {
	return hookMethod{reflect.TypeFor[I](), func(value any, ctx *Context, scene string, _ time.Duration) error { return call(value.(I), ctx, scene) }}
}

func callTick(value any, ctx *Context, _ string, dt time.Duration) error {
	return value.(hasTick).Tick(ctx, dt)
}

type (
	hasRegister              interface{ Register(*Context) error }
	hasInit                  interface{ Init(*Context) error }
	hasRestored              interface{ Restored(*Context) error }
	hasGlobalLoadCompleted   interface{ GlobalLoadCompleted(*Context) error }
	hasSceneRestoreCompleted interface{ SceneRestoreCompleted(*Context) error }
	hasStart                 interface{ Start(*Context) error }
	hasPaused                interface{ Paused(*Context) error }
	hasResumed               interface{ Resumed(*Context) error }
	hasGlobalSaveStarted     interface{ GlobalSaveStarted(*Context) error }
	hasBeforeSave            interface{ BeforeSave(*Context) error }
	hasDestroy               interface{ Destroy(*Context) error }

	hasTick interface {
		Tick(*Context, time.Duration) error
	}
	hasSceneReady interface {
		SceneReady(*Context, string) error
	}
	hasSceneUnloading interface {
		SceneUnloading(*Context, string) error
	}
)

var hooks = [erased.Hooks]hookMethod{
	HookRegister:              method(hasRegister.Register),
	HookInit:                  method(hasInit.Init),
	HookRestored:              method(hasRestored.Restored),
	HookGlobalLoadCompleted:   method(hasGlobalLoadCompleted.GlobalLoadCompleted),
	HookSceneRestoreCompleted: method(hasSceneRestoreCompleted.SceneRestoreCompleted),
	HookStart:                 method(hasStart.Start),
	HookSceneReady:            sceneMethod(hasSceneReady.SceneReady),
	HookTick:                  {reflect.TypeFor[hasTick](), callTick},
	HookPaused:                method(hasPaused.Paused),
	HookResumed:               method(hasResumed.Resumed),
	HookGlobalSaveStarted:     method(hasGlobalSaveStarted.GlobalSaveStarted),
	HookBeforeSave:            method(hasBeforeSave.BeforeSave),
	HookSceneUnloading:        sceneMethod(hasSceneUnloading.SceneUnloading),
	HookDestroy:               method(hasDestroy.Destroy),
}
