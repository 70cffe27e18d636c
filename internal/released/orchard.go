// Package released holds files that a release wrote, the game that wrote them,
// and the tests that every later release still opens, verifies and continues them.
//
// The samples are never regenerated, so the game's rules, names and fields must
// stay as they are. README.md says what each sample holds.
package released

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// The tests move the clock by hours, and no deadline may pass because of that.
const noDeadline = 1000 * time.Hour

// build is one build of the game. The rules of all builds compute the same.
type build struct {
	// Updates is 0, 1 or 2. Each update adds a type to the host and to the guest.
	// The first also migrates a type and adds a member to an event, in both.
	Updates int
	// OtherTopics gives the guest one more query.
	OtherTopics bool
}

// outside is called wherever the game reaches outside itself, with a name such
// as "errand slow". A test uses it to see what runs, and to hold it up.
type outside func(ctx context.Context, what string) error

var (
	pick   = bus.NewCommand[string]("farm", "pick") // from the tree of that name
	order  = bus.NewCommand[bus.None]("farm", "order")
	serve  = bus.NewCommand[bus.None]("farm", "serve") // replies to the order
	rest   = bus.NewCommand[bool]("farm", "rest")
	open   = bus.NewCommand[bus.None]("farm", "open")
	haggle = bus.NewCommand[bus.None]("farm", "haggle") // changes state, and then refuses
	trip   = bus.NewCommand[bus.None]("farm", "trip")   // panics
	dig    = bus.NewCommand[bus.None]("farm", "dig")    // reaches outside from its handler
	remind = bus.NewCommand[reminder]("farm", "remind")
	look   = bus.NewQuery[bus.None, farmView]("farm", "look")
	picked = bus.NewEvent[fruit]("farm", "picked")
	rang   = bus.NewEvent[string]("farm", "rang")
	opened = bus.NewSignal("farm", "opened")

	measure = bus.NewEvent[bus.None]("fence", "measure")

	graft = bus.NewCommand[string]("tree", "graft") // spawns a tree of that name
	fell  = bus.NewCommand[bus.None]("tree", "fell")
	pot   = bus.NewCommand[bus.None]("tree", "pot") // makes it global
	send  = bus.NewCommand[string]("tree", "send")  // starts an errand

	draw  = bus.NewCommand[bus.None]("well", "draw")
	gauge = bus.NewQuery[bus.None, int]("well", "gauge") // in buckets
)

type fruit struct {
	Tree   string `json:"tree"`
	Weight int    `json:"weight"`
	Grade  string `json:"grade,omitzero"` // from the first update on
}

type reminder struct {
	Name  string        `json:"name"`
	After time.Duration `json:"after,omitzero"`
	Every time.Duration `json:"every,omitzero"`
	Real  bool          `json:"real,omitzero"`
}

func (r reminder) timer() lifecycle.Timer {
	return lifecycle.Timer{Name: r.Name, After: r.After, Every: r.Every, Real: r.Real}
}

// farm is the host's main global.
type farm struct {
	Weights []int          // of each fruit, as drawn
	Counted []int          // the numbers that the guest has given them
	Rung    map[string]int // how often each timer has fired
	Ticks   int
	Haggles int
	Holes   int
	Order   lifecycle.Pending
}

// tree is authored in every scene, and spawned by a graft.
type tree struct {
	Name    string
	Picks   int
	Open    bool     // it has had the signal
	Errands []string // the results of its tasks
	Away    int      // its tasks that have not finished
}

type (
	// fence has an asynchronous init.
	fence struct{}
	// trophy is in the profile.
	trophy struct{ Picks int }
	// weather is in no save.
	weather struct{ Picks int }

	// well becomes deepWell in the first update.
	well     struct{ Buckets int }
	deepWell struct{ Litres int }

	// The updates add these.
	scarecrow struct{ Hat bool }
	beehive   struct{ Bees int }
)

// farmView is all that is running in the host.
type farmView struct {
	Scenes   []string
	GameTime time.Duration
	Paused   bool
	Weights  []int
	Counted  []int
	Rung     map[string]int
	Ticks    int
	Haggles  int
	Holes    int
	Trees    map[string]tree
	Fences   int
	Buckets  int
	Trophy   int
	Weather  int
}

func treeID(name string) state.SaveID { return state.IDFor("tree/" + name) }

