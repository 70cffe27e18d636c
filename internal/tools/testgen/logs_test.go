package testgen_test

import (
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/testkit/replaytest"
	"github.com/reprise/reprise/internal/tools/testgen/testdata/shop"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

const cooked = "the books are cooked"

var none bus.None

// story is a way to come by a log with a fault.
type story struct {
	name     string
	fails    string // what its test prints, while the bug is there
	needsLog bool
	record   func(t *testing.T) (dir string, from uint64)
}

// play records a game that goes on after a failure, as a player's does.
func play(t *testing.T, options ...gametest.Option) *gametest.Game {
	shop.World = new("stall")
	unchecked := *shop.Game
	unchecked.Invariants = nil
	return gametest.Start(t, &unchecked, append(options, gametest.Lenient(), gametest.NoReplay())...)
}

func stop(g *gametest.Game) (dir string, from uint64) {
	g.Crash()
	return g.Dir(), 0
}

// audit ends a log with the panic that depends on all before it.
func audit(t *testing.T, g *gametest.Game) (dir string, from uint64) {
	require.ErrorContains(t, gametest.Try(g, shop.Audit, gametest.Ask(g, shop.Trail, none)), cooked)
	return stop(g)
}

// asFind copies a log, says what was found in it, and lets more add inputs.
func asFind(t *testing.T, g *gametest.Game, find *eventlog.Find, more func(h *machine.Host, give func(time.Duration, bus.Message))) (dir string, from uint64) {
	g.Crash()
	log, dir := replaytest.Open(t, g.Dir()), t.TempDir()
	first, err := log.Keyframe(0)
	require.NoError(t, err)
	h, err := machine.Restore(machine.WithApplication(shop.Game), machine.Options{}, first)
	require.NoError(t, err)
	header := log.Header()
	header.Find = find
	w, err := logfile.Create(dir, header, first, logfile.Options{NoSync: true})
	require.NoError(t, err)
	give := func(at time.Duration, in bus.Message) {
		out, err := h.Step(at, &in)
		require.NoError(t, err)
		require.NoError(t, w.Append(out.Step))
	}
	for step, err := range log.Steps(0) {
		require.NoError(t, err)
		give(step.Time, *step.Input())
	}
	if more != nil {
		more(h, give)
	}
	require.NoError(t, w.Close())
	return dir, 0
}

func owners[P any](command bus.Command[P], payload P) bus.Message {
	m := replaytest.Input(command, payload)
	m.Source = bus.SourceOwner
	return m
}

func playEverything(t *testing.T) (string, uint64) {
	g := play(t, gametest.Seed(42), gametest.Hold("quote"))
	ada := g.AsPlayer("ada")
	ada.SetPresent(true)
	gametest.Send(ada, shop.Buy, shop.Order{Note: `a "big" one`, Wares: []shop.Ware{shop.Sword{Edge: 0.1}, shop.Coins(3)}})
	gametest.Send(g, shop.Stock.To(state.IDFor("frontstall")), "hats")
	gametest.Send(g, shop.Wind, none)
	g.Tick(7)
	gametest.Send(g, shop.Quote, 1)
	gametest.Send(g, shop.Quote, 2)
	g.Advance(1500 * time.Millisecond)
	gametest.Publish(g.As(bus.SourceAdapter), application.Changed, application.Change{Subject: "focus"})
	g.Run("quote#2")
	g.Fail("quote", errors.New("no line"))
	g.Save("one")
	g.LoadScene("back")
	g.Load("one")
	ada.SetPresent(false)
	return audit(t, g)
}

var stories = []story{
	{"everything", cooked, false, playEverything},
	{"odd_values", cooked, false, func(t *testing.T) (string, uint64) {
		g := play(t, gametest.Date(time.Date(2031, 2, 3, 4, 5, 6, 7, time.UTC)))
		text := "`\"); panic(1) // \n\r\x00\ufeff\u202e é"
		gametest.Send(g.As("client:till"), shop.Buy, shop.Order{
			Note: text, Counts: map[string][2]int{text: {1, math.MinInt32}, "": {}}, Tip: new(int64(math.MaxInt64)),
			Gift: &shop.Order{Wares: []shop.Ware{nil}}, Wait: -90 * time.Second, For: state.IDFor("till"), Wrap: []byte{0xff, 0},
		})
		gametest.Send(g, shop.Book, time.Unix(1e9, 5).UTC())
		g.Submit(bus.Message{Kind: bus.KindEvent, Topic: "mod.hello", Data: []byte("{\"a\":\"`\"}")})
		gametest.Send(g, shop.Quote, 0)
		gametest.Send(g, shop.Wind, none)
		g.Suspend(time.Hour)
		gametest.Send(g, lifecycle.SetSpeed, lifecycle.Speed{Factor: 2.5})
		g.Advance(time.Second / 60 * 2)
		return audit(t, g)
	}},
	{"slow_tasks", cooked, true, func(t *testing.T) (string, uint64) {
		g := play(t, gametest.Hold("quote", gametest.SaveWriter))
		gametest.Send(g, shop.Quote, 1)
		gametest.Begin(g, lifecycle.WriteSave, lifecycle.SaveRequest{Slot: "one"})
		gametest.Send(g, shop.Buy, shop.Order{})
		g.Run(gametest.SaveWriter)
		gametest.Begin(g, lifecycle.WriteSave, lifecycle.SaveRequest{Slot: "two"})
		g.Fail(gametest.SaveWriter, bus.ErrFailed.Withf("the disk is full"))
		require.Error(t, gametest.Try(g, lifecycle.LoadSave, lifecycle.SlotRequest{Slot: "two"}))
		g.Advance(61 * time.Second) // the quote times out
		shop.World = new(strings.Repeat("long", 2000))
		gametest.Send(g, shop.Quote, 2)
		g.Run("quote")
		gametest.Send(g, shop.Quote, 3) // it is still pending at the end
		return audit(t, g)
	}},
	{"from_a_slot", cooked, true, func(t *testing.T) (string, uint64) {
		g := play(t)
		gametest.Send(g, shop.Buy, shop.Order{Note: "before"})
		g.Save("old")
		g.Restart(shop.Game, gametest.Load("old"), gametest.Lenient(), gametest.NoReplay())
		gametest.Send(g, shop.Buy, shop.Order{Note: "after"})
		return audit(t, g)
	}},
	{"mid_game", cooked, true, func(t *testing.T) (string, uint64) {
		g := play(t, gametest.Hold("quote"))
		gametest.Send(g, shop.Wind, none)
		gametest.Send(g, shop.Quote, 1)
		g.Tick(3)
		from := gametest.Begin(g, shop.Buy, shop.Order{}).Reply().Seq
		g.Tick(3)
		g.Release()
		dir, _ := audit(t, g)
		return dir, from
	}},
	{"recovered", cooked, true, func(t *testing.T) (string, uint64) {
		g := play(t, gametest.Hold("quote"))
		gametest.Send(g, shop.Quote, 1)
		g.Crash()
		g.Restart(shop.Game, gametest.Date(time.Date(2002, 1, 1, 0, 0, 0, 0, time.UTC)), gametest.Lenient(), gametest.NoReplay())
		return audit(t, g)
	}},
	{"real_node", cooked, false, func(t *testing.T) (string, uint64) {
		dir := t.TempDir()
		node := replaytest.Start(t, shop.Game, dir)
		replaytest.Play(t, node, replaytest.Input(shop.Stock.To(state.IDFor("frontfront")), "hats"), replaytest.Input(lifecycle.WriteSave, lifecycle.SaveRequest{Slot: "one"}),
			replaytest.Input(lifecycle.LoadSave, lifecycle.SlotRequest{Slot: "one"}), replaytest.Input(shop.Stock.To(state.IDFor("frontfront")), "hats"))
		trail, err := shop.Trail.Call(t.Context(), node, none)
		require.NoError(t, err)
		require.ErrorContains(t, shop.Audit.Call(t.Context(), node, trail), cooked)
		require.NoError(t, node.Close())
		return dir, 0
	}},
	{"crash", "the till has -1", false, func(t *testing.T) (string, uint64) {
		g := play(t, gametest.Hold(gametest.SaveWriter))
		gametest.Send(g, shop.Pay, 4)
		gametest.Begin(g, lifecycle.WriteSave, lifecycle.SaveRequest{Slot: "one"})
		gametest.Send(g, shop.Quote, 1)
		g.Release()
		return asFind(t, g, nil, func(h *machine.Host, give func(time.Duration, bus.Message)) {
			for _, in := range h.CrashInputs(time.Second) {
				give(time.Second, in)
			}
			give(time.Second, owners(shop.Pay, -5))
		})
	}},
	{"invariant", "the till has -1", false, func(t *testing.T) (string, uint64) {
		g := play(t)
		gametest.Send(g, shop.Pay, -1)
		gametest.Send(g, shop.Pay, 1) // past the fault
		return stop(g)
	}},
	{"wall_clock", "does not replay", false, func(t *testing.T) (string, uint64) {
		g := play(t)
		gametest.Send(g, shop.Stamp, none)
		return asFind(t, g, &eventlog.Find{Kind: "unsteady", What: "two runs differ"}, nil)
	}},
	{"map_order", "does not replay", false, func(t *testing.T) (string, uint64) {
		g := play(t)
		gametest.Send(g, shop.Sort, none)
		return asFind(t, g, &eventlog.Find{Kind: "unsteady", What: "two runs differ"}, nil)
	}},
	{"fatal", "the floor gives way", false, func(t *testing.T) (string, uint64) {
		fall := &bus.Step{Time: time.Second, Messages: []bus.Message{owners(shop.Fall, none)}}
		return asFind(t, play(t), &eventlog.Find{Kind: "fatal", What: "the process dies", Fatal: fall}, nil)
	}},
	{"load", ".Gold goes from 0 to 1", false, func(t *testing.T) (string, uint64) {
		g := play(t)
		gametest.Send(g, shop.Mark, none)
		g.Save("one")
		g.Load("one")
		return asFind(t, g, &eventlog.Find{Kind: "load", What: "a save and a load change the game"}, nil)
	}},
}
