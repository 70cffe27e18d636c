package gametest_test

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

type (
	gem   struct{ Worth int }
	chest struct {
		Gems   []*gem
		Prices map[string]int
		Sand   []byte
	}
	thief struct {
		Loot, Again *gem
		Prices      map[string]int
	}
)

// heist returns a game whose command shows the thief a chest with so much sand in it.
func heist(sand int, steal func(*thief, *chest)) *lifecycle.Game {
	game := gameOf[thief](lifecycle.Handle(act, func(t *thief, ctx *lifecycle.Context, _ bus.None) error {
		c, _ := lifecycle.RefTo[chest](state.IDFor("chest")).Peek(ctx)
		steal(t, c)
		return nil
	}))
	game.Modules = []lifecycle.Module{{Name: "vault", Types: []lifecycle.Type{lifecycle.Define[chest]("chest")}, Setup: func(ctx *lifecycle.Context) error {
		lifecycle.Register(ctx, state.IDFor("chest"), &chest{[]*gem{{1}, {2}}, map[string]int{"ruby": 3}, make([]byte, sand)})
		return nil
	}}}
	return game
}

func failureOf(game *lifecycle.Game, play func(*gametest.Game)) string {
	return standalone(func(t gametest.TB) { play(gametest.Start(t, game)) })
}

func acts(n int) func(*gametest.Game) {
	return func(g *gametest.Game) {
		for range n {
			gametest.Send(g, act, bus.None{})
		}
	}
}

func TestMemoryThatTwoComponentsShareIsNamed(t *testing.T) {
	for name, c := range map[string]struct {
		steal  func(*thief, *chest)
		fields []string
	}{
		"a pointer": {func(t *thief, c *chest) { t.Loot = c.Gems[1] }, []string{"at .Gems[1] ", "at .Loot "}},
		"a map":     {func(t *thief, c *chest) { t.Prices = c.Prices }, []string{"at .Prices and", "at .Prices share"}},
		"for one step": {func(t *thief, c *chest) {
			if t.Loot == nil {
				t.Loot = c.Gems[0]
			} else {
				t.Loot = &gem{}
			}
		}, []string{"at .Gems[0] "}},
	} {
		t.Run(name, func(t *testing.T) {
			failure := failureOf(heist(0, c.steal), acts(2))
			for _, want := range append(c.fields, "chest ", "toy ", "lifecycle.Ref") {
				assert.Contains(t, failure, want)
			}
		})
	}
	assert.Empty(t, failureOf(heist(0, func(t *thief, c *chest) { t.Loot = new(*c.Gems[0]); t.Again = t.Loot }), acts(2)), "a copy, shared within one component")
}

func TestSharingIsFoundLateInALargeGame(t *testing.T) {
	const calm = 50
	failure := failureOf(heist(4<<20, func(t *thief, c *chest) {
		if t.Prices == nil {
			t.Prices = map[string]int{}
		}
		if t.Prices["visits"]++; t.Prices["visits"] == calm {
			t.Loot = c.Gems[0]
		}
	}), acts(calm+1))
	assert.Contains(t, failure, "at .Gems[0] ")
}

// tags spells itself in the order of its map.
type tags map[string]bool

func (t tags) names() []string                 { return slices.Collect(maps.Keys(t)) }
func (t tags) MarshalJSON() ([]byte, error)    { return json.Marshal(t.names()) }
func (t tags) MarshalBinary() ([]byte, error)  { return []byte(strings.Join(t.names(), " ")), nil }
func (t *tags) UnmarshalBinary(b []byte) error { *t = tagsOf(strings.Fields(string(b))); return nil }

func (t *tags) UnmarshalJSON(data []byte) error {
	var names []string
	err := json.Unmarshal(data, &names)
	*t = tagsOf(names)
	return err
}

func tagsOf(names []string) tags {
	t := tags{}
	for _, name := range names {
		t[name] = true
	}
	return t
}

func TestAMarshalerThatIsNotDeterministicIsNamedAsTheCause(t *testing.T) {
	type tagged struct{ Tags tags }
	alphabet, shown := strings.Split("abcdefghijklmnopqrstuvwxyz", ""), bus.NewEvent[tags]("toy", "shown")
	for want, do := range map[string]func(*tagged, *lifecycle.Context){
		".Tags is a gametest_test.tags, whose MarshalBinary is not deterministic": func(c *tagged, _ *lifecycle.Context) { c.Tags = tagsOf(alphabet) },
		"the payload of toy.shown has a MarshalJSON":                              func(_ *tagged, ctx *lifecycle.Context) { shown.Raise(ctx, tagsOf(alphabet)) },
	} {
		failure := failureOf(gameOf[tagged](lifecycle.On(shown, func(*tagged, *lifecycle.Context, tags) error { return nil }),
			lifecycle.Handle(act, func(c *tagged, ctx *lifecycle.Context, _ bus.None) error { do(c, ctx); return nil })), acts(10))
		assert.Contains(t, failure, "the cause is a marshaler")
		assert.Contains(t, failure, want)
		assert.NotContains(t, failure, "depends on state")
	}
}

func TestAdvanceDoesNotRunForHoursAtFullSpeed(t *testing.T) {
	game := gameOf[toy](lifecycle.On(lifecycle.Tick, func(*toy, *lifecycle.Context, bus.None) error { return nil }))
	assert.Contains(t, failureOf(game, func(g *gametest.Game) {
		gametest.Send(g, lifecycle.SetSpeed, lifecycle.Speed{Full: true})
		g.Advance(time.Second)
	}), "use Tick")
}

// dune is too large to be captured after each tick. encodings counts how often it is.
type dune struct {
	Sand   []byte
	Height int
	Marks  counted
	wind   int `reprise:"transient"`
}

type counted struct{}

var encodings, windMatters = 0, false

func (counted) MarshalBinary() ([]byte, error) { encodings++; return nil, nil }
func (*counted) UnmarshalBinary([]byte) error  { return nil }

func (d *dune) Tick(*lifecycle.Context, time.Duration) error {
	if d.Sand == nil {
		d.Sand = make([]byte, 3<<20)
	}
	if d.wind++; windMatters && d.Height >= 100 {
		d.Height += d.wind
	}
	d.Height++
	return nil
}

func TestALargeGameIsCheckedLessOftenAndStillCaught(t *testing.T) {
	play := func(g *gametest.Game) { g.Tick(300) }
	encodings, windMatters = 0, false
	assert.Empty(t, failureOf(gameOf[dune](), play))
	assert.Less(t, encodings, 150, "a check after each tick would take 1,500")

	windMatters = true
	assert.Contains(t, failureOf(gameOf[dune](), play), "depends on state that is not saved")
}
