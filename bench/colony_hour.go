package main

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/bench/colony"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
	"github.com/reprise/reprise/savestore"
	"github.com/reprise/reprise/state"
)

// handClock is a clock that moves when it is told to.
type handClock struct{ atomic.Int64 }

func (c *handClock) Now() time.Duration                     { return time.Duration(c.Load()) }
func (*handClock) Attach(context.Context, bus.Caller) error { return nil }

// odometer is a component that counts the ticks which this process runs, in any game or replay.
type odometer struct{}

var ticksRun atomic.Int64

// Tick is a hook.
func (*odometer) Tick(*lifecycle.Context, time.Duration) error {
	ticksRun.Add(1)
	return nil
}

// reach is what it took to get to some moments: the most of each.
type reach struct {
	count             int
	took, playedAgain time.Duration
}

func (r *reach) measure(work func()) {
	before := ticksRun.Load()
	r.count++
	r.took = max(r.took, timed(work))
	r.playedAgain = max(r.playedAgain, time.Duration(ticksRun.Load()-before)*frame)
}

// colonyHour plays an hour on a clock of its own, and then returns to that session. A log's
// size depends on how many frames share a block, so it syncs as often as real time would.
func colonyHour(t *trial, side, framesPerBlock int) []finding {
	game, clock := colony.Game(side), new(handClock)
	game.Modules = []lifecycle.Module{{
		Name: "odometer", Types: []lifecycle.Type{lifecycle.Define[odometer]("odometer")},
		Setup: func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, state.IDFor("odometer"), &odometer{})
			return nil
		},
	}}
	c := settlement{t.openWith(game, reprise.Options{Dir: t.dir(), EngineTicks: true, Offline: true, Adapters: []application.Adapter{clock}})}
	auto, slot, jitter := savestore.New(c.dir).Path("auto"), int64(0), rand.New(rand.NewPCG(4, 4))
	var recovery reach
	const minute, frames = 60 * 60, 60 * 60 * 60
	for i := 1; i <= frames; i++ {
		clock.Store(int64(time.Duration(i)*frame) + jitter.Int64N(int64(time.Millisecond))) // a real frame is never quite on time
		if check(c.Frame()); i%framesPerBlock == 0 {
			check(c.Sync())
		}
		if i%minute == minute/2 {
			slot = max(slot, sizeOf(auto))
		}
		if left := frames - i; left < minute && left%(7*60) == 5*60 { // at every distance from a recovery point
			c.recoverCopy(t, &recovery)
		}
	}
	check(c.Close())
	slot = max(slot, sizeOf(auto))
	kept := diskUse(filepath.Join(c.dir, "sessions"))

	var seeking reach
	for last := logInfo(c.dir).LastSeq; seeking.count < 30; {
		seq := 1 + jitter.Uint64N(last)
		seeking.measure(func() { c.withPlayer(func(p *replay.Player) { seek(t, p, seq) }) })
	}
	return []finding{
		{
			What: "Log kept, in an hour", Value: float64(kept) / 1e6, Limit: 8, Unit: " MB", headline: "An hour of log",
			Detail: fmt.Sprintf("With %d frames to a block", framesPerBlock),
		},
		{What: "A slot", Value: float64(slot) / 1e6, Limit: 1, Unit: " MB", Detail: "The largest autosave of that session"},
		{
			What: "Recovery at the end of that session", Value: recovery.took.Seconds(), Limit: 1, Unit: " s", headline: "Recovery from a crash, after that hour",
			Detail: fmt.Sprint("The slowest of ", recovery.count),
		},
		{What: "Opening its log and reaching a moment", Value: seeking.took.Seconds(), Limit: 1, Unit: " s", Detail: fmt.Sprint("The slowest of ", seeking.count)},
		{What: "Play that either runs again", Value: max(recovery.playedAgain, seeking.playedAgain).Seconds(), Limit: 30, Unit: " s", Detail: "The most"},
	}
}

// recoverCopy starts a node in a copy of the folder, which is what a crash would leave now.
func (c settlement) recoverCopy(t *trial, recovery *reach) {
	try(t.quick, func(t *trial) {
		check(c.Sync())
		o := reprise.Options{Dir: t.dir(), EngineTicks: true, Offline: true, Logger: slog.New(slog.DiscardHandler)}
		check(os.CopyFS(o.Dir, os.DirFS(c.dir)))
		var recovered settlement
		recovery.measure(func() { recovered.node = t.openWith(c.game, o) })
		recovered.expectToBe(t, c.copy(t))
	})
}

// sizeOf returns the length of a file, or 0 if it is not there.
func sizeOf(path string) int64 {
	if info, err := os.Stat(path); err == nil {
		return info.Size()
	}
	return 0
}

func logInfo(dir string) eventlog.Info {
	log := must(replay.Open(dir))
	defer log.Close()
	return log.Info()
}
