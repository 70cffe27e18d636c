package lifecycle_test

import (
	"errors"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

type (
	leapV1 struct{ Feet, Tries float64 }
	leapV2 struct {
		Yards float64 `reprise:"was=Paces"`
	}
	leapV3 struct{ Metres float64 }
	jumper struct{ Best float64 }
)

var leap = bus.NewCommand[leapV3]("jumper", "leap", bus.ForPlayers)

func jumping(changes ...lifecycle.Change) *lifecycle.Game {
	return &lifecycle.Game{
		Name: "jumping", Changes: changes,
		Types: []lifecycle.Type{lifecycle.Define[jumper]("jumper", lifecycle.Handle(leap, func(j *jumper, _ *lifecycle.Context, l leapV3) error {
			j.Best = l.Metres
			return nil
		}))},
		Setup: func(c *lifecycle.Context) error { lifecycle.Register(c, state.IDFor("jumper"), &jumper{}); return nil },
	}
}

var (
	toYards = lifecycle.Converted(leap, func(l leapV1) (leapV2, error) {
		switch {
		case l.Feet < 0:
			return leapV2{}, errors.New("nobody leaps backwards")
		case l.Tries < 0:
			panic("tries")
		}
		return leapV2{l.Feet / l.Tries / 3}, nil
	})
	toMetres = lifecycle.Converted(leap, func(l leapV2) (leapV3, error) { return leapV3{l.Yards / 2}, nil })
)

func leapBy(t *testing.T, g *gametest.Game, payload string) error {
	_, err := g.Call(t.Context(), bus.Message{Topic: leap.Topic(), Data: []byte(payload)})
	return err
}

func TestAPayloadGoesThroughEachLaterConversion(t *testing.T) {
	g := gametest.Start(t, jumping(toYards, toMetres))
	for payload, want := range map[string]float64{`{"Feet":12,"Tries":1}`: 2, `{"Yards":6}`: 3, `{"Paces":8}`: 4, `{"Metres":5}`: 5} {
		require.NoError(t, leapBy(t, g, payload))
		assert.Equal(t, want, gametest.Only[jumper](g).Best, payload)
	}
	for payload, want := range map[string]string{
		`{"Feet":-1}`: "nobody leaps backwards", `{"Tries":-1}`: "tries", `{"Inches":1}`: `want "Metres"`,
	} {
		err := leapBy(t, g, payload)
		assert.ErrorIs(t, err, bus.ErrBadPayload)
		assert.ErrorContains(t, err, want)
	}
}

func TestAPlayerCannotSendNaNThroughAConversion(t *testing.T) {
	g := gametest.Start(t, jumping(toYards, toMetres))
	for _, payload := range []string{`{"Yards":"NaN"}`, `{"Paces":"Infinity"}`, `{"Feet":0,"Tries":0}`} {
		assert.ErrorIs(t, leapBy(t, g.AsPlayer("ada"), payload), bus.ErrBadPayload, payload)
		assert.Zero(t, gametest.Only[jumper](g).Best)
	}
	require.NoError(t, leapBy(t, g, `{"Yards":"NaN"}`))
	assert.True(t, math.IsNaN(gametest.Only[jumper](g).Best))
}

func TestAConversionThatLeadsNowhereIsRefusedAtStart(t *testing.T) {
	type unsendable struct{ Do func() }
	for want, game := range map[string]*lifecycle.Game{
		"gives a lifecycle_test.leapV2: want a lifecycle_test.leapV3": jumping(toMetres, toYards),
		"which no type handles": jumping(lifecycle.Converted(bus.NewCommand[int]("jumper", "hop"), func(string) (int, error) { return 0, nil })),
		"cannot be sent":        jumping(lifecycle.Converted(leap, func(unsendable) (leapV3, error) { return leapV3{}, nil })),
	} {
		assert.ErrorContains(t, machine.Check(game), want)
	}
}
