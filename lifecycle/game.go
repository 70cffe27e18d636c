package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/erased"
	"github.com/reprise/reprise/state"
)

// Game is the whole definition of a game. Running does not change it, so any
// number of nodes and tests can share one.
type Game struct {
	Name string
	// Version names the release. A crashed game that another release recovers
	// goes through a load, so that Setup and the start-up hooks run.
	Version string

	// Types lists every component type.
	Types []Type
	// Cases lists the types that each interface in state or in a payload may hold. See [state.CasesOf].
	Cases []state.Cases
	// Setup registers the global and profile components. It runs at boot, and
	// again at each load and new game.
	Setup func(*Context) error
	// Modules are further types and components, registered before the game's own.
	Modules []Module

	// Changes lists how each update has differed from the releases before it, oldest first.
	Changes []Change

	// Scenes is where scenes come from, and FirstScene is where a new game
	// starts. A game without scenes leaves both empty.
	Scenes     Scenes
	FirstScene string

	// TickRate is how many times a second Tick hooks run. The default is 60.
	TickRate int
	// AutosaveEvery is how much game time passes between a change and its
	// autosave. The default is five minutes; a negative value turns it off.
	AutosaveEvery time.Duration
	// Describe fills in a slot's Custom fields and Thumbnail as it is saved.
	// What the save request gives comes first. Its context is read-only.
	Describe func(*Context, *state.Meta)
	// Picture draws the game for the viewer, as plain text or as an <svg>
	// element. Its context is read-only.
	Picture func(*Context) string

	// Invariants are rules that must hold after every step, by name. Each returns an
	// error if its rule is broken, and its context is read-only. Tests, replay verify
	// and the explorer check them. A running game does not.
	Invariants map[string]func(*Context) error
	// Explore guides the explorer.
	Explore Explore

	// Guests is the code of the guests that may join, by their Name. It lets
	// one binary run and verify every process of the game.
	Guests []*Game
	// Await names the processes that boot waits for before game time starts.
	Await []string
	// BarrierDeadline is how long the host waits for another process, at a
	// barrier or for an answer. The default is ten seconds.
	BarrierDeadline time.Duration
}

// Module is a reusable part of a game.
type Module struct {
	Name    string
	Types   []Type
	Cases   []state.Cases // they may add to an interface that the game or another module has cases for
	Setup   func(*Context) error
	Changes []Change
}

// Scenes is a source of scenes. Make one with [NamedScenes] or [LoadedScenes].
type Scenes struct{ box[erased.Scenes[Context]] } //nolint:unused // erased.Open reaches it

// LoadedScenes makes scenes from data. load runs as a task: it may read files
// and call [Progress], and its result is logged, so replay needs no files.
// build then registers the scene's components with [Register].
func LoadedScenes[D any](
	load func(ctx context.Context, scene string) (D, error),
	build func(ctx *Context, scene string, data D) error,
) Scenes {
	var s Scenes
	spec := erased.Open(&s)
	spec.Data = reflect.TypeFor[D]()
	spec.Load = func(ctx context.Context, types *codec.Catalog, scene string) ([]byte, error) {
		data, err := load(ctx, scene)
		if err != nil {
			return nil, err
		}
		return types.Encode(&data)
	}
	spec.Build.Name = erased.NameOf(build)
	spec.Build.Call = func(ctx *Context, types *codec.Catalog, scene string, encoded []byte) error {
		var data D
		if err := types.Decode(encoded, &data); err != nil {
			return err
		}
		return build(ctx, scene, data)
	}
	return s
}

// NamedScenes makes scenes from code: each function registers the components of one.
func NamedScenes(builders map[string]func(*Context) error) Scenes {
	s := LoadedScenes(
		func(_ context.Context, scene string) (bool, error) {
			if builders[scene] == nil {
				known := strings.Join(slices.Sorted(maps.Keys(builders)), ", ")
				return false, fmt.Errorf("%w; the game has %s", fs.ErrNotExist, known)
			}
			return true, nil
		},
		func(ctx *Context, scene string, _ bool) error {
			if builders[scene] == nil { // an old log has had it loaded
				return errors.New("this build has no such scene")
			}
			return builders[scene](ctx)
		},
	)
	erased.Open(&s).Names = append([]string{}, slices.Sorted(maps.Keys(builders))...)
	return s
}

// Remembered returns the same source, except that a scene's data becomes part
// of the saved game on the first visit. Saves then outlive the files that their
// scenes came from, and later edits to those files do not reach them.
func (s Scenes) Remembered() Scenes {
	erased.Open(&s).Remember = true
	return s
}
