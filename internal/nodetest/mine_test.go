package nodetest

import (
	"bytes"
	"context"
	"errors"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// The mine is the game of the tests of updates. Its host is the pit and its guest
// is the mill. Both run the same code under their own topics, and each notes what
// the other draws.

// never is a deadline that no test's clock reaches.
const never = 1000 * time.Hour

var (
	pit  = newSite("pit", "mill")
	mill = newSite("mill", "pit")

	levels = []string{"top", "middle", "deep"}
)

// site is one process of the mine.
type site struct {
	name string

	dig, hire, fire, collapse bus.Command[bus.None]
	drain                     bus.Command[bus.None] // replies once the timers that are due have fired
	rest                      bus.Command[bool]
	remind                    bus.Command[reminder]
	haul                      bus.Command[string] // starts a task of that name
	sell                      bus.Command[int]
	look                      bus.Query[bool, siteView] // true asks for the checksum of the ore too
	weigh                     bus.Query[bus.None, int]
	rang                      bus.Event[string]
	drained                   bus.Event[lifecycle.Pending]
	drew, otherDrew           bus.Event[draw]
}

func newSite(name, other string) *site {
	plain := func(verb string) bus.Command[bus.None] { return bus.NewCommand[bus.None](name, verb) }
	return &site{
		name: name, dig: plain("dig"), hire: plain("hire"), fire: plain("fire"), collapse: plain("collapse"),
		drain: plain("drain"), drained: bus.NewEvent[lifecycle.Pending](name, "drained"),
		rest: bus.NewCommand[bool](name, "rest"), remind: bus.NewCommand[reminder](name, "remind"),
		haul: bus.NewCommand[string](name, "haul"), sell: bus.NewCommand[int](name, "sell"),
		look: bus.NewQuery[bool, siteView](name, "look"), weigh: bus.NewQuery[bus.None, int](name, "weigh"),
		rang: bus.NewEvent[string](name, "rang"), drew: bus.NewEvent[draw](name, "drew"), otherDrew: bus.NewEvent[draw](other, "drew"),
	}
}

// id returns the SaveID of one of the site's authored components. The miner "boss" is global.
func (s *site) id(name string) state.SaveID { return state.IDFor(s.name + "/" + name) }

// edition is how one build of a site differs from the first.
type edition struct {
	Version  string
	Ore      int // bytes of state in a new game
	TickRate int

	// These compute the same as the first build.
	AddsLamp, DropsCanary, MigratesScale, GradesDraws, SwapsDraws bool

	RenamesDig bool
	SellsAny   bool // it accepts a sale of nothing
	NeedsLamp  bool // it adds the lamp, and a dig fails without that
	KeepsTally bool // the scale writes to a map that its Restored hook makes
}

// surface is all that a site can reach outside the game.
type surface interface {
	haul(ctx context.Context, name string) (string, error)
	ticked()
}

type reminder struct {
	Name         string
	After, Every time.Duration
	Real         bool
}

type draw struct {
	N, Value int
	Grade    string `json:",omitzero"`
}

type swappedDraw struct{ Value, N int }

type (
	// foreman is a site's main global.
	foreman struct {
		Draws, Heard []int // its own, and the other site's
		Sold         []int
		Ticks        int
		LastTick     time.Duration
		Resting      bool
		Lost         []lifecycle.UnappliedInput
	}

	// miner is authored in Setup and in every scene, and spawned by another.
	miner struct {
		Digs []int
		Rung map[string]int
		Away []string // its pending tasks
		Back []string // the results of the others
	}

	ore        struct{ Bytes []byte }
	canary     struct{ Songs int }
	lamp       struct{ Digs int }
	scale      struct{ Grams int }
	fineScale  struct{ Milligrams int }
	tallyScale struct {
		Grams int
		Tally map[int]int
	}
)

// siteView is all that is running in a site, apart from the lamp and the canary.
type siteView struct {
	Scenes   []string
	GameTime time.Duration
	Paused   bool
	Foreman  foreman
	Crew     []state.SaveID // in registration order
	Miners   []miner
	Grams    int
	Ore      uint32
}

func mineGame(host, guest edition, inHost, inGuest surface) *lifecycle.Game {
	game := pit.game(host, inHost)
	game.FirstScene, game.BarrierDeadline, game.Guests = levels[0], never, []*lifecycle.Game{mill.game(guest, inGuest)}
	return game
}

// rules is one build of one site.
type rules struct {
	*site
	edition
	hauling *lifecycle.Task[string, string]
}

// vein is how much of the ore is dug. A dig into a much larger component would be followed by a keyframe.
const vein = 64 << 10

func (s *site) game(e edition, outside surface) *lifecycle.Game {
	r := &rules{s, e, lifecycle.NewTask("haul", outside.haul).WithDeadline(never)}
	dig := s.dig
	if e.RenamesDig {
		dig = bus.NewCommand[bus.None](s.name, "delve")
	}
	game := &lifecycle.Game{
		Name: s.name, Version: e.Version, TickRate: e.TickRate, AutosaveEvery: -1,
		Scenes: lifecycle.LoadedScenes(
			func(_ context.Context, level string) (string, error) { return level, nil },
			func(ctx *lifecycle.Context, _, level string) error {
				lifecycle.Register(ctx, s.id(level+"/left"), newMiner())
				lifecycle.Register(ctx, s.id(level+"/right"), newMiner())
				return nil
			}),
		Modules: []lifecycle.Module{r.scale(), {
			Name: "crew",
			Types: []lifecycle.Type{
				lifecycle.Define[foreman]("foreman",
					lifecycle.Handle(s.rest, (*foreman).rest), lifecycle.Handle(s.sell, r.onSell), lifecycle.Answer(s.look, r.onLook),
					lifecycle.Handle(s.collapse, func(*foreman, *lifecycle.Context, bus.None) error { panic("the roof fell in") }),
					lifecycle.Handle(s.drain, r.onDrain), lifecycle.On(s.drained, (*foreman).drained),
					lifecycle.On(s.otherDrew, (*foreman).hear), lifecycle.On(lifecycle.Unapplied, (*foreman).lose),
					lifecycle.On(lifecycle.Tick, func(*foreman, *lifecycle.Context, bus.None) error { outside.ticked(); return nil })),
				lifecycle.Define[miner]("miner",
					lifecycle.Handle(dig, r.onDig), lifecycle.Handle(s.hire, (*miner).hire), lifecycle.Handle(s.fire, (*miner).fire),
					lifecycle.Handle(s.remind, r.onRemind), lifecycle.On(s.rang, r.onRang),
					lifecycle.Handle(s.haul, r.onHaul), lifecycle.OnDone(r.hauling, (*miner).back)),
				lifecycle.Define[ore]("ore"),
			},
			Setup: func(ctx *lifecycle.Context) error {
				lifecycle.Register(ctx, s.id("foreman"), &foreman{})
				lifecycle.Register(ctx, s.id("boss"), newMiner())
				lifecycle.Register(ctx, s.id("ore"), &ore{slices.Clone(seam()[:min(vein, e.Ore)])})
				lifecycle.Register(ctx, s.id("bedrock"), &ore{slices.Clone(seam()[min(vein, e.Ore):e.Ore])})
				return nil
			},
		}},
	}
	if !e.DropsCanary {
		game.Modules = append(game.Modules, single[canary](s, "canary",
			lifecycle.On(s.drew, func(c *canary, _ *lifecycle.Context, _ draw) error { c.Songs++; return nil })))
	}
	if e.AddsLamp || e.NeedsLamp {
		game.Modules = append(game.Modules, single[lamp](s, "lamp",
			lifecycle.OnDone(kindle, func(*lamp, *lifecycle.Context, int, error) error { return nil })))
	}
	return game
}

// single returns a type with one global component.
func single[T any](s *site, name string, options ...lifecycle.Option) lifecycle.Module {
	return lifecycle.Module{Name: name, Types: []lifecycle.Type{lifecycle.Define[T](name, options...)}, Setup: func(ctx *lifecycle.Context) error {
		lifecycle.Register(ctx, s.id(name), new(T))
		return nil
	}}
}

func (r *rules) scale() lifecycle.Module {
	switch {
	case r.MigratesScale:
		return scaleOf(r.site, func(s *fineScale, grams int) { s.Milligrams += 1000 * grams }, func(s *fineScale) int { return s.Milligrams / 1000 },
			lifecycle.Migrate(func(old scale) (fineScale, error) { return fineScale{1000 * old.Grams}, nil }))
	case r.KeepsTally:
		return scaleOf(r.site, func(s *tallyScale, grams int) { s.Tally[grams]++; s.Grams += grams }, func(s *tallyScale) int { return s.Grams })
	}
	return scaleOf(r.site, func(s *scale, grams int) { s.Grams += grams }, func(s *scale) int { return s.Grams })
}

// scaleOf returns a component that adds up the site's draws.
func scaleOf[T any](s *site, put func(*T, int), read func(*T) int, options ...lifecycle.Option) lifecycle.Module {
	return single[T](s, "scale", append(options,
		lifecycle.On(s.drew, func(scale *T, _ *lifecycle.Context, d draw) error { put(scale, d.Value); return nil }),
		lifecycle.Answer(s.weigh, func(scale *T, _ *lifecycle.Context, _ bus.None) (int, error) { return read(scale), nil }))...)
}

// seam is what ore is cut from. It compresses, which keeps the logs small, except in a soak.
var seam = sync.OnceValue(func() []byte {
	const size = 10 << 20
	vein := make([]byte, rounds(4<<10, size))
	_, _ = rand.NewChaCha8([32]byte{}).Read(vein)
	return bytes.Repeat(vein, size/len(vein))
})

var kindle = lifecycle.NewTask("kindle", func(_ context.Context, n int) (int, error) { return n, nil })

// Init draws and starts a task, and neither may disturb the game that is loaded.
func (*lamp) Init(ctx *lifecycle.Context) error {
	kindle.Start(ctx, ctx.Rand().IntN(10))
	return nil
}

func (r *rules) draw(ctx *lifecycle.Context) int {
	f, _ := lifecycle.First[foreman](ctx)
	d := draw{N: len(f.Draws), Value: ctx.Rand().IntN(1_000_000)}
	f.Draws = append(f.Draws, d.Value)
	if r.GradesDraws {
		d.Grade = "fine"
	}
	if r.SwapsDraws {
		bus.NewEvent[swappedDraw](r.name, "drew").Raise(ctx, swappedDraw{d.Value, d.N})
	} else {
		r.drew.Raise(ctx, d)
	}
	return d.Value
}

func (f *foreman) Tick(_ *lifecycle.Context, dt time.Duration) error {
	f.Ticks, f.LastTick = f.Ticks+1, dt
	return nil
}

// Start asks for the pause again, since a load has ended the request.
func (f *foreman) Start(ctx *lifecycle.Context) error { return f.rest(ctx, f.Resting) }

func (f *foreman) rest(ctx *lifecycle.Context, resting bool) error {
	if f.Resting = resting; resting {
		ctx.Pause()
	} else {
		ctx.Resume()
	}
	return nil
}

func (f *foreman) hear(_ *lifecycle.Context, d draw) error {
	f.Heard = append(f.Heard, d.Value)
	return nil
}

func (f *foreman) lose(_ *lifecycle.Context, lost lifecycle.UnappliedInputs) error {
	f.Lost = append(f.Lost, lost.Inputs...)
	return nil
}

func (r *rules) onDrain(_ *foreman, ctx *lifecycle.Context, _ bus.None) error {
	lifecycle.Schedule(ctx, r.drained, ctx.Defer(), lifecycle.Timer{Real: true})
	return nil
}

func (*foreman) drained(ctx *lifecycle.Context, asker lifecycle.Pending) error {
	ctx.Reply(asker, nil, nil)
	return nil
}

func (r *rules) onSell(f *foreman, _ *lifecycle.Context, amount int) error {
	if amount == 0 && !r.SellsAny {
		return errors.New("there is nothing to sell")
	}
	f.Sold = append(f.Sold, amount)
	return nil
}

func (r *rules) onLook(f *foreman, ctx *lifecycle.Context, assay bool) (v siteView, err error) {
	v = siteView{Scenes: ctx.Scenes(), GameTime: ctx.GameTime(), Paused: ctx.Paused(), Foreman: *f}
	if assay {
		for _, o := range lifecycle.PeekAll[ore](ctx) {
			v.Ore = crc32.Update(v.Ore, crc32.IEEETable, o.Bytes)
		}
	}
	for ref, m := range lifecycle.All[miner](ctx) {
		v.Crew, v.Miners = append(v.Crew, ref.SaveID), append(v.Miners, *m)
	}
	v.Grams, err = r.weigh.Ask(ctx, bus.None{})
	return v, err
}

func newMiner() *miner { return &miner{Rung: map[string]int{}} }

func (r *rules) onDig(m *miner, ctx *lifecycle.Context, _ bus.None) error {
	if r.NeedsLamp {
		l, _ := lifecycle.First[lamp](ctx)
		l.Digs++
	}
	value := r.draw(ctx)
	if o, _ := lifecycle.First[ore](ctx); len(o.Bytes) > 0 {
		o.Bytes[value*11%len(o.Bytes)]++
	}
	m.Digs = append(m.Digs, value)
	return nil
}

func (s *tallyScale) Restored(*lifecycle.Context) error {
	if s.Tally == nil {
		s.Tally = map[int]int{}
	}
	return nil
}

func (*miner) hire(ctx *lifecycle.Context, _ bus.None) error {
	lifecycle.Spawn(ctx, newMiner())
	return nil
}

func (*miner) fire(ctx *lifecycle.Context, _ bus.None) error {
	ctx.Destroy(ctx.Self())
	return nil
}

func (r *rules) onRemind(_ *miner, ctx *lifecycle.Context, when reminder) error {
	lifecycle.Schedule(ctx, r.rang, when.Name, lifecycle.Timer(when))
	return nil
}

// onRang keeps the order of its draws out of a guest's miners, since a guest's timers can overtake each other.
func (r *rules) onRang(m *miner, ctx *lifecycle.Context, name string) error {
	m.Rung[name]++
	if value := r.draw(ctx); r.site == pit {
		m.Digs = append(m.Digs, value)
	}
	return nil
}

func (r *rules) onHaul(m *miner, ctx *lifecycle.Context, name string) error {
	m.Away = append(m.Away, name)
	r.hauling.Start(ctx, name)
	return nil
}

func (m *miner) back(_ *lifecycle.Context, result string, err error) error {
	name, _, _ := strings.Cut(result, " ")
	m.Away, m.Back = slices.DeleteFunc(m.Away, func(away string) bool { return away == name }), append(m.Back, result)
	return err
}
