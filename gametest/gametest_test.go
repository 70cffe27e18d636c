package gametest_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/savestore"
	"github.com/reprise/reprise/state"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	act    = bus.NewCommand[bus.None]("toy", "act", bus.ForPlayers)
	peek   = bus.NewQuery[bus.None, int]("toy", "peek")
	scored = bus.NewEvent[int]("toy", "scored", bus.ForPlayers)
	secret = bus.NewEvent[int]("toy", "secret")
	toyID  = state.IDFor("toy")

	double = lifecycle.NewTask("double", func(_ context.Context, n int) (int, error) { return 2 * n, nil })
)

type toy struct {
	Score int
	Owed  lifecycle.Pending
	cache int `reprise:"transient"`
}

// gameOf returns a game of one component.
func gameOf[T any](options ...lifecycle.Option) *lifecycle.Game {
	return &lifecycle.Game{
		Name:  "toy",
		Types: []lifecycle.Type{lifecycle.Define[T]("toy", append(options, lifecycle.Raises(scored, secret))...)},
		Setup: func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, toyID, new(T))
			return nil
		},
	}
}

// toyGame returns a game whose one command runs do.
func toyGame(do func(*toy, *lifecycle.Context) error, options ...lifecycle.Option) *lifecycle.Game {
	return gameOf[toy](append(options, lifecycle.Handle(act, func(t *toy, ctx *lifecycle.Context, _ bus.None) error { return do(t, ctx) }))...)
}

func score(t *toy, ctx *lifecycle.Context) error {
	t.Score++
	scored.Raise(ctx, t.Score)
	return nil
}

type metronome struct{ At []time.Duration }

func (m *metronome) Tick(ctx *lifecycle.Context, _ time.Duration) error {
	m.At = append(m.At, ctx.Now())
	return nil
}

func TestTicksFireAtTheirExactMoments(t *testing.T) {
	game := gameOf[metronome]()
	g := gametest.Start(t, game)
	g.Advance(time.Second)
	assert.Len(t, gametest.Only[metronome](g).At, 60)
	g.Tick(3)
	ticks := gametest.State[metronome](g, toyID).At
	require.Len(t, ticks, 63)
	for i, at := range ticks {
		assert.Equal(t, time.Duration(i+1)*(time.Second/60), at)
	}
}

func TestHeldTasksDelayAReply(t *testing.T) {
	g := gametest.Start(t, toyGame(func(t *toy, ctx *lifecycle.Context) error {
		t.Owed = ctx.Defer()
		double.Start(ctx, 21)
		return nil
	}, lifecycle.OnDone(double, func(t *toy, ctx *lifecycle.Context, n int, err error) error {
		ctx.Reply(t.Owed, n, err)
		return nil
	})))
	assert.Equal(t, "42", string(gametest.Begin(g, act, bus.None{}).Reply().Data))

	g.Hold("double")
	message := bus.Message{Topic: act.Topic(), ID: "once"}
	request, resent := g.Submit(message), g.Submit(message)
	assert.ErrorIs(t, request.Err(), gametest.ErrNoReply)
	assert.Equal(t, []string{"double"}, g.Held())
	g.Advance(time.Minute - 1)
	assert.False(t, request.Done())
	g.Advance(1)
	assert.ErrorIs(t, request.Err(), bus.ErrTimeout)
	assert.Equal(t, request.Reply(), resent.Reply())
	assert.Equal(t, request.Reply(), g.Submit(message).Reply())

	request = gametest.Begin(g, act, bus.None{})
	g.Fail("double", errors.New("odd"))
	assert.EqualError(t, request.Err(), "odd")

	request = gametest.Begin(g, act, bus.None{})
	g.Release("another")
	assert.False(t, request.Done())
	g.Release("double")
	assert.NoError(t, request.Err())
}

func TestPlayersSendAndHearOnlyWhatIsTheirs(t *testing.T) {
	g := gametest.Start(t, toyGame(func(_ *toy, ctx *lifecycle.Context) error {
		user, _ := ctx.Player()
		scored.Raise(ctx, 1)
		scored.For(user).Raise(ctx, 2)
		secret.Raise(ctx, 3)
		return nil
	}))
	ada, bob := g.AsPlayer("ada"), g.AsPlayer("bob")
	gametest.Send(ada, act, bus.None{})
	assert.Equal(t, []int{1, 2}, gametest.Heard(ada, scored))
	assert.Equal(t, []int{1}, gametest.Heard(bob, scored))
	assert.Empty(t, gametest.Heard(ada, secret))
	assert.Equal(t, []int{3}, gametest.Heard(g, secret))
	assert.Empty(t, gametest.Heard(g, secret), "each is heard once")
	assert.ErrorIs(t, gametest.Try(ada, lifecycle.NewGame, bus.None{}), bus.ErrForbidden)
}

func TestRestartContinuesInTheSameFolder(t *testing.T) {
	game := toyGame(score)
	g := gametest.Start(t, game)
	gametest.Send(g, act, bus.None{})
	g.Save("one")
	gametest.Send(g, act, bus.None{})
	g.Advance(time.Hour)
	g.Quit()
	last := g.Messages()[len(g.Messages())-1].Seq

	g.Restart(game)
	assert.Equal(t, []toy{{Score: 2}}, gametest.All[toy](g))
	assert.Equal(t, last+1, g.Messages()[0].Seq)
	assert.Zero(t, g.Now())
	g.View(func(ctx *lifecycle.Context) { assert.Equal(t, time.Date(2000, 1, 1, 1, 0, 0, 0, time.UTC), ctx.Date()) })

	g.Restart(game, gametest.Load("one"))
	assert.Equal(t, 1, gametest.Only[toy](g).Score)
	g.Restart(game, gametest.NewGame())
	assert.Equal(t, 0, gametest.Only[toy](g).Score)

	slot, err := savestore.New(g.Dir()).Read("one")
	require.NoError(t, err)
	assert.FileExists(t, g.Dir()+"/sessions/"+slot.Meta.Session+".rlog")
}

func TestSeedDecidesTheDraws(t *testing.T) {
	draw := func(options ...gametest.Option) int {
		g := gametest.Start(t, toyGame(func(t *toy, ctx *lifecycle.Context) error { t.Score = ctx.Rand().Int(); return nil }), options...)
		gametest.Send(g, act, bus.None{})
		return gametest.Only[toy](g).Score
	}
	assert.Equal(t, draw(), draw(gametest.Seed(1)))
	assert.NotEqual(t, draw(), draw(gametest.Seed(2)))
}
