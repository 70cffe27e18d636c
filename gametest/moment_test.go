package gametest_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
)

var (
	bake  = bus.NewCommand[int]("oven", "bake")
	baked = bus.NewEvent[string]("oven", "baked")
)

// oven has all that a slot would lose or a recovery would disturb.
type oven struct {
	Rolls, Doubled []int
	Ticks, Starts  int
	Warmth         int
	Seen           []string
}

func (o *oven) Start(*lifecycle.Context) error { o.Starts++; return nil }

func (o *oven) Tick(*lifecycle.Context, time.Duration) error { o.Ticks++; return nil }

func ovenGame(heat int) *lifecycle.Game {
	return gameOf[oven](lifecycle.Unsaved(),
		lifecycle.Handle(bake, func(o *oven, ctx *lifecycle.Context, n int) error {
			if n < 0 {
				return errors.New("too cold")
			}
			o.Rolls = append(o.Rolls, heat+ctx.Rand().IntN(1000))
			double.Start(ctx, n)
			lifecycle.Schedule(ctx, baked, ctx.NewID().String(), lifecycle.Timer{After: time.Second})
			return nil
		}),
		lifecycle.On(baked, func(o *oven, ctx *lifecycle.Context, id string) error {
			o.Warmth += heat
			o.Seen = append(append(o.Seen, id, ctx.Date().String(), ctx.Now().String()), ctx.Players()...)
			return nil
		}),
		lifecycle.OnDone(double, func(o *oven, _ *lifecycle.Context, n int, _ error) error {
			o.Doubled = append(o.Doubled, n)
			return nil
		}))
}

func lastSeq(g *gametest.Game) uint64 { return g.Messages()[len(g.Messages())-1].Seq }

func TestStartAtGoesOnUnnoticed(t *testing.T) {
	goOn := func(g *gametest.Game) {
		require.Equal(t, []string{"double"}, g.Held())
		g.Advance(time.Minute / 2) // paused
		gametest.Send(g.As(bus.SourceAdapter), lifecycle.Pause, lifecycle.PauseRequest{})
		g.Release()
		gametest.Send(g, bake, 5)
		g.Advance(2 * time.Second)
	}
	game := ovenGame(0)
	was := gametest.Start(t, game, gametest.Seed(9), gametest.Date(time.Date(2031, 5, 6, 7, 0, 0, 0, time.UTC)), gametest.Hold("double"))
	was.AsPlayer("ada").SetPresent(true)
	gametest.Send(was, bake, 21)
	was.Advance(310 * time.Millisecond)
	gametest.Send(was.As(bus.SourceAdapter), lifecycle.Pause, lifecycle.PauseRequest{Paused: true})
	seq, before := lastSeq(was), len(was.Messages())
	goOn(was)
	was.Crash()
	require.Equal(t, []int{42, 10}, gametest.Only[oven](was).Doubled)
	require.Contains(t, gametest.Only[oven](was).Seen, "ada")

	log, err := replay.Open(was.Dir())
	require.NoError(t, err)
	defer log.Close()
	report, err := os.Create(filepath.Join(t.TempDir(), "report.zip"))
	require.NoError(t, err)
	_, err = log.WriteReport(report, replay.ReportOptions{})
	require.NoError(t, errors.Join(err, report.Close()))

	for _, path := range []string{was.Dir(), report.Name()} {
		g := gametest.StartAt(t, game, path, seq, gametest.Hold("double"))
		require.Empty(t, g.Messages())
		goOn(g)
		require.Equal(t, was.Messages()[before:], g.Messages())
		require.Equal(t, was.Records(), g.Records())

		g.Save("one")
		g.Load("one")
		g.Crash()
		g.Restart(game)
		g.Restart(game)
	}
}

func TestStartAtFinishesASaveThatWasUnderWay(t *testing.T) {
	game := toyGame(score)
	was := gametest.Start(t, game, gametest.Hold(gametest.SaveWriter))
	gametest.Send(was, act, bus.None{})
	gametest.Begin(was, lifecycle.WriteSave, lifecycle.SaveRequest{Slot: "one"})
	was.Crash()

	g := gametest.StartAt(t, game, was.Dir(), lastSeq(was))
	gametest.Expect(g, lifecycle.SaveWritten, lifecycle.SlotRequest{Slot: "one"})
	g.Load("one")
	require.Equal(t, 1, gametest.Only[toy](g).Score)
}

func TestStartAtIsStrictWhateverTheLogWas(t *testing.T) {
	game := toyGame(func(*toy, *lifecycle.Context) error { panic("ouch") })
	was := gametest.Start(t, game, gametest.Lenient())
	was.Crash()
	require.Contains(t, standalone(func(t gametest.TB) {
		_ = gametest.Try(gametest.StartAt(t, game, was.Dir(), lastSeq(was)), act, bus.None{})
	}), "ouch")
}

func TestStartAtSaysWhyItCannot(t *testing.T) {
	was := gametest.Start(t, ovenGame(0), gametest.Hold("double"))
	gametest.Send(was, bake, 1)
	was.Advance(time.Second / 10)
	seq := lastSeq(was)
	was.Crash()
	failure := func(game *lifecycle.Game, seq uint64, options ...gametest.Option) string {
		return standalone(func(t gametest.TB) { gametest.StartAt(t, game, was.Dir(), seq, options...) })
	}
	require.Empty(t, failure(ovenGame(0), seq))
	require.Contains(t, failure(ovenGame(0), 1), "starting or loading")
	require.Contains(t, failure(ovenGame(0), 9999), "outside the log")
	require.Contains(t, failure(ovenGame(0), seq, gametest.Seed(2)), "leave out Seed")
	require.Contains(t, failure(ovenGame(0), seq, gametest.Dir(was.Dir())), "has logs already")
}

