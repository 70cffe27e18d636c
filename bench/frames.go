package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bench/horde"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
)

const (
	frame    = time.Second / 60
	walkers  = 10_000
	perFrame = 200 // commands, which fill the log so that keyframes fall due
)

// walker is a monster that changes at every tick.
type walker struct{ horde.Monster }

// Tick is a hook.
func (w *walker) Tick(_ *lifecycle.Context, dt time.Duration) error {
	w.X += float64(w.Speed * dt.Seconds())
	return nil
}

func walkingGame() *lifecycle.Game {
	game := horde.Game(monsters)
	game.AutosaveEvery = 2 * time.Second
	game.Modules = []lifecycle.Module{{
		Name:  "walkers",
		Types: []lifecycle.Type{lifecycle.Define[walker]("walker")},
		Setup: func(ctx *lifecycle.Context) error {
			for i, m := range horde.Monsters(walkers) {
				lifecycle.Register(ctx, horde.ID(monsters+i), &walker{m})
			}
			return nil
		},
	}}
	return game
}

// frameTimes runs the game as an engine does, and beside it on a machine that records nothing.
func frameTimes(t *trial) []finding {
	frames, game := t.size(900, 1800), walkingGame()
	host := bootMachine(t.dir(), game)
	bare := paced(frames/3, func(i int) {
		tick, _ := host.NextTick()
		must(host.Step(time.Duration(i)*frame, &tick))
	})

	quiet := t.openWith(game, reprise.Options{Dir: t.dir(), EngineTicks: true})
	recorded := paced(frames, func(int) { check(quiet.Frame()) })
	quiet.finish(t)

	busy, inputs, saves := t.openWith(game, reprise.Options{Dir: t.dir(), EngineTicks: true}), commands(orders), 0
	stop := busy.Observe(func(s *bus.Step) { saves += savesIn(s) })
	loaded := paced(frames, func(i int) {
		check(busy.Send(inputs[i*perFrame%(distinct-perFrame):][:perFrame]...))
		check(busy.Frame())
	})
	stop()
	busy.finish(t)
	keyframes := logInfo(busy.dir).Keyframes - 2 // the first and the last are outside the frames
	expect("autosaves and keyframes fell among the frames", saves > 0 && keyframes > 0, true)

	return []finding{
		{
			What:  "What recording adds to a 60 Hz frame, with 10,000 ticking components",
			Value: 100 * float64(mean(recorded)-mean(bare)) / float64(frame), Limit: 10, Unit: "%",
			Detail: fmt.Sprintf("A mean frame takes %s ms recorded, and %s ms not", digits(millis(mean(recorded))), digits(millis(mean(bare)))),
		},
		{
			What:  "The worst frame, with 200 commands in each",
			Value: millis(slices.Max(loaded)), Limit: millis(frame), Unit: " ms",
			Detail: fmt.Sprintf("Of %d, through %d autosaves and %d keyframes", frames, saves, keyframes),
		},
	}
}

// paced calls run 60 times a second, and returns the time from when each call was due until it ended.
func paced(frames int, run func(i int)) []time.Duration {
	took, ticker := make([]time.Duration, frames), time.NewTicker(frame)
	defer ticker.Stop()
	for i := range took {
		due := <-ticker.C
		run(i)
		took[i] = time.Since(due)
	}
	return took
}

func mean(all []time.Duration) (sum time.Duration) {
	for _, d := range all {
		sum += d
	}
	return sum / time.Duration(len(all))
}
