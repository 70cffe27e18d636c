// Package application is what a game knows of the program around it: focus,
// quitting, volume, and the order in which the platform starts.
//
//	app.application.changed  event  {"subject":"focus","has_focus":false}
//	app.application.quit     event  {"subject":"application"}
//	app.application.get      query  {"subject":"focus"} answers {"duration":12.5,"has_focus":true}
//
// Every game has these without asking. One that has platform work to do puts
// [Module], with its [Hooks], among its modules. An [Adapter] bridges an engine
// or the operating system. The domain takes no commands, and a game may add
// verbs of its own to it.
package application

import (
	"context"
	"math"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// Domain is the domain of this package's messages, and the name of its module.
const Domain = "application"

// Hooks is a game's part in starting the application. Each is optional.
//
// Those that take a [context.Context] are effects: they run as tasks, off the
// game's loop, and not at all in a replay. From RegisterPlatform to Join they
// run one at a time, in the order given here, after SystemsReady and before
// any Start. If one fails or misses its deadline, boot stops.
//
// A process that recovers a crashed game runs the effects too, in the same order.
// The game is running by then, so it does not wait for them.
type Hooks struct {
	// Volume hands the levels to the sound system: at boot, as an asynchronous
	// init with the levels from the profile, and then after each change. Calls
	// never overlap. If one fails, [VolumeFailed] is raised and the game goes on.
	Volume func(context.Context, Levels) error

	// RegisterPlatform registers the platform's modules, such as a store's SDK.
	RegisterPlatform func(context.Context) error
	// RunPlatform runs them.
	RunPlatform func(context.Context) error
	// Present shows the start-up presentation, and returns when it is over.
	Present func(context.Context) error
	// CreateHandler makes whatever handles the engine's lifecycle for the game.
	CreateHandler func(context.Context) error
	// CreateAdapter makes the bridge to the engine.
	CreateAdapter func(context.Context) error
	// Join joins the two. [Joined] follows, and the node attaches its adapters.
	Join func(context.Context) error

	// Deadline is how long each effect may take. The default is one minute.
	Deadline time.Duration

	// Focus runs inside the step, after every listener has heard [Changed]. It
	// is game code: it is replayed, and must have no effect outside the game.
	Focus func(ctx *lifecycle.Context, hasFocus bool) error
}

// The module's components hear a message before or after all of the game's.
const (
	first = math.MinInt32
	last  = math.MaxInt32
)

// Module returns the application domain with the game's hooks, for Game.Modules.
func Module(hooks Hooks) lifecycle.Module {
	return lifecycle.Module{
		Name:  Domain,
		Types: []lifecycle.Type{defineFocus(), defineVolume(), defineCoordinator(hooks)},
		Setup: func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, state.IDFor("reprise/application/focus"), &focus{HasFocus: true})
			lifecycle.Register(ctx, volumeRef.SaveID, &volume{})
			lifecycle.Register(ctx, state.IDFor("reprise/application/coordinator"), &coordinator{})
			return nil
		},
	}
}

// Adapter bridges an engine or the operating system to a game.
type Adapter interface {
	// Attach forwards focus and quit to game, with [PublishFocus] and
	// [PublishQuit], until ctx ends. A node calls it on a goroutine of its own
	// once [Joined] has been raised. A replay attaches nothing.
	Attach(ctx context.Context, game bus.Caller) error
}

// Clock is an [Adapter] that also supplies the game's real-time clock.
type Clock interface {
	// Now returns the real time since the adapter's start, time asleep included.
	Now() time.Duration
}

// effect makes a task of one of the game's hooks.
func effect[In, Out any](name string, deadline time.Duration, run func(context.Context, In) (Out, error)) *lifecycle.Task[In, Out] {
	task := lifecycle.NewTask(name, run)
	if deadline > 0 {
		return task.WithDeadline(deadline)
	}
	return task
}
