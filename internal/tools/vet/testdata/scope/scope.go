// Package scope has hazards inside steps and outside them.
package scope

import (
	"context"
	"time"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/internal/tools/vet/testdata/library"
	"github.com/reprise/reprise/lifecycle"
)

type lamp struct{ Lit int64 }

func (l *lamp) Rebuild() { l.Lit = time.Now().Unix() } // want `lamp.Rebuild reads the wall clock`

type notAComponent struct{}

func (notAComponent) Rebuild() { time.Sleep(1) } // want Rebuild:"wall clock"

func upgrade(old int64) (lamp, error) { return lamp{old + twice()}, nil }

func twice() int64 { return time.Now().Unix() } // want `twice, reached from upgrade, reads the wall clock`

var game = lifecycle.Game{
	Types: []lifecycle.Type{
		lifecycle.Define[lamp]("lamp",
			lifecycle.Migrate(func(int32) (int64, error) { return time.Now().Unix(), nil }), // want `a function literal reads the wall clock`
			lifecycle.Migrate(upgrade)),
		lifecycle.Define[library.Cache]("cache"), // want `uses library.Cache.Rebuild, which starts a goroutine`
	},
	Scenes: lifecycle.LoadedScenes(
		func(context.Context, string) (int64, error) { return time.Now().Unix(), nil },
		func(*lifecycle.Context, string, int64) error { time.Sleep(1); return nil }, // want `wall clock`
	),
}

var (
	counter library.Counter
	stamp   = lifecycle.NewTask("stamp", func(context.Context, int) (int64, error) { return library.Stamp(), nil })
	slow    = lifecycle.NewTask("slow", sleep)
	actions = map[string]func(){"wait": wait}
	names   = register("lamp")
	known   []string
)

func sleep(context.Context, int) (int, error) { time.Sleep(1); return 0, nil }

func wait() { time.Sleep(1) } // want `wait, reached from acrossPackages, reads the wall clock`

func register(name string) []string { known = append(known, name); return known }

func acrossPackages(ctx *lifecycle.Context) {
	_ = library.Stamp()     // want `acrossPackages uses library.Stamp, which reads the wall clock with time.Now \(library.go:15\)`
	_ = library.Pick(names) // want `library.Pick, which draws global randomness`
	counter.Add()           // want `writes to the global counter`
	_ = library.Double(int(twice()))
	_ = library.Accepted()
	stamp.Start(ctx, 1)
	slow.Start(ctx, 1)
	actions["wait"]()
}

type brain interface{ think() }

type slowBrain struct{}

func (slowBrain) think() { time.Sleep(1) } // want `slowBrain.think, reached from throughInterface,`

func throughInterface(_ *lifecycle.Context, b brain) { b.think() }

func draw(m *reprise.Node) error {
	return m.View(func(*lifecycle.Context) { counter.N = time.Now().Second() })
}

func ignored(*lifecycle.Context) {
	_ = time.Now() //reprise:ignore it is only printed
	_ = time.Now() // want `wall clock`
	//reprise:ignore it is only printed
	_ = library.Stamp()
	_ = time.Now() // want `wall clock`
	_ = time.Now() /* reprise:ignore */ // want `wall clock` `needs a reason`
}

//reprise:ignore a profiler, which the game never reads
func ignoredWhole(*lifecycle.Context) {
	counter.Add()
	_ = time.Now()
}
