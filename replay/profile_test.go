package replay_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
	cave "github.com/reprise/reprise/internal/testkit/replaytest"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
	"github.com/reprise/reprise/state"
)

// millClock is the time that the mill's functions say they take.
type millClock struct {
	now    time.Duration
	reads  int
	grinds int
	pause  int // the one grind that meets a pause of a second
}

func (c *millClock) read() time.Duration {
	c.reads++
	return c.now
}

var (
	grind = bus.NewCommand[int]("mill", "grind")
	weigh = bus.NewQuery[bus.None, int]("mill", "weigh")
)

type (
	millstone struct{}
	scale     struct{}
	sail      struct {
		clock *millClock `reprise:"transient"`
	}
)

func (s *sail) Tick(*lifecycle.Context, time.Duration) error {
	if s.clock != nil {
		s.clock.now += time.Microsecond
	}
	return nil
}

func (c *millClock) grind(_ *millstone, ctx *lifecycle.Context, ms int) error {
	if c.grinds++; c.grinds == c.pause {
		c.now += time.Second
	}
	_, err := weigh.Ask(ctx, bus.None{})
	c.now += time.Duration(ms) * time.Millisecond
	return err
}

func (c *millClock) weigh(*scale, *lifecycle.Context, bus.None) (int, error) {
	c.now += time.Millisecond
	return 1, nil
}

const sails = 100

func (c *millClock) game() *lifecycle.Game {
	return &lifecycle.Game{
		Name: "mill", TickRate: 10,
		Types: []lifecycle.Type{
			lifecycle.Define[millstone]("millstone", lifecycle.Handle(grind, c.grind)),
			lifecycle.Define[scale]("scale", lifecycle.Answer(weigh, c.weigh)),
			lifecycle.Define[sail]("sail"),
		},
		Setup: func(ctx *lifecycle.Context) error {
			c.now += 2 * time.Millisecond
			lifecycle.Register(ctx, state.IDFor("millstone"), &millstone{})
			lifecycle.Register(ctx, state.IDFor("scale"), &scale{})
			for i := range sails {
				lifecycle.Register(ctx, state.IDFor(string(rune('a'+i))), &sail{c})
			}
			return nil
		},
	}
}

// millLog has three grinds, of 3, 40 and 5 ms, with a second of ticks after each.
func millLog(t *testing.T) (log *replay.Log, seqs []uint64) {
	g := gametest.Start(t, new(millClock).game(), gametest.NoReplay())
	for _, ms := range []int{3, 40, 5} {
		seqs = append(seqs, gametest.Begin(g, grind, ms).Reply().Seq)
		g.Advance(time.Second)
	}
	g.Crash()
	return cave.Open(t, g.Dir()), seqs
}

func TestProfileNamesTheSlowStepAndItsCode(t *testing.T) {
	log, seqs := millLog(t)
	clock := new(millClock)
	var each []replay.StepTime
	o := replay.ProfileOptions{Slowest: 2, Each: func(s replay.StepTime) { each = append(each, s) }}
	timings, err := replay.Profile(t.Context(), clock.game(), log, o.WithClock(clock.read))
	require.NoError(t, err)

	const ms = time.Millisecond
	require.Equal(t, replay.StepTime{Seq: seqs[1], Subject: "app.mill.grind", Time: time.Second, Took: 41 * ms, Functions: []replay.Cost{
		{Type: "millstone", Function: "replay_test.(*millClock).grind", Calls: 1, Took: 40 * ms},
		{Type: "scale", Function: "replay_test.(*millClock).weigh", Calls: 1, Took: ms},
		{Type: replay.OwnWork, Calls: 1},
	}}, timings.Slowest[0])
	require.Len(t, timings.Slowest, 2)
	require.Equal(t, seqs[2], timings.Slowest[1].Seq)
	require.Equal(t, []replay.Cost{
		{Type: "millstone", Calls: 3, Took: 48 * ms},
		{Type: "sail", Calls: 30 * sails, Took: 3 * ms},
		{Type: "scale", Calls: 3, Took: 3 * ms},
		{Type: replay.Builders, Calls: 2, Took: 2 * ms},
	}, timings.Types[:4])
	require.Equal(t, 56*ms, timings.Took)

	require.Len(t, each, timings.Steps)
	require.Contains(t, each, replay.StepTime{Seq: seqs[0], Subject: "app.mill.grind", Took: 4 * ms})
	require.Less(t, clock.reads, 30*sails, "a run of Ticks reads the clock once")
}

func TestProfilePassesOverOnePause(t *testing.T) {
	log, seqs := millLog(t)
	slowest := func(runs, pause int) uint64 {
		clock := &millClock{pause: pause}
		timings, err := replay.Profile(t.Context(), clock.game(), log, replay.ProfileOptions{Runs: runs}.WithClock(clock.read))
		require.NoError(t, err)
		return timings.Slowest[0].Seq
	}
	require.Equal(t, seqs[0], slowest(1, 1), "a single run is fooled")
	for pause := 1; pause <= 9; pause++ {
		require.Equal(t, seqs[1], slowest(0, pause))
	}
}

func TestProfileKeepsToItsRange(t *testing.T) {
	log, seqs := millLog(t)
	clock := new(millClock)
	o := replay.ProfileOptions{From: seqs[2] + 1, To: seqs[2] + 1}
	timings, err := replay.Profile(t.Context(), clock.game(), log, o.WithClock(clock.read))
	require.NoError(t, err)
	require.Equal(t, 1, timings.Steps)
	require.Equal(t, 6*time.Millisecond, timings.Took)

	_, err = replay.Profile(t.Context(), clock.game(), log, replay.ProfileOptions{From: 9999})
	require.ErrorIs(t, err, replay.ErrOutside)
}

func TestProfileCountsEveryStepOfALongLog(t *testing.T) {
	clock := new(millClock)
	g := gametest.Start(t, clock.game(), gametest.NoReplay())
	from := g.Messages()[len(g.Messages())-1].Seq + 1
	g.Tick(2500)
	g.Crash()
	next := from
	timings, err := replay.Profile(t.Context(), clock.game(), cave.Open(t, g.Dir()), replay.ProfileOptions{From: from, Each: func(s replay.StepTime) {
		require.Equal(t, next, s.Seq)
		next++
	}})
	require.NoError(t, err)
	require.Equal(t, 2500, timings.Steps)
}

func TestProfileRefusesABuildThatPlaysDifferently(t *testing.T) {
	dir := t.TempDir()
	seqs := cave.Record(t, cave.Rules{}.Game(), dir, cave.By(cave.Walk, 1), cave.By(cave.Hit, 5))
	_, err := replay.Profile(t.Context(), cave.Rules{Armour: 1}.Game(), cave.Open(t, dir), replay.ProfileOptions{})
	d, ok := errors.AsType[*replay.Divergence](err)
	require.True(t, ok, "%v", err)
	require.Equal(t, seqs[1], d.Input.Seq)
}
