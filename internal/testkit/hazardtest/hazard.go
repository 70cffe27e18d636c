// Package hazardtest is a game for testing how a node lives through the death
// of its process. Its handlers, timers, ticks, tasks and loaders each meet
// whatever [Fate] a test chooses.
package hazardtest

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// Fate is what a piece of the game's code does, once it has printed "in" and the fate.
// None is met while there is a file at the path in HAZARD_CALM.
type Fate string

// The fates. A scene meets the one that it is named after.
const (
	Exit     Fate = "exit"     // calls os.Exit
	Overflow Fate = "overflow" // overflows its stack
	Stray    Fate = "stray"    // starts a goroutine that panics
	Loop     Fate = "loop"     // never returns
	// Slow is healthy. It waits for as long as there is a file at the path in HAZARD_HOLD.
	Slow Fate = "slow"
)

// The game's topics. Move takes a millisecond, and the other commands say where a fate is met.
var (
	Move    = bus.NewCommand[bus.None]("crew", "move")
	Now     = bus.NewCommand[Fate]("crew", "now")
	InTimer = bus.NewCommand[Fate]("crew", "timer")
	InTick  = bus.NewCommand[Fate]("crew", "tick")
	InTask  = bus.NewCommand[Fate]("crew", "task")
	Get     = bus.NewQuery[bus.None, Crew]("crew", "get")
	InQuery = bus.NewQuery[Fate, bool]("crew", "query")

	bell     = bus.NewEvent[Fate]("crew", "bell")
	survived = bus.NewEvent[bus.None]("crew", "survived")
)

// Crew is the global component.
type Crew struct {
	Moves    int
	Survived int             // timers and ticks
	Results  map[Fate]string // of tasks: "ok", or the error
	Failures []string
}

// scout meets its fate in a timer, and sentry in every tick.
type (
	scout  struct{ Fate Fate }
	sentry struct{ Fate Fate }
)

// pilot meets the fate in HAZARD_INIT in an asynchronous init, and that in HAZARD_SAVE in a save hook.
type pilot struct{}

func (f Fate) meet() {
	waitWhileThereIs("HAZARD_CALM")
	fmt.Println("in", f)
	switch f {
	case Exit:
		os.Exit(7)
	case Overflow:
		debug.SetMaxStack(1 << 20)
		fmt.Println(descend(0))
	case Stray:
		go panic("astray")
		time.Sleep(time.Hour)
	case Loop:
		time.Sleep(time.Hour)
	case Slow:
		waitWhileThereIs("HAZARD_HOLD")
	}
}

func waitWhileThereIs(variable string) {
	for _, err := os.Stat(os.Getenv(variable)); err == nil; _, err = os.Stat(os.Getenv(variable)) {
		time.Sleep(time.Millisecond)
	}
}

func descend(depth int) int {
	if depth < 0 {
		return 0
	}
	return descend(depth+1) + 1
}

// Game returns the game. deadline is that of its tasks and barriers.
func Game(deadline time.Duration) *lifecycle.Game {
	errands := map[Fate]*lifecycle.Task[Fate, bool]{}
	crew := []lifecycle.Option{
		lifecycle.Handle(Move, func(c *Crew, _ *lifecycle.Context, _ bus.None) error {
			time.Sleep(time.Millisecond)
			c.Moves++
			return nil
		}),
		lifecycle.Handle(Now, func(_ *Crew, _ *lifecycle.Context, f Fate) error { f.meet(); return nil }),
		lifecycle.Handle(InTimer, func(_ *Crew, ctx *lifecycle.Context, f Fate) error { lifecycle.Spawn(ctx, &scout{f}); return nil }),
		lifecycle.Handle(InTick, func(_ *Crew, ctx *lifecycle.Context, f Fate) error { lifecycle.Spawn(ctx, &sentry{f}); return nil }),
		lifecycle.Handle(InTask, func(_ *Crew, ctx *lifecycle.Context, f Fate) error { errands[f].Start(ctx, f); return nil }),
		lifecycle.Answer(Get, func(c *Crew, _ *lifecycle.Context, _ bus.None) (Crew, error) { return *c, nil }),
		lifecycle.Answer(InQuery, func(_ *Crew, _ *lifecycle.Context, f Fate) (bool, error) { f.meet(); return true, nil }),
		lifecycle.On(survived, func(c *Crew, _ *lifecycle.Context, _ bus.None) error { c.Survived++; return nil }),
		lifecycle.On(lifecycle.Failed, func(c *Crew, _ *lifecycle.Context, f lifecycle.Failure) error {
			c.Failures = append(c.Failures, f.Component+": "+f.Cause)
			return nil
		}),
		lifecycle.On(lifecycle.SceneFailed, func(c *Crew, _ *lifecycle.Context, f lifecycle.SceneFailure) error {
			c.Failures = append(c.Failures, f.Scene+": "+f.Cause)
			return nil
		}),
	}
	for _, fate := range []Fate{Exit, Overflow, Stray, Loop, Slow} {
		errands[fate] = lifecycle.NewTask(string(fate), meetInTask).WithDeadline(deadline)
		crew = append(crew, lifecycle.OnDone(errands[fate], func(c *Crew, _ *lifecycle.Context, _ bool, err error) error {
			if c.Results[fate] = "ok"; err != nil {
				c.Results[fate] = err.Error()
			}
			return nil
		}))
	}
	return &lifecycle.Game{
		Name: "hazard", FirstScene: "camp", BarrierDeadline: deadline,
		Types: []lifecycle.Type{
			lifecycle.Define[Crew]("crew", crew...),
			lifecycle.Define[scout]("scout", lifecycle.On(bell, func(_ *scout, ctx *lifecycle.Context, f Fate) error { return survive(ctx, f) })),
			lifecycle.Define[sentry]("sentry"),
			lifecycle.Define[pilot]("pilot", lifecycle.OnDone(preflight, func(_ *pilot, _ *lifecycle.Context, _ bool, err error) error { return err })),
		},
		Setup: func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, state.IDFor("crew"), &Crew{Results: map[Fate]string{}})
			lifecycle.Register(ctx, state.IDFor("pilot"), &pilot{})
			return nil
		},
		Scenes: lifecycle.LoadedScenes(
			func(ctx context.Context, scene string) (bool, error) { return meetInTask(ctx, Fate(scene)) },
			func(*lifecycle.Context, string, bool) error { return nil }),
	}
}

func meetInTask(_ context.Context, f Fate) (bool, error) {
	f.meet()
	return true, nil
}

var preflight = lifecycle.NewTask("preflight", func(ctx context.Context, _ bool) (bool, error) {
	return meetInTask(ctx, Fate(os.Getenv("HAZARD_INIT")))
})

func (*pilot) Init(ctx *lifecycle.Context) error {
	preflight.Start(ctx, true)
	return nil
}

func (*pilot) BeforeSave(*lifecycle.Context) error {
	if f := Fate(os.Getenv("HAZARD_SAVE")); f != "" {
		f.meet()
	}
	return nil
}

func (s *scout) Start(ctx *lifecycle.Context) error {
	if ctx.Fresh() {
		lifecycle.Schedule(ctx, bell, s.Fate, lifecycle.Timer{After: 100 * time.Millisecond})
	}
	return nil
}

func (s *sentry) Tick(ctx *lifecycle.Context, _ time.Duration) error { return survive(ctx, s.Fate) }

func survive(ctx *lifecycle.Context, f Fate) error {
	f.meet()
	survived.Raise(ctx, bus.None{})
	return nil
}