func TestStartAtAKeyframeRunsNoStepAgain(t *testing.T) {
	was := gametest.Start(t, ovenGame(0))
	gametest.Send(was, bake, 1)
	was.Advance(1100 * time.Millisecond)
	seq, rolls := lastSeq(was), gametest.Only[oven](was).Rolls
	was.Advance(time.Second / 10)
	was.Save("one")
	was.Crash()

	failure := standalone(func(t gametest.TB) { gametest.StartAt(t, ovenGame(1), was.Dir(), seq) })
	require.Regexp(t, `(?s)cannot reach seq.*\.Warmth`, failure)
	advised := regexp.MustCompile(`seq (\d+) has a keyframe`).FindAllStringSubmatch(failure, -1)
	require.Len(t, advised, 2, failure)
	for _, match := range advised {
		keyframe, err := strconv.ParseUint(match[1], 10, 64)
		require.NoError(t, err)
		require.Equal(t, rolls, gametest.Only[oven](gametest.StartAt(t, ovenGame(1), was.Dir(), keyframe)).Rolls)
	}
}

func TestAScriptEndsTasksItself(t *testing.T) {
	g := gametest.Start(t, ovenGame(0), gametest.Scripted())
	for n := range 4 {
		gametest.Send(g, bake, n)
	}
	gametest.Send(g, bake, -1) // refused
	g.Suspend(time.Hour)
	require.Zero(t, gametest.Only[oven](g).Ticks)
	require.Len(t, g.Held(), 4, "none has timed out")
	g.Progress("double", 0.5)
	require.Equal(t, 0.5, gametest.Heard(g, lifecycle.TaskProgress)[0].Fraction)
	g.Run("double#4")
	gametest.Finish(g, "double", 70)
	gametest.Finish(g, "double", json.RawMessage("71"))
	g.Fail("double", context.Canceled)
	gametest.Finish(g, "double", 72) // none is left
	require.Equal(t, []int{6, 70, 71, 0}, gametest.Only[oven](g).Doubled)

	finish := func(end func(*gametest.Game)) string {
		return failureOf(ovenGame(0), func(g *gametest.Game) {
			g.Hold("double")
			gametest.Send(g, bake, 1)
			end(g)
		})
	}
	require.Contains(t, finish(func(g *gametest.Game) { gametest.Finish(g, "double", "two") }), "gives a int, and this result is a string")
	require.Contains(t, finish(func(g *gametest.Game) { gametest.Finish(g, "double#2", 2) }), `no task "double#2" is held`)
	require.Contains(t, finish(func(g *gametest.Game) { g.FinishAsLogged("double", g.Dir(), 1) }), "is no result of the task")
	require.Contains(t, finish(func(g *gametest.Game) { g.As(bus.SourceClock) }), "cannot send as")
}

type greedy struct {
	Gold, Crumbs int
	Content      bool
}

func (g *greedy) Start(*lifecycle.Context) error {
	if !g.Content {
		g.Gold += 10
	}
	return nil
}

func TestExpectRestored(t *testing.T) {
	reload := func(g *gametest.Game) {
		g.Save("one")
		g.Load("one")
		g.ExpectRestored("one")
	}
	game := gameOf[greedy]()
	require.Contains(t, failureOf(game, reload), "toy .Gold goes from 10 to 20")
	game.Explore.ChangedByLoad = []string{"toy"}
	require.Empty(t, failureOf(game, reload))
}

func TestExpectRestoredPassesOverWhatFollowsTheLoad(t *testing.T) {
	game := gameOf[greedy](
		lifecycle.On(lifecycle.SaveLoaded, func(_ *greedy, ctx *lifecycle.Context, _ lifecycle.SlotRequest) error {
			lifecycle.Schedule(ctx, baked, "", lifecycle.Timer{})
			return nil
		}),
		lifecycle.On(baked, func(g *greedy, _ *lifecycle.Context, _ string) error { g.Crumbs++; return nil }),
		lifecycle.Handle(bake, func(g *greedy, _ *lifecycle.Context, _ int) error { g.Content = true; return nil }))
	g := gametest.Start(t, game)
	gametest.Send(g, bake, 0)
	g.Save("one")
	g.Load("one")
	require.Equal(t, 1, gametest.Only[greedy](g).Crumbs)
	g.ExpectRestored("one")
	g.Save("one")
	g.ExpectRestored("one")
	g.Restart(game)
	g.ExpectRestored("auto")

	require.Contains(t, failureOf(gameOf[greedy](), func(g *gametest.Game) {
		g.Save("one")
		g.ExpectRestored("one")
	}), "is not the last that this session has loaded")
}

func TestStartAtWaitsForNoClient(t *testing.T) {
	game := toyGame(score)
	was := gametest.Start(t, game)
	require.NoError(t, was.As("client:map").Submit(bus.Message{Topic: "lifecycle.join", Data: []byte(`{"process":"map","barriers":["save"]}`)}).Err())
	seq := lastSeq(was)
	require.ErrorIs(t, gametest.Try(was, lifecycle.WriteSave, lifecycle.SaveRequest{Slot: "one"}), gametest.ErrNoReply)
	was.Crash()

	g := gametest.StartAt(t, game, was.Dir(), seq)
	g.Save("one")
	require.Equal(t, []string{"map"}, gametest.Ask(g, lifecycle.GetStatus, bus.None{}).Processes)
}
