package lifecycle_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
	"github.com/reprise/reprise/state"
)

// sundial notes the game time of each tick and of each chime, and counts real seconds.
type sundial struct {
	Notes   []string
	Ticks   int
	Seconds int
}

var (
	chime      = bus.NewEvent[bus.None]("sundial", "chime")
	realSecond = bus.NewEvent[bus.None]("sundial", "second")
	hurry      = bus.NewCommand[time.Duration]("sundial", "hurry")
	calmDown   = bus.NewEvent[bus.None]("sundial", "calm")
)

func (s *sundial) Start(ctx *lifecycle.Context) error {
	if ctx.Fresh() {
		lifecycle.Schedule(ctx, chime, bus.None{}, lifecycle.Timer{Every: 7 * time.Millisecond})
		lifecycle.Schedule(ctx, realSecond, bus.None{}, lifecycle.Timer{Every: time.Second, Real: true})
	}
	return nil
}

func (s *sundial) Tick(ctx *lifecycle.Context, dt time.Duration) error {
	s.Ticks++
	return s.note(ctx, dt)
}

func (s *sundial) note(ctx *lifecycle.Context, what any) error {
	if len(s.Notes) < 100 {
		s.Notes = append(s.Notes, fmt.Sprint(ctx.GameTime(), what))
	}
	return nil
}

func sundialGame(version string, tickRate int) *lifecycle.Game {
	return &lifecycle.Game{
		Name: "sundial", Version: version, TickRate: tickRate, AutosaveEvery: time.Minute,
		Types: []lifecycle.Type{lifecycle.Define[sundial]("sundial",
			lifecycle.On(chime, func(s *sundial, ctx *lifecycle.Context, _ bus.None) error { return s.note(ctx, "chime") }),
			lifecycle.On(realSecond, func(s *sundial, _ *lifecycle.Context, _ bus.None) error { s.Seconds++; return nil }),
			lifecycle.Handle(hurry, func(_ *sundial, ctx *lifecycle.Context, until time.Duration) error {
				lifecycle.SetSpeed.Send(ctx, lifecycle.Speed{Full: true})
				lifecycle.Schedule(ctx, calmDown, bus.None{}, lifecycle.Timer{After: until})
				return nil
			}),
			lifecycle.On(calmDown, func(_ *sundial, ctx *lifecycle.Context, _ bus.None) error {
				lifecycle.SetSpeed.Send(ctx, lifecycle.Speed{Factor: 1})
				return nil
			}))},
		Setup: func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, state.IDFor("sundial"), &sundial{})
			return nil
		},
	}
}

func atSpeed(t *testing.T, game *lifecycle.Game, factor float64) *gametest.Game {
	g := gametest.Start(t, game)
	gametest.Send(g, lifecycle.SetSpeed, lifecycle.Speed{Factor: factor})
	return g
}

func TestSpeedScalesTicksAndGameTimersAndNoRealOnes(t *testing.T) {
	for factor, ticks := range map[float64]int{0.001: 0, 0.25: 25, 1: 100, 3: 300} {
		g := atSpeed(t, sundialGame("1", 50), factor)
		g.Advance(2 * time.Second)
		status := gametest.Ask(g, lifecycle.GetStatus, bus.None{})
		assert.InDelta(t, 2*factor, status.GameTime, 1e-9)
		assert.Equal(t, factor == 1, status.Speed == 0)
		assert.Equal(t, ticks, gametest.Only[sundial](g).Ticks)
		assert.Equal(t, 2, gametest.Only[sundial](g).Seconds)
	}
}

func TestAGamePlaysTheSameAtAnySpeeds(t *testing.T) {
	random := rand.New(rand.NewPCG(16, 16))
	factors := []float64{0.001, 0.333, 1.001, 7, 999.999, 123456.789, 1e6}
	for _, tickRate := range []int{60, 144, 10_000} {
		game := sundialGame("1", tickRate)
		normal := gametest.Start(t, game)
		normal.Tick(120)
		for range 5 {
			g := gametest.Start(t, game)
			for gametest.Only[sundial](g).Ticks < 120 {
				gametest.Send(g, lifecycle.SetSpeed, lifecycle.Speed{Factor: factors[random.IntN(len(factors))]})
				g.Tick(1 + random.IntN(20))
			}
			require.Equal(t, gametest.Only[sundial](normal).Notes, gametest.Only[sundial](g).Notes)
		}
	}
}

func TestTickCountsTicksAtAnySpeed(t *testing.T) {
	for _, factor := range []float64{0.3, 7, 1e6} {
		g := atSpeed(t, sundialGame("1", 60), factor)
		for n := 1; n <= 100; n++ {
			g.Tick(1)
			require.Equal(t, n, gametest.Only[sundial](g).Ticks, factor)
		}
	}
}

func TestAGameCanHurryUntilATimerFires(t *testing.T) {
	g := gametest.Start(t, sundialGame("1", 50))
	gametest.Send(g, hurry, 2*time.Second)
	g.Advance(time.Second + time.Millisecond)
	assert.Equal(t, 150, gametest.Only[sundial](g).Ticks)
	gametest.Expect(g, lifecycle.SpeedChanged, lifecycle.Speed{Factor: 1e6, Full: true}, lifecycle.Speed{Factor: 1})
}

