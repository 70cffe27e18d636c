package lifecycle_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// A gremlin does whatever a seed tells it, with all that a context offers.
type gremlin struct {
	Gold   int
	Bag    []int
	Stock  map[int][]int
	Owed   []lifecycle.Pending
	Quirk  uint64 // if not 0, the seed of what its Register and Destroy hooks do
	bagSum []int  `reprise:"transient"`
}

// mischief says what to do, and how to end: well, or by "error", "panic" or "misuse".
type mischief struct {
	Seed uint64
	End  string
}

var (
	meddle    = bus.NewCommand[mischief]("gremlin", "meddle")
	countGold = bus.NewQuery[bus.None, int]("gremlin", "tally")
	cackled   = bus.NewEvent[int]("gremlin", "cackled")
	dusk      = bus.NewSignal("gremlin", "dusk")
	scheme    = lifecycle.NewTask("scheme", func(_ context.Context, n int) (int, error) { return n, nil })
	dens      = []string{"", "attic", "cellar"}
)

func gremlinID(n int) state.SaveID { return state.IDFor(fmt.Sprint("gremlin/", n)) }

func (g *gremlin) Rebuild() {
	g.bagSum = []int{0}
	for _, n := range g.Bag {
		g.bagSum[0] += n
	}
}

func (g *gremlin) Register(c ctx) error { return g.quirk(c) }
func (g *gremlin) Destroy(c ctx) error  { return g.quirk(c) }

func (g *gremlin) quirk(c ctx) error {
	if g.Quirk == 0 {
		return nil
	}
	r := rand.New(rand.NewPCG(g.Quirk, 0))
	g.Quirk = 0
	g.prank(c, r)
	if r.IntN(3) == 0 {
		panic("a quirk")
	}
	return nil
}

// Tick shows the order of the rosters, and the transient field.
func (g *gremlin) Tick(c ctx, _ time.Duration) error {
	g.Gold += g.bagSum[0] + c.Rand().IntN(10)
	return nil
}

func (g *gremlin) meddle(c ctx, m mischief) error {
	r := rand.New(rand.NewPCG(m.Seed, 0))
	for range 1 + r.IntN(12) {
		if r.IntN(12) == 0 && gremlinRuns(c, c.Self()) {
			g.Owed = append(g.Owed, c.Defer())
		}
		g.prank(c, r)
	}
	switch m.End {
	case "error":
		return errors.New("thought better of it")
	case "panic":
		panic("tripped")
	case "misuse":
		lifecycle.Spawn[gremlin](c, nil)
	}
	return nil
}

func gremlinRuns(c ctx, id state.SaveID) bool {
	_, ok := lifecycle.RefTo[gremlin](id).Peek(c)
	return ok
}

func (g *gremlin) prank(c ctx, r *rand.Rand) {
	var others []state.SaveID
	for ref := range lifecycle.PeekAll[gremlin](c) {
		others = append(others, ref.SaveID)
	}
	others = append(others, gremlinID(r.IntN(12)))
	other, n := others[r.IntN(len(others))], r.IntN(4)
	newcomer := &gremlin{Quirk: r.Uint64N(2) * r.Uint64()}
	switch r.IntN(18) {
	case 0:
		g.scramble(r)
	case 1:
		if o, ok := lifecycle.RefTo[gremlin](other).Get(c); ok {
			o.scramble(r)
		}
	case 2:
		for _, o := range lifecycle.All[gremlin](c) {
			o.scramble(r)
		}
	case 3, 4:
		lifecycle.Spawn(c, newcomer)
	case 5: // it may have a tombstone, or a dormant record
		if id := gremlinID(r.IntN(12)); !gremlinRuns(c, id) {
			lifecycle.Register(c, id, newcomer)
		}
	case 6, 7:
		if other != gremlinID(0) {
			c.Destroy(other)
		}
	case 8:
		if other != gremlinID(0) {
			_ = c.Move(other, dens[r.IntN(3)])
		}
	case 9:
		lifecycle.Schedule(c, cackled, n, lifecycle.Timer{Name: fmt.Sprint(n), After: time.Hour + time.Duration(n), Real: r.IntN(2) == 0})
	case 10:
		c.CancelTimer(fmt.Sprint(n))
	case 11:
		if c.Sender() != "" { // in a hook it would be an asynchronous init, which no rig finishes
			scheme.Start(c, n)
		}
	case 12:
		if c.Resume(); n == 0 {
			c.Pause()
		}
	case 13:
		if len(g.Owed) > 0 {
			c.Reply(g.Owed[0], n, nil)
			g.Owed = g.Owed[1:]
		}
	case 14:
		g.Gold += c.Rand().IntN(10) + int(c.NewID()[0])
	case 15:
		cackled.Raise(c, n)
	case 16:
		dusk.Raise(c)
	case 17:
		gold, _ := countGold.To(other).Ask(c, bus.None{})
		g.Gold += gold % 7
	}
}

