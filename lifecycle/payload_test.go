package lifecycle_test

import (
	"image"
	"math"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

type (
	ware     interface{ price() int }
	pelt     struct{ Size int }
	salt     struct{}
	talisman struct{ charges int }
)

func (*pelt) price() int      { return 5 }
func (salt) price() int       { return 1 }
func (w talisman) price() int { return w.charges }

// Each of these has half of a spelling.
type (
	shownOnly int
	readOnly  int
)

func (shownOnly) MarshalText() ([]byte, error) { return []byte("shown"), nil }
func (*readOnly) UnmarshalText([]byte) error   { return nil }

// stamped has its own JSON, whatever it embeds.
type stamped struct {
	time.Time
	Note string
}

func (stamped) MarshalJSON() ([]byte, error) { return []byte("0"), nil }
func (*stamped) UnmarshalJSON([]byte) error  { return nil }

func handling[P any]() lifecycle.Option {
	return lifecycle.Handle(bus.NewCommand[P]("it", "do"), func(*tally, ctx, P) error { return nil })
}

func answering[A any]() lifecycle.Option {
	return lifecycle.Answer(bus.NewQuery[bus.None, A]("it", "get"), func(*tally, ctx, bus.None) (a A, _ error) { return a, nil })
}

func TestTheCheckAtStartNamesEveryFieldThatWouldNotArrive(t *testing.T) {
	type inner struct{ Name string }
	type Label string
	type order struct {
		inner
		Label
		Name     string
		count    int //nolint:unused // the mistake under test
		Done     chan bool
		Also     chan bool
		Lock     sync.Mutex
		Dice     *rand.Rand
		Wave     complex128
		Wares    []ware
		Why      error
		ByPlace  map[*image.Point]int
		Cache    []int  `reprise:"transient"`
		Amount   int    `json:",omitzero" reprise:"required"`
		Quoted   string `json:",string"`
		Phase    shownOnly
		Misspelt struct {
			A int `json:"a,omitEmpty"` //nolint:staticcheck // the mistake under test
		}
		Dated struct {
			time.Time
			Note string
		}
		Next *order
	}
	game := one(tally{}, handling[order]()).Game
	game.Cases = []state.Cases{state.CasesOf(map[string]ware{"pelt": &pelt{}, "talisman": talisman{}})}
	err := machine.Check(game)
	require.Error(t, err)
	lines := strings.Split(err.Error(), "\n")
	assert.Contains(t, lines[0], "topic it.do: ")
	wanted := []string{
		`Label is embedded and is no struct`, `Name is sent under the same name as inner.Name`,
		`count is unexported, so it would arrive as zero: export it, or tag the field json:"-"`, `Done is a chan`, `Also is a chan`,
		`Lock is a sync.Mutex, which has no exported fields`, `Dice is a rand.Rand, which has no exported fields`, `Wave is a complex number`,
		`Wares[].(talisman).charges is unexported`, `Why is the interface error, and has no cases`, `ByPlace has pointers in its keys`,
		`Cache is transient but would be sent`, `Amount is required, but may be left out`, `Quoted is no number`, `Phase is a lifecycle_test.shownOnly, which writes itself and cannot be read`,
		"Misspelt cannot be sent: Go struct field A has invalid appearance of `omitEmpty`", `Dated.Time is embedded, so its JSON would stand in for the whole struct`,
	}
	require.Len(t, lines, len(wanted), err)
	for i, want := range wanted {
		assert.Contains(t, lines[i], "lifecycle_test.order."+want)
	}
}

func TestEveryKindOfPayloadIsChecked(t *testing.T) {
	event, question, answer := bus.NewEvent[talisman]("it", "did"), bus.NewQuery[talisman, int]("it", "get"), bus.NewQuery[int, talisman]("it", "get")
	for name, option := range map[string]lifecycle.Option{
		"a command":          handling[[]talisman](),
		"an event":           lifecycle.On(event, func(*tally, ctx, talisman) error { return nil }),
		"a raised event":     lifecycle.Raises(event),
		"a sent command":     lifecycle.Raises(bus.NewCommand[talisman]("other", "do")),
		"a question":         lifecycle.Answer(question, func(*tally, ctx, talisman) (int, error) { return 0, nil }),
		"an answer":          answering[*talisman](),
		"an asked question":  lifecycle.OnAnswer(question, func(*tally, ctx, int, error) error { return nil }),
		"an answer received": lifecycle.OnAnswer(answer, func(*tally, ctx, talisman, error) error { return nil }),
	} {
		err := machine.Check(one(tally{}, option).Game)
		require.ErrorContains(t, err, ".charges is unexported", name)
		assert.Equal(t, 1, strings.Count(err.Error(), "unexported"), name)
	}
	assert.ErrorContains(t, machine.Check(one(tally{}, answering[readOnly]()).Game), "add MarshalText")
}

func TestPayloadsThatLoseNothingPassTheCheck(t *testing.T) {
	type fine struct {
		Local chan int `json:"-"`
		memo  func()   `reprise:"transient"` //nolint:unused // the check reads its tag
		When  time.Time
		Who   lifecycle.Ref[tally]
		Own   stamped
		Extra any
		Bag   bus.Params
		Cells map[image.Point]float32
		Rest  map[string]int `json:",embed"`
	}
	for _, option := range []lifecycle.Option{handling[fine](), answering[fine](), answering[shownOnly](), handling[readOnly]()} {
		assert.NoError(t, machine.Check(one(tally{}, option).Game))
	}
}

func TestWhatNoCheckAtStartCanSeeFailsItsSender(t *testing.T) {
	game := one(tally{})
	g := gametest.Start(t, game.Game, gametest.Lenient())
	err := game.try(g, func(c ctx) { bus.NewCommand[talisman]("other", "do").Send(c, talisman{1}) })
	assert.ErrorContains(t, err, "talisman.charges is unexported")
}

type stall struct{ Stock []ware }

var (
	sellWare  = bus.NewCommand[ware]("stall", "sell")
	wareSold  = bus.NewEvent[ware]("stall", "sold", bus.Open)
	listWares = bus.NewQuery[bus.None, []ware]("stall", "list")
)

func TestTheGameGivesItsCasesToEveryPayload(t *testing.T) {
	var answered []ware
	game := one(stall{},
		lifecycle.Handle(sellWare, func(_ *stall, c ctx, w ware) error {
			wareSold.Raise(c, w)
			lifecycle.Schedule(c, wareSold, ware(salt{}), lifecycle.Timer{After: time.Second})
			return nil
		}),
		lifecycle.On(wareSold, func(s *stall, _ ctx, w ware) error { s.Stock = append(s.Stock, w); return nil }),
		lifecycle.Answer(listWares, func(s *stall, _ ctx, _ bus.None) ([]ware, error) { return s.Stock, nil }),
		lifecycle.OnAnswer(listWares, func(_ *stall, _ ctx, wares []ware, err error) error { answered = wares; return err }),
		lifecycle.Handle(addTo, func(_ *stall, c ctx, _ int) error { listWares.Request(c, bus.None{}); return nil }),
	)
	game.Cases = []state.Cases{state.CasesOf(map[string]ware{"pelt": &pelt{}})}
	game.Modules = append(game.Modules, lifecycle.Module{Name: "mod", Cases: []state.Cases{state.CasesOf(map[string]ware{"salt": salt{}})}})
	g := gametest.Start(t, game.Game)

	gametest.Send(g, sellWare, ware(&pelt{2}))
	g.Save("timer")
	g.Load("timer")
	g.Advance(time.Second)
	gametest.Publish(g, wareSold, ware(&pelt{3}))
	want := []ware{&pelt{2}, salt{}, &pelt{3}}
	gametest.Expect(g, wareSold, want...)
	assert.Equal(t, want, gametest.Ask(g, listWares, bus.None{}))
	game.do(t, g, func(c ctx) { assert.Equal(t, want, must(listWares.Ask(c, bus.None{}))) })
	gametest.Send(g, addTo, 0)
	assert.Equal(t, want, answered)

	err := g.Submit(bus.Message{Topic: "stall.sell", Data: []byte(`{"axe":{}}`)}).Err()
	require.ErrorIs(t, err, bus.ErrBadPayload)
	assert.EqualError(t, err, `stall.sell: "axe" is an unknown case: want "pelt" or "salt"`)
}

func TestListenersShareNothingOfAPayload(t *testing.T) {
	var sizes []int
	game := newPuppet(func(c ctx) {
		lifecycle.Register(c, state.IDFor("a"), &stall{})
		lifecycle.Register(c, state.IDFor("b"), &stall{})
	}, lifecycle.Define[stall]("stall", lifecycle.On(wareSold, func(_ *stall, _ ctx, w ware) error {
		w.(*pelt).Size++
		sizes = append(sizes, w.(*pelt).Size)
		return nil
	})))
	game.Cases = []state.Cases{state.CasesOf(map[string]ware{"pelt": &pelt{}})}
	gametest.Publish(gametest.Start(t, game.Game), wareSold, ware(&pelt{}))
	assert.Equal(t, []int{1, 1}, sizes)
}

func TestAnInputThatLacksARequiredMemberIsTurnedAway(t *testing.T) {
	type spot struct {
		X, Y int `reprise:"required"`
	}
	g := gametest.Start(t, one(tally{}, handling[spot]()).Game)
	request := g.Submit(bus.Message{Topic: "it.do", Data: []byte(`{}`)})
	require.ErrorIs(t, request.Err(), bus.ErrBadPayload)
	assert.EqualError(t, request.Err(), `it.do: "X" and "Y" are missing`)
	assert.Zero(t, request.Reply().Seq)
	assert.NoError(t, g.Submit(bus.Message{Topic: "it.do", Data: []byte(`{"x":0,"y":0}`)}).Err())
}

func TestOnlyPlayersCannotSendNaN(t *testing.T) {
	aim := bus.NewQuery[[]float64, []float64]("it", "aim", bus.ForPlayers)
	g := gametest.Start(t, one(tally{}, lifecycle.Answer(aim, func(_ *tally, _ ctx, at []float64) ([]float64, error) { return append(at, math.Inf(1)), nil })).Game)
	assert.True(t, math.IsNaN(gametest.Ask(g, aim, []float64{math.NaN()})[0]))
	assert.Equal(t, []float64{math.Inf(1)}, gametest.Ask(g.AsPlayer("ada"), aim, nil))
	_, err := aim.Call(t.Context(), g.AsPlayer("ada"), []float64{math.NaN()})
	assert.ErrorIs(t, err, bus.ErrBadPayload)
}
