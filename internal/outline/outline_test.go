package outline_test

import (
	"bytes"
	"encoding/json"
	"math"
	"math/big"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/internal/testkit/outlinetest"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

type (
	item        interface{ item() }
	sword       struct{ Edge uint8 }
	sack        struct{ Items []item }
	place       struct{ X, Y int }
	pair[T any] struct{ A, B T }

	everything struct {
		place
		Name   string `json:"name" reprise:"required"`
		Big    uint64 `json:",string"`
		Speed  float64
		Note   *string `json:",omitempty"`
		Bytes  []byte
		Corner [2]int8
		By     map[place]pair[bool]
		Held   item
		When   time.Time
		Wait   time.Duration
		ID     state.SaveID
		Huge   *big.Int
		Any    any
		Next   *everything
	}
	hoard struct{ Secret string }
	shop  struct{}
)

func (sword) item() {}
func (sack) item()  {}

var (
	echo  = bus.NewQuery[everything, everything]("shop", "echo", bus.ForPlayers)
	stash = bus.NewCommand[hoard]("shop", "stash")
	sold  = bus.NewEvent[place]("shop", "sold", bus.ForPlayers)
	owed  = bus.NewEvent[int64]("shop", "owed", bus.ForOnePlayer)
	hid   = bus.NewEvent[hoard]("shop", "hid")

	game = &lifecycle.Game{
		Name:  "shop",
		Cases: []state.Cases{state.CasesOf(map[string]item{"sword": sword{}, "sack": sack{}})},
		Types: []lifecycle.Type{lifecycle.Define[shop]("shop", lifecycle.Raises(sold, owed, hid),
			lifecycle.Answer(echo, func(_ *shop, _ *lifecycle.Context, e everything) (everything, error) { return e, nil }),
			lifecycle.Handle(stash, func(*shop, *lifecycle.Context, hoard) error { return nil }))},
		Setup: func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, state.IDFor("shop"), &shop{})
			return nil
		},
	}
)

func TestEveryKindOfValueFitsItsSchema(t *testing.T) {
	g := gametest.Start(t, game)
	gametest.Ask(g, echo, everything{
		place{1, 2}, "a", math.MaxUint64, math.Inf(-1), new("note"), []byte{1}, [2]int8{-128, 127}, map[place]pair[bool]{{1, 2}: {}},
		sack{[]item{sword{3}, nil}}, time.Unix(1, 1).UTC(), time.Second, state.IDFor("a"), new(big.Int).Lsh(big.NewInt(1), 80), []any{1}, &everything{},
	})
	g.Save("first")
	gametest.Ask(g, lifecycle.ListSaves, lifecycle.ListRequest{})
	g.Load("first")
	g.AsPlayer("ann").SetPresent(true)
	assert.Equal(t, []string{"ann"}, gametest.Ask(g, lifecycle.GetStatus, bus.None{}).Players)
	g.Quit()
	outlinetest.Check(t, game, g.Dir())
}

func TestWhatTheGameRefusesDoesNotFit(t *testing.T) {
	g, fits := gametest.Start(t, game), outlinetest.Fits(t, outlinetest.Describe(t, game))
	require.NoError(t, fits(echo.Topic(), "payload", []byte(`{"name": ""}`)))
	for _, members := range []string{
		`"Big": 1`, `"Speed": "fast"`, `"Corner": [1]`, `"Corner": [1, 128]`, `"Held": {"axe": {}}`, `"Held": {"sword": {"Edge": -1}}`, `"Next": {}`, `"Z": 1`,
	} {
		payload := []byte(`{"name": "", ` + members + `}`)
		assert.ErrorIs(t, g.Submit(bus.Message{Topic: echo.Topic(), Data: payload}).Err(), bus.ErrBadPayload, members)
		assert.Error(t, fits(echo.Topic(), "payload", payload), members)
	}
}

func TestOnlyAnEventThatIsNotPublicIsForOnePlayer(t *testing.T) {
	assert.ErrorContains(t, bus.NewCommand[int]("shop", "buy", bus.ForOnePlayer).Declaration().Err, "is for an event")
	assert.ErrorContains(t, bus.NewEvent[int]("shop", "paid", bus.ForOnePlayer, bus.ForPlayers).Declaration().Err, "in place of bus.ForPlayers")
}

func TestPlayersAreToldOnlyOfWhatIsOpenToThem(t *testing.T) {
	text := outlinetest.Describe(t, game, "--players")
	var document struct{ Channels map[string]any }
	require.NoError(t, json.Unmarshal(text, &document))
	assert.Len(t, document.Channels, 3)
	assert.Contains(t, document.Channels[owed.Topic()], "x-private")
	assert.Contains(t, document.Channels, sold.Topic())
	assert.NotContains(t, string(text), "Secret")
	assert.Empty(t, outlinetest.Complaints(t, text))
	assert.NotEmpty(t, outlinetest.Complaints(t, bytes.ReplaceAll(text, []byte("/schemas/Place"), []byte("/schemas/Lost"))))
}