func TestAPauseStopsAFastGameAndKeepsItsSpeed(t *testing.T) {
	g := atSpeed(t, sundialGame("1", 50), 4)
	gametest.Send(g, lifecycle.Pause, lifecycle.PauseRequest{Paused: true})
	g.Advance(time.Second)
	assert.Zero(t, gametest.Only[sundial](g).Ticks)
	gametest.Send(g, lifecycle.Pause, lifecycle.PauseRequest{})
	g.Advance(time.Second)
	assert.Equal(t, 200, gametest.Only[sundial](g).Ticks)
}

func TestTheSpeedIsPartOfTheSavedGame(t *testing.T) {
	ticksInASecond := func(g *gametest.Game) int {
		before := gametest.Only[sundial](g).Ticks
		g.Advance(time.Second)
		return gametest.Only[sundial](g).Ticks - before
	}
	g := atSpeed(t, sundialGame("1", 50), 2)
	g.Save("fast")
	gametest.Send(g, lifecycle.NewGame, bus.None{})
	assert.Equal(t, 50, ticksInASecond(g))
	g.Load("fast")
	assert.Equal(t, 100, ticksInASecond(g))
	gametest.Expect(g, lifecycle.SpeedChanged, lifecycle.Speed{Factor: 2}, lifecycle.Speed{Factor: 1}, lifecycle.Speed{Factor: 2})

	g.Restart(sundialGame("1", 50))
	gametest.Expect(g, lifecycle.SpeedChanged, lifecycle.Speed{Factor: 2})
	for _, version := range []string{"1", "2"} {
		assert.Equal(t, 100, ticksInASecond(g))
		before := gametest.Ask(g, lifecycle.GetStatus, bus.None{})
		g.Crash()
		g.Restart(sundialGame(version, 50))
		assert.Equal(t, before, gametest.Ask(g, lifecycle.GetStatus, bus.None{}))
	}
	assert.Equal(t, 100, ticksInASecond(g))
}

func TestAutosavesKeepToThePlayersTimeAtAnySpeed(t *testing.T) {
	for _, factor := range []float64{0.01, 50} {
		g := gametest.Start(t, &lifecycle.Game{Name: "idle"})
		gametest.Send(g, lifecycle.SetSpeed, lifecycle.Speed{Factor: 1.5})
		g.Advance(time.Minute)
		gametest.Send(g, lifecycle.SetSpeed, lifecycle.Speed{Factor: 1})
		g.Advance(time.Minute)
		gametest.Send(g, lifecycle.SetSpeed, lifecycle.Speed{Factor: factor})
		g.Advance(3*time.Minute - time.Second)
		gametest.Expect(g, lifecycle.SaveWritten)
		g.Advance(time.Second)
		gametest.Expect(g, lifecycle.SaveWritten, lifecycle.SlotRequest{Slot: "auto"})
	}
}

func TestAFastGameGetsRecoveryPointsByGameTime(t *testing.T) {
	points := func(factor float64) int {
		g := atSpeed(t, &lifecycle.Game{Name: "idle"}, factor)
		for range 20 {
			g.Advance(500 * time.Millisecond)
			gametest.Ask(g, lifecycle.GetStatus, bus.None{})
		}
		g.Crash()
		log, err := replay.Open(g.Dir())
		require.NoError(t, err)
		defer log.Close()
		return len(log.Keyframes())
	}
	assert.Equal(t, points(1)+2, points(6))
	assert.Equal(t, points(1)+10, points(1000), "at most one a second")
}

func TestGameTimeCannotOverflowAtFullSpeed(t *testing.T) {
	g := atSpeed(t, &lifecycle.Game{Name: "idle"}, 1e6)
	g.Advance(1000 * time.Hour)
	const century = 100 * 365 * 24 * time.Hour
	assert.InDelta(t, century.Seconds(), gametest.Ask(g, lifecycle.GetStatus, bus.None{}).GameTime, 1000*3600)
	g.View(func(ctx *lifecycle.Context) { assert.GreaterOrEqual(t, ctx.GameTime(), century) })
}

func TestABadSpeedIsRefused(t *testing.T) {
	g := gametest.Start(t, sundialGame("1", 50))
	for _, factor := range []float64{0, -1, 0.0009, 1e6 + 1, math.NaN(), math.Inf(1), math.Inf(-1)} {
		err := gametest.Try(g, lifecycle.SetSpeed, lifecycle.Speed{Factor: factor})
		require.ErrorIs(t, err, bus.ErrBadPayload)
		require.ErrorContains(t, err, "want 0.001 to 1000000")
	}
	require.ErrorContains(t, gametest.Try(g, lifecycle.SetSpeed, lifecycle.Speed{Factor: 2, Full: true}), "not both")
	require.ErrorIs(t, gametest.Try(g.AsPlayer("eve"), lifecycle.SetSpeed, lifecycle.Speed{Factor: 2}), bus.ErrForbidden)
	gametest.Expect(g, lifecycle.SpeedChanged)
}