// orchard returns the host's game. Its one guest is the clerk.
func orchard(b build, reach outside) *lifecycle.Game {
	if reach == nil {
		reach = func(context.Context, string) error { return nil }
	}
	errand := newErrand(reach)
	survey := lifecycle.NewTask("survey", func(ctx context.Context, scene string) (int, error) {
		return len(scene), reach(ctx, "survey "+scene)
	}).WithDeadline(noDeadline)

	types := []lifecycle.Type{
		lifecycle.Define[farm]("farm",
			lifecycle.Handle(pick, func(f *farm, ctx *lifecycle.Context, name string) error { return f.pick(ctx, name, b) }),
			lifecycle.Handle(order, (*farm).order), lifecycle.Handle(serve, (*farm).serve),
			lifecycle.Handle(rest, (*farm).rest), lifecycle.Handle(open, (*farm).open),
			lifecycle.Handle(haggle, (*farm).haggle), lifecycle.Handle(trip, (*farm).trip),
			lifecycle.Handle(dig, func(f *farm, _ *lifecycle.Context, _ bus.None) error {
				f.Holes++
				return reach(context.Background(), "dig")
			}),
			lifecycle.Handle(remind, (*farm).remind), lifecycle.On(rang, (*farm).rang),
			lifecycle.On(counted, (*farm).counted), lifecycle.Answer(look, (*farm).look)),
		lifecycle.Define[tree]("tree",
			lifecycle.Handle(graft, (*tree).graft), lifecycle.Handle(fell, (*tree).fell), lifecycle.Handle(pot, (*tree).pot),
			lifecycle.When(opened, (*tree).opened), lifecycle.OnDone(errand, (*tree).back),
			lifecycle.Handle(send, func(t *tree, ctx *lifecycle.Context, name string) error {
				t.Away++
				errand.Start(ctx, name)
				return nil
			})),
		lifecycle.Define[fence]("fence",
			lifecycle.On(measure, func(_ *fence, ctx *lifecycle.Context, _ bus.None) error {
				survey.Start(ctx, ctx.Scene())
				return nil
			}),
			lifecycle.OnDone(survey, func(_ *fence, _ *lifecycle.Context, _ int, err error) error { return err })),
		lifecycle.Define[trophy]("trophy", lifecycle.Profile(),
			lifecycle.On(picked, func(t *trophy, _ *lifecycle.Context, _ fruit) error { t.Picks++; return nil })),
		lifecycle.Define[weather]("weather", lifecycle.Unsaved(),
			lifecycle.On(picked, func(w *weather, _ *lifecycle.Context, _ fruit) error { w.Picks++; return nil })),
		wellType(b),
	}
	return &lifecycle.Game{
		Name: "orchard", Version: fmt.Sprint("1.", b.Updates),
		Types: append(types, addedTypes(b)...),
		Setup: func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, state.IDFor("farm"), &farm{Rung: map[string]int{}})
			lifecycle.Register(ctx, state.IDFor("trophy"), &trophy{})
			lifecycle.Register(ctx, state.IDFor("weather"), &weather{})
			if b.Updates == 0 {
				lifecycle.Register(ctx, state.IDFor("well"), &well{})
			} else {
				lifecycle.Register(ctx, state.IDFor("well"), &deepWell{})
			}
			return nil
		},
		FirstScene: "meadow",
		Scenes: lifecycle.LoadedScenes(func(ctx context.Context, scene string) ([]string, error) {
			lifecycle.Progress(ctx, 0.5)
			return []string{scene + "-apple", scene + "-pear", scene + "-plum"}, reach(ctx, "load "+scene)
		}, plantScene),
		AutosaveEvery:   50 * time.Hour,
		BarrierDeadline: noDeadline,
		Guests:          []*lifecycle.Game{clerkGame(b, reach)},
	}
}

func plantScene(ctx *lifecycle.Context, scene string, trees []string) error {
	for _, name := range trees {
		lifecycle.Register(ctx, treeID(name), &tree{Name: name})
	}
	lifecycle.Register(ctx, state.IDFor("fence/"+scene), &fence{})
	return nil
}

func newErrand(reach outside) *lifecycle.Task[string, string] {
	return lifecycle.NewTask("errand", func(ctx context.Context, name string) (string, error) {
		return name + " done", reach(ctx, "errand "+name)
	}).WithDeadline(noDeadline)
}

func addedTypes(b build) []lifecycle.Type {
	return []lifecycle.Type{lifecycle.Define[scarecrow]("scarecrow"), lifecycle.Define[beehive]("beehive")}[:b.Updates]
}

