package gametest

import (
	"context"
	"errors"
	"fmt"
	"sort"
	"time"

	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/internal/session"
	"github.com/reprise/reprise/internal/tools/lookup"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
)

// StartAt goes on with a recorded game, from just after the step that holds seq. The seq before
// a log's first stands for its start. path is a log, a report or a data folder, and is only read.
//
// The game notices nothing: no hook runs but Rebuild, and no event is raised. Every component,
// saved or not, the timers, the generator, the clocks, the date, the pauses and the players are
// as they were. Tasks that were pending start again, unless an option holds them. The test's
// folder has none of the recorded game's slots.
func StartAt(t TB, game *lifecycle.Game, path string, seq uint64, options ...Option) *Game {
	t.Helper()
	o := gather(options)
	if o.boot.Seed != gather(nil).boot.Seed || o.boot.New || o.boot.Load != "" || !o.date.IsZero() {
		t.Fatalf("StartAt takes the game, its seed and its date from the log: leave out Seed, NewGame, Load and Date")
	}
	if err := inLog(path, seq, func(log *replay.Log) error { return o.takeMoment(game, log, seq) }); err != nil {
		t.Fatalf("%v", err)
	}
	return start(t, game, o)
}

// inLog calls read with the session that holds seq, or that starts just after it.
func inLog(path string, seq uint64, read func(*replay.Log) error) error {
	log, err := replay.Open(path)
	if err != nil {
		return err
	}
	defer log.Close()
	if seq+1 == log.Info().FirstSeq {
		return read(log)
	}
	holding, err := lookup.Holding(log, seq)
	if err != nil {
		return err
	}
	defer holding.Close()
	return read(holding)
}

func (o *options) takeMoment(game *lifecycle.Game, log *replay.Log, seq uint64) (err error) {
	o.boot.Seed = log.Header().Seed
	o.moment, o.date, err = momentAt(game, log, seq)
	if _, diverged := errors.AsType[*replay.Divergence](err); diverged {
		return fmt.Errorf("this build cannot reach seq %d of %s: %w%s", seq, log.Path(), err, adviseKeyframe(game, log, seq))
	}
	return err
}

func momentAt(game *lifecycle.Game, log *replay.Log, seq uint64) (moment *records.Keyframe, date time.Time, err error) {
	player, err := replay.NewPlayer(game, log)
	if err != nil {
		return nil, date, err
	}
	defer player.Close()
	if err = player.Jump(context.Background(), seq); err == nil {
		moment, err = player.Keyframe()
	}
	if err == nil {
		err = player.View(func(ctx *lifecycle.Context) { date = ctx.Date() })
	}
	return moment, date, err
}

// adviseKeyframe names the keyframes on either side of seq, if a test can start there.
func adviseKeyframe(game *lifecycle.Game, log *replay.Log, seq uint64) (advice string) {
	marks := log.Keyframes()
	next := sort.Search(len(marks), func(i int) bool { return marks[i].Seq > seq })
	for _, mark := range marks[max(next-1, 0):min(next+1, len(marks))] {
		if _, _, err := momentAt(game, log, mark.Seq); err == nil {
			advice += fmt.Sprintf("\nseq %d has a keyframe, so no step is run again to start there", mark.Seq)
			if mark.Seq < seq {
				advice += fmt.Sprintf("; replay test --from %d writes the inputs after it as a test", mark.Seq+1)
			}
		}
	}
	return advice
}

func (o *options) plan(c session.Config) (*session.Plan, error) {
	if o.moment != nil {
		return session.NewPlanAt(c, o.moment)
	}
	if o.scripted { // no other process will come
		alone := *c.Game
		alone.Await, c.Game = nil, &alone
	}
	return session.NewPlan(c)
}

// takeUpTasks stands for the first step of a session that goes on from a moment.
func (r *run) takeUpTasks() {
	r.t.Helper()
	r.session.StartPending()
	r.working = true
	r.takeWork()
}
