package released

import (
	"context"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

var (
	remindClerk = bus.NewCommand[reminder]("clerk", "remind")
	sendClerk   = bus.NewCommand[string]("clerk", "send") // starts an errand
	lookClerk   = bus.NewQuery[bus.None, clerkView]("clerk", "look")
	greetClerk  = bus.NewQuery[bus.None, string]("clerk", "greet") // only with OtherTopics
	weigh       = bus.NewQuery[bus.None, int]("scale", "weigh")    // in grams
	counted     = bus.NewEvent[count]("clerk", "counted")
	rangClerk   = bus.NewEvent[string]("clerk", "rang")
)

type count struct {
	Number int    `json:"number"`
	Ink    string `json:"ink,omitzero"` // from the first update on
}

// clerk is the guest's main global. It numbers each fruit, and tells the host.
type clerk struct {
	Weights []int
	Stamps  []int // drawn from the guest's own generator
	Rung    map[string]int
	Errands []string
	Away    int
}

type (
	// basket is the guest's component in every scene.
	basket struct {
		Scene string
		Picks int
	}

	// scale becomes fineScale in the first update.
	scale     struct{ Grams int }
	fineScale struct{ Milligrams int }
)

// clerkView is all that is running in the guest.
type clerkView struct {
	Clerk   clerk
	Baskets map[string]int
	Grams   int
}

func clerkGame(b build, reach outside) *lifecycle.Game {
	errand := newErrand(reach)
	options := []lifecycle.Option{
		lifecycle.On(picked, func(c *clerk, ctx *lifecycle.Context, f fruit) error { return c.count(ctx, f, b) }),
		lifecycle.Raises(counted), lifecycle.Answer(lookClerk, (*clerk).look),
		lifecycle.Handle(remindClerk, (*clerk).remind), lifecycle.On(rangClerk, (*clerk).rang),
		lifecycle.OnDone(errand, (*clerk).back),
		lifecycle.Handle(sendClerk, func(c *clerk, ctx *lifecycle.Context, name string) error {
			c.Away++
			errand.Start(ctx, name)
			return nil
		}),
	}
	if b.OtherTopics {
		options = append(options, lifecycle.Answer(greetClerk, func(*clerk, *lifecycle.Context, bus.None) (string, error) { return "hello", nil }))
	}
	types := []lifecycle.Type{
		lifecycle.Define[clerk]("clerk", options...),
		lifecycle.Define[basket]("basket", lifecycle.On(picked, func(b *basket, _ *lifecycle.Context, _ fruit) error { b.Picks++; return nil })),
		scaleType(b),
	}
	return &lifecycle.Game{
		Name:  "clerk",
		Types: append(types, addedTypes(b)...),
		Setup: func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, state.IDFor("clerk"), &clerk{Rung: map[string]int{}})
			if b.Updates == 0 {
				lifecycle.Register(ctx, state.IDFor("scale"), &scale{})
			} else {
				lifecycle.Register(ctx, state.IDFor("scale"), &fineScale{})
			}
			return nil
		},
		Scenes: lifecycle.LoadedScenes(
			func(context.Context, string) (bus.None, error) { return bus.None{}, nil },
			func(ctx *lifecycle.Context, scene string, _ bus.None) error {
				lifecycle.Register(ctx, state.IDFor("basket/"+scene), &basket{Scene: scene})
				return nil
			}),
	}
}

func scaleType(b build) lifecycle.Type {
	if b.Updates == 0 {
		return lifecycle.Define[scale]("scale",
			lifecycle.On(picked, func(s *scale, _ *lifecycle.Context, f fruit) error { s.Grams += f.Weight; return nil }),
			lifecycle.Answer(weigh, func(s *scale, _ *lifecycle.Context, _ bus.None) (int, error) { return s.Grams, nil }))
	}
	return lifecycle.Define[fineScale]("scale",
		lifecycle.Migrate(func(old scale) (fineScale, error) { return fineScale{Milligrams: 1000 * old.Grams}, nil }),
		lifecycle.On(picked, func(s *fineScale, _ *lifecycle.Context, f fruit) error { s.Milligrams += 1000 * f.Weight; return nil }),
		lifecycle.Answer(weigh, func(s *fineScale, _ *lifecycle.Context, _ bus.None) (int, error) { return s.Milligrams / 1000, nil }))
}

func (c *clerk) count(ctx *lifecycle.Context, f fruit, b build) error {
	c.Weights, c.Stamps = append(c.Weights, f.Weight), append(c.Stamps, ctx.Rand().IntN(1000))
	told := count{Number: len(c.Weights)}
	if b.Updates > 0 {
		told.Ink = "blue"
	}
	counted.Raise(ctx, told)
	return nil
}

func (*clerk) remind(ctx *lifecycle.Context, r reminder) error {
	lifecycle.Schedule(ctx, rangClerk, r.Name, r.timer())
	return nil
}

func (c *clerk) rang(_ *lifecycle.Context, name string) error {
	c.Rung[name]++
	return nil
}

func (c *clerk) back(_ *lifecycle.Context, result string, err error) error {
	c.Errands, c.Away = append(c.Errands, result), c.Away-1
	return err
}

func (c *clerk) look(ctx *lifecycle.Context, _ bus.None) (view clerkView, err error) {
	view = clerkView{Clerk: *c, Baskets: map[string]int{}}
	for _, b := range lifecycle.All[basket](ctx) {
		view.Baskets[b.Scene] = b.Picks
	}
	view.Grams, err = weigh.Ask(ctx, bus.None{})
	return view, err
}