func (g *gremlin) scramble(r *rand.Rand) {
	n := r.IntN(4)
	if g.Gold -= 13; n < len(g.Bag) {
		g.bagSum[0] -= g.Bag[n]
		g.Bag = slices.Delete(g.Bag, n, n+1)
	} else {
		g.bagSum[0] += n
		g.Bag = append(g.Bag, n)
	}
	switch stock := g.Stock[n]; {
	case g.Stock == nil:
		g.Stock = map[int][]int{}
	case len(stock) == 0:
		g.Stock[n] = []int{n}
	case stock[0] > 4:
		delete(g.Stock, n)
	default:
		stock[0]++
	}
	if n == 0 {
		g.Quirk = r.Uint64()
	}
}

func gremlinGame() *lifecycle.Game {
	den := func(from int) func(ctx) error {
		return func(c ctx) error {
			for n := range 3 {
				lifecycle.Register(c, gremlinID(from+n), &gremlin{})
			}
			return nil
		}
	}
	return &lifecycle.Game{
		Name: "den", Setup: den(0), FirstScene: "attic", AutosaveEvery: -1,
		Scenes: lifecycle.NamedScenes(map[string]func(ctx) error{"attic": den(3), "cellar": den(6)}),
		Types: []lifecycle.Type{lifecycle.Define[gremlin]("gremlin",
			lifecycle.Handle(meddle, (*gremlin).meddle),
			lifecycle.Answer(countGold, func(g *gremlin, _ ctx, _ bus.None) (int, error) { return g.Gold, nil }),
			lifecycle.On(cackled, func(g *gremlin, c ctx, n int) error { g.Gold += n * c.Rand().IntN(3); return nil }),
			lifecycle.When(dusk, func(g *gremlin, _ ctx) error { g.Gold++; return nil }),
			lifecycle.OnDone(scheme, func(*gremlin, ctx, int, error) error { return nil }),
		)},
	}
}

// rig is a host, and perhaps a guest that follows it. The gremlins' own tasks stay pending.
type rig struct {
	*bare
	guest *machine.Guest
	sent  uint64
	log   []*bus.Step
}

// play runs an input until nothing more follows from it, and returns the steps.
func (r *rig) play(in bus.Message) (steps []*bus.Step) {
	for inputs := []bus.Message{in}; len(inputs) > 0; inputs = inputs[1:] {
		step := machine.CloneStep(r.stepAt(0, inputs[0]))
		steps, r.log = append(steps, step), append(r.log, step)
		inputs = append(inputs, r.run(r.pending, bus.SourceTask)...)
		if r.pending = nil; r.guest != nil {
			inputs = append(inputs, r.follow(step)...)
		}
	}
	return steps
}

func (r *rig) run(work []*machine.Work, source string) (results []bus.Message) {
	for _, w := range work {
		if w.Name != "scheme" {
			result := w.Run(r.t.Context(), r.store, nil)
			result.Source = source
			results = append(results, result)
		}
	}
	return results
}

func (r *rig) follow(step *bus.Step) []bus.Message {
	out := must(r.guest.Follow(step))
	raised := slices.Clone(r.guest.Outbox(r.sent))
	r.sent += uint64(len(raised))
	return append(raised, r.run(out.Start, bus.GuestPrefix+"den")...)
}

// startRig returns the gremlins in the host or in a guest, and the machine that has them.
func startRig(t *testing.T, inGuest bool) (*rig, *machine.Machine) {
	if !inGuest {
		r := &rig{bare: startBare(t, gremlinGame())}
		return r, r.Machine
	}
	r := joinRig(t, gremlinGame())
	return r, r.guest.Machine
}

