// Diary is a game for the tests of the page. In a browser, scripts play it. Elsewhere it has the tools.
package main

import (
	"math"
	"os"
	"time"

	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

var (
	write = bus.NewCommand[string]("diary", "write")
	// fill makes the state longer by so many bytes that do not compress.
	fill = bus.NewCommand[int]("diary", "fill")
	// grow keeps results of math.Exp, whose last bit depends on the processor.
	grow = bus.NewCommand[bus.None]("diary", "grow")
	// doom starts a timer that ends the program: by "exit" or "overflow".
	doom    = bus.NewCommand[string]("diary", "doom")
	get     = bus.NewQuery[bus.None, facts]("diary", "get")
	setName = bus.NewCommand[string]("diary", "name")
	getName = bus.NewQuery[bus.None, string]("diary", "whose")

	bell = bus.NewEvent[string]("diary", "bell")
)

type facts struct {
	Entries    int     `json:"entries"`
	Ticks      int     `json:"ticks"`
	Swing      float64 `json:"swing"`
	Wide       int     `json:"wide,string"` // more than 32 bits
	Focus      []bool  `json:"focus"`
	Recoveries int     `json:"recoveries"`
	Failures   int     `json:"failures"`
}

type diary struct {
	Facts   facts
	Filling []byte
	Growth  []float64
}

func (d *diary) Tick(ctx *lifecycle.Context, dt time.Duration) error {
	f := &d.Facts
	f.Ticks++
	f.Swing = math.Sqrt(math.Abs(math.Sin(f.Swing) + float64(ctx.Rand().Float64()*dt.Seconds())))
	f.Wide = f.Wide*31 + ctx.Rand().Int()
	return nil
}

type (
	owner struct{ Name string }
	bomb  struct{}
)

func descend(depth int) int {
	if depth < 0 {
		return 0
	}
	return descend(depth+1) + 1
}

var game = &lifecycle.Game{
	Name: "diary", TickRate: 20,
	Types: []lifecycle.Type{
		lifecycle.Define[diary]("diary",
			lifecycle.Handle(write, func(d *diary, _ *lifecycle.Context, _ string) error { d.Facts.Entries++; return nil }),
			lifecycle.Handle(fill, func(d *diary, ctx *lifecycle.Context, n int) error {
				for random := ctx.Rand(); n > 0; n-- {
					d.Filling = append(d.Filling, byte(random.Uint32()))
				}
				return nil
			}),
			lifecycle.Handle(grow, func(d *diary, ctx *lifecycle.Context, _ bus.None) error {
				for range 1000 {
					d.Growth = append(d.Growth, math.Exp(ctx.Rand().Float64()))
				}
				return nil
			}),
			lifecycle.Answer(get, func(d *diary, _ *lifecycle.Context, _ bus.None) (facts, error) { return d.Facts, nil }),
			lifecycle.On(application.Changed, func(d *diary, _ *lifecycle.Context, c application.Change) error {
				d.Facts.Focus = append(d.Facts.Focus, c.HasFocus)
				return nil
			}),
			lifecycle.On(lifecycle.Recovered, func(d *diary, _ *lifecycle.Context, _ lifecycle.Recovery) error { d.Facts.Recoveries++; return nil }),
			lifecycle.On(lifecycle.Failed, func(d *diary, _ *lifecycle.Context, _ lifecycle.Failure) error { d.Facts.Failures++; return nil }),
		),
		lifecycle.Define[owner]("owner", lifecycle.Profile(),
			lifecycle.Handle(setName, func(o *owner, _ *lifecycle.Context, name string) error { o.Name = name; return nil }),
			lifecycle.Answer(getName, func(o *owner, _ *lifecycle.Context, _ bus.None) (string, error) { return o.Name, nil }),
		),
		lifecycle.Define[bomb]("bomb",
			lifecycle.Handle(doom, func(_ *bomb, ctx *lifecycle.Context, how string) error {
				lifecycle.Schedule(ctx, bell, how, lifecycle.Timer{After: 100 * time.Millisecond})
				return nil
			}),
			lifecycle.On(bell, func(_ *bomb, _ *lifecycle.Context, how string) error {
				if how == "overflow" {
					descend(0)
				}
				os.Exit(7)
				return nil
			}),
		),
	},
	Setup: func(ctx *lifecycle.Context) error {
		lifecycle.Register(ctx, state.IDFor("diary"), &diary{})
		lifecycle.Register(ctx, state.IDFor("owner"), &owner{})
		lifecycle.Register(ctx, state.IDFor("bomb"), &bomb{})
		return nil
	},
}