func wellType(b build) lifecycle.Type {
	if b.Updates == 0 {
		return lifecycle.Define[well]("well",
			lifecycle.Handle(draw, func(w *well, _ *lifecycle.Context, _ bus.None) error { w.Buckets++; return nil }),
			lifecycle.Answer(gauge, func(w *well, _ *lifecycle.Context, _ bus.None) (int, error) { return w.Buckets, nil }))
	}
	return lifecycle.Define[deepWell]("well",
		lifecycle.Migrate(func(old well) (deepWell, error) { return deepWell{Litres: 10 * old.Buckets}, nil }),
		lifecycle.Handle(draw, func(w *deepWell, _ *lifecycle.Context, _ bus.None) error { w.Litres += 10; return nil }),
		lifecycle.Answer(gauge, func(w *deepWell, _ *lifecycle.Context, _ bus.None) (int, error) { return w.Litres / 10, nil }))
}

func (f *farm) Tick(*lifecycle.Context, time.Duration) error {
	f.Ticks++
	return nil
}

func (f *farm) pick(ctx *lifecycle.Context, name string, b build) error {
	t, ok := lifecycle.RefTo[tree](treeID(name)).Get(ctx)
	if !ok {
		return fmt.Errorf("there is no tree %q here", name)
	}
	t.Picks++
	got := fruit{Tree: name, Weight: ctx.Rand().IntN(1000)}
	if b.Updates > 0 {
		got.Grade = "fine"
	}
	f.Weights = append(f.Weights, got.Weight)
	picked.Raise(ctx, got)
	return nil
}

func (f *farm) order(ctx *lifecycle.Context, _ bus.None) error {
	f.Order = ctx.Defer()
	return nil
}

func (f *farm) serve(ctx *lifecycle.Context, _ bus.None) error {
	ctx.Reply(f.Order, len(f.Weights), nil)
	return nil
}

func (*farm) rest(ctx *lifecycle.Context, resting bool) error {
	if resting {
		ctx.Pause()
	} else {
		ctx.Resume()
	}
	return nil
}

func (*farm) open(ctx *lifecycle.Context, _ bus.None) error {
	opened.Raise(ctx)
	return nil
}

func (f *farm) haggle(*lifecycle.Context, bus.None) error {
	f.Haggles++
	return errors.New("the price stands")
}

func (*farm) trip(*lifecycle.Context, bus.None) error { panic("tripped over a root") }

func (*farm) remind(ctx *lifecycle.Context, r reminder) error {
	lifecycle.Schedule(ctx, rang, r.Name, r.timer())
	return nil
}

func (f *farm) rang(_ *lifecycle.Context, name string) error {
	f.Rung[name]++
	return nil
}

func (f *farm) counted(_ *lifecycle.Context, c count) error {
	f.Counted = append(f.Counted, c.Number)
	return nil
}

func (f *farm) look(ctx *lifecycle.Context, _ bus.None) (view farmView, err error) {
	view = farmView{
		Scenes: ctx.Scenes(), GameTime: ctx.GameTime(), Paused: ctx.Paused(),
		Weights: f.Weights, Counted: f.Counted, Rung: f.Rung, Ticks: f.Ticks, Haggles: f.Haggles, Holes: f.Holes,
		Trees: map[string]tree{}, Fences: lifecycle.Count[fence](ctx),
	}
	for _, t := range lifecycle.All[tree](ctx) {
		view.Trees[t.Name] = *t
	}
	if t, ok := lifecycle.First[trophy](ctx); ok {
		view.Trophy = t.Picks
	}
	if w, ok := lifecycle.First[weather](ctx); ok {
		view.Weather = w.Picks
	}
	view.Buckets, err = gauge.Ask(ctx, bus.None{})
	return view, err
}

func (*tree) graft(ctx *lifecycle.Context, name string) error {
	lifecycle.Spawn(ctx, &tree{Name: name})
	return nil
}

func (*tree) fell(ctx *lifecycle.Context, _ bus.None) error {
	ctx.Destroy(ctx.Self())
	return nil
}

func (*tree) pot(ctx *lifecycle.Context, _ bus.None) error { return ctx.Move(ctx.Self(), "") }

func (t *tree) opened(*lifecycle.Context) error {
	t.Open = true
	return nil
}

func (t *tree) back(_ *lifecycle.Context, result string, err error) error {
	t.Errands, t.Away = append(t.Errands, result), t.Away-1
	return err
}

// Init has the survey started, which the scene then waits for.
func (*fence) Init(ctx *lifecycle.Context) error {
	measure.To(ctx.Self()).Raise(ctx, bus.None{})
	return nil
}