// joinRig returns a host with no components, which a guest has joined.
func joinRig(t *testing.T, guest *lifecycle.Game) *rig {
	empty := func(ctx) error { return nil }
	r := &rig{bare: startBare(t, &lifecycle.Game{
		Name: "house", FirstScene: "attic", AutosaveEvery: -1,
		Scenes: lifecycle.NamedScenes(map[string]func(ctx) error{"attic": empty, "cellar": empty}),
	})}
	step := r.play(joinInput(guest, true))[0]
	r.guest = must(machine.NewGuest(guest, machine.Options{}, step))
	for _, in := range r.follow(step) {
		r.play(in)
	}
	return r
}

func joinInput(guest *lifecycle.Game, fresh bool) bus.Message {
	join := must(machine.JoinInput(guest, fresh))
	join.Source = bus.GuestPrefix + guest.Name
	return join
}

// whole returns all of a machine but its place in the log.
func whole(m *machine.Machine) ([]state.Record, *image.Machine) {
	keyframe := must(m.Keyframe())
	im := must(image.Decode(keyframe.Machine))
	if im.Seq, im.Unsaved = 0, false; im.Guest != nil {
		im.Guest.Sent, im.Guest.Outbox = 0, slices.Concat(im.Guest.Outbox)
	}
	return keyframe.Records, im
}

func (r *rig) randomInput(random *rand.Rand, m *machine.Machine, end string) bus.Message {
	to := gremlinID(0)
	_ = m.View(func(c ctx) {
		for ref := range lifecycle.All[gremlin](c) {
			if random.IntN(3) == 0 {
				to = ref.SaveID
			}
		}
	})
	if tick, due := r.NextTick(); end == "" && due && random.IntN(4) == 0 {
		return tick
	}
	if scene := (lifecycle.SceneRequest{Scene: dens[1+random.IntN(2)]}); end == "" && random.IntN(6) == 0 {
		return must([]bus.Command[lifecycle.SceneRequest]{lifecycle.LoadScene, lifecycle.AddScene}[random.IntN(2)].Message(scene))
	}
	return must(meddle.To(to).Message(mischief{random.Uint64(), end}))
}

func forSeeds(t *testing.T, test func(*testing.T, *rand.Rand)) {
	seeds := uint64(25)
	if soak {
		seeds = 1000
	} else if testing.Short() {
		seeds = 4
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { test(t, rand.New(rand.NewPCG(seed, 7))) })
	}
}

var badEnds = []string{"error", "panic", "misuse"}

func TestARefusedCommandLeavesTheWholeMachineAsItWas(t *testing.T) {
	for name, inGuest := range map[string]bool{"host": false, "guest": true} {
		t.Run(name, func(t *testing.T) {
			forSeeds(t, func(t *testing.T, random *rand.Rand) {
				r, m := startRig(t, inGuest)
				for range 30 {
					r.play(r.randomInput(random, m, ""))
					records, rest := whole(m)
					steps := r.play(r.randomInput(random, m, badEnds[random.IntN(3)]))
					for _, step := range steps {
						require.Zero(t, step.NewIDs)
						for _, message := range step.Messages {
							require.Contains(t, []string{meddle.Topic(), countGold.Topic(), lifecycle.Failed.Topic(), "lifecycle.respond"}, message.Topic)
						}
					}
					recordsAfter, restAfter := whole(m)
					require.Equal(t, records, recordsAfter)
					require.Equal(t, rest, restAfter)
				}
			})
		})
	}
}

// A keyframe has no rosters, queues or transient fields. They are right if the machine goes on as a restored one does.
func TestAfterARefusedCommandTheMachineGoesOnAsARestoredOne(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		r, m := startRig(t, false)
		for range 10 {
			for range 3 {
				r.play(r.randomInput(random, m, badEnds[random.IntN(3)]))
			}
			twin := &rig{bare: &bare{Host: must(machine.Restore(gremlinGame(), machine.Options{}, must(m.Keyframe()))), t: t, store: r.store}}
			for range 4 {
				in := r.randomInput(random, m, "")
				require.Equal(t, twin.play(in), r.play(in))
				require.Equal(t, twin.Status(), r.Status())
			}
			require.Equal(t, must(twin.Keyframe()), must(m.Keyframe()))
		}
	})
}

func TestCapturesStayTrueThroughRefusedCommands(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		r, m := startRig(t, false)
		captured := records.SetOf(must(m.Keyframe()).Records)
		for range 60 {
			if r.play(r.randomInput(random, m, []string{"", "error"}[random.IntN(2)])); random.IntN(3) == 0 {
				captured.Apply(must(m.Capture()))
				require.Equal(t, records.SetOf(must(m.Records())), captured)
			}
		}
	})
}
