package replay

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"runtime/pprof"
	"slices"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/lifecycle"
)

const (
	defaultRuns, maxRuns = 3, 100
	defaultSlowest       = 10

	// The runs take turns at a batch of steps. So the log is read once, and the
	// runs of one step are too far apart to meet the same disturbance.
	batchSteps, batchBytes = 1024, 16 << 20
)

// ProfileLabel is the pprof label of the samples that [Profile] causes inside a
// step. Its value is the subject of the step's input.
const ProfileLabel = "step"

// These stand in a [Cost] for a component type.
const (
	OwnWork  = "(reprise)"  // delivering messages, copying components for a command or a save, restoring them
	Builders = "(builders)" // Setup, and the builders of scenes
)

// ProfileOptions say what [Profile] measures.
type ProfileOptions struct {
	// From and To limit it to the steps that hold these seqs, and those between. Zero is an open end.
	From, To uint64
	// Runs is how often each step is run, from 1 to 100. The fastest run counts. The
	// default is 3. Each run keeps a game of its own in memory.
	Runs int
	// Slowest is how many steps [Timings] lists. The default is 10.
	Slowest int
	// Each, if set, is given every step, in order, without its Functions.
	Each func(StepTime)
	// Progress, if set, is told how many messages are done.
	Progress func(done, total uint64)

	now func() time.Duration
}

// Timings say where a game's time went. Each list has the costliest first.
type Timings struct {
	Steps     int           `json:"steps"`
	Took      time.Duration `json:"took_ns"`
	Types     []Cost        `json:"types"`
	Functions []Cost        `json:"functions"`
	Slowest   []StepTime    `json:"slowest"`
}

// Cost is the time in a component type's hooks and handlers, or in one of them.
// It leaves out the others that those cause to run, as by a query or a spawn.
type Cost struct {
	Type     string        `json:"type"`
	Function string        `json:"function,omitempty"`
	Calls    int           `json:"calls"`
	Took     time.Duration `json:"took_ns"`
}

// StepTime is how long one step took. Seq, Subject and Time are those of its input.
type StepTime struct {
	Seq       uint64        `json:"seq"`
	Subject   string        `json:"subject"`
	Time      time.Duration `json:"time_ns"`
	Took      time.Duration `json:"took_ns"`
	Functions []Cost        `json:"functions,omitempty"`
}

// Profile runs the host's steps again, and times them. Reading the log and comparing
// with it are not timed. If this build sends other messages than were recorded, the
// error is a [*Divergence].
func Profile(ctx context.Context, game *lifecycle.Game, log *Log, o ProfileOptions) (*Timings, error) {
	if o.Runs < 0 || o.Runs > maxRuns || o.Slowest < 0 {
		return nil, fmt.Errorf("cannot list %d steps from %d runs: give at least 1 step, and 1 to %d runs", o.Slowest, o.Runs, maxRuns)
	}
	if began := time.Now(); o.now == nil {
		o.now = func() time.Duration { return time.Since(began) }
	}
	info := log.Info()
	first, err := log.Step(cmp.Or(o.From, info.FirstSeq))
	if err != nil {
		return nil, err
	}
	o.From, o.To, o.Slowest = first.Input().Seq, min(cmp.Or(o.To, info.LastSeq), info.LastSeq), cmp.Or(o.Slowest, defaultSlowest)
	p := &profiler{ProfileOptions: o, totals: map[Cost]Cost{}, timings: Timings{Slowest: []StepTime{}}}
	for range cmp.Or(o.Runs, defaultRuns) {
		watch, copied := timed(machine.WithApplication(game), o.now)
		player, err := NewPlayer(copied, log)
		if err != nil {
			return nil, err
		}
		defer player.Close()
		if err := player.Jump(ctx, o.From-1); err != nil {
			return nil, err
		}
		p.runs = append(p.runs, timedRun{watch, player})
	}
	if err := p.runAll(ctx, log); err != nil {
		return nil, err
	}
	return p.summary(), nil
}

type profiler struct {
	ProfileOptions
	runs    []timedRun
	totals  map[Cost]Cost // by type and function
	timings Timings
}

type timedRun struct {
	watch  *stopwatch
	player *Player
}

func (p *profiler) runAll(ctx context.Context, log *Log) error {
	var batch []*bus.Step
	size := 0
	for step, err := range log.steps(ctx, p.From, p.To) {
		if err != nil {
			return err
		}
		batch = append(batch, machine.CloneStep(&bus.Step{Time: step.Time, Messages: step.Messages}))
		for i := range step.Messages {
			size += recordOverhead + len(step.Messages[i].Data) + len(step.Messages[i].Blob)
		}
		if len(batch) == batchSteps || size > batchBytes {
			if err := p.runBatch(ctx, batch); err != nil {
				return err
			}
			batch, size = batch[:0], 0
		}
	}
	return p.runBatch(ctx, batch)
}

func (p *profiler) runBatch(ctx context.Context, batch []*bus.Step) error {
	best := make([]StepTime, len(batch))
	for n, run := range p.runs {
		for i, step := range batch {
			took, err := run.play(ctx, step)
			if err != nil {
				return err
			}
			if b := &best[i]; n == 0 || took < b.Took {
				b.Took, b.Functions = took, b.Functions[:0]
				for _, f := range run.watch.called {
					b.Functions = append(b.Functions, run.watch.functions[f])
				}
			}
		}
	}
	for i, step := range batch {
		best[i].Seq, best[i].Subject, best[i].Time = step.Input().Seq, subjectOf(step.Input().Topic), step.Time
		if p.count(best[i]); p.Progress != nil {
			p.Progress(min(step.LastSeq(), p.To)-p.From+1, p.To-p.From+1)
		}
	}
	return nil
}

// play times one step. It takes no capture, which is the log's work and not the game's.
func (t timedRun) play(ctx context.Context, recorded *bus.Step) (took time.Duration, err error) {
	r := t.player.runner
	defer r.guard(&err)
	in := r.recorded.Input(recorded.Input())
	var out *machine.Output
	pprof.Do(ctx, pprof.Labels(ProfileLabel, subjectOf(in.Topic)), func(context.Context) {
		t.watch.start()
		out, err = r.machine.Step(recorded.Time, in)
		took = t.watch.stop()
	})
	if err == nil && machine.FirstDifference(recorded.Messages, out.Step.Messages, r.recorded.SameMessage) < 0 {
		return took, ctx.Err()
	}
	return 0, explain(ctx, r.game, r.log, recorded)
}

// explain plays a step that has come out differently once more, to say what differs.
func explain(ctx context.Context, game *lifecycle.Game, log *Log, recorded *bus.Step) error {
	player, err := NewPlayer(game, log)
	if err != nil {
		return err
	}
	defer player.Close()
	if err := player.Seek(ctx, recorded.Input().Seq-1); err != nil {
		return err
	}
	if _, err := player.Next(ctx); err != nil {
		return err
	}
	d := divergedIn(recorded)
	d.Note = "this build plays the step differently from one run to the next"
	return d
}

func (p *profiler) count(step StepTime) {
	t := &p.timings
	t.Steps, t.Took = t.Steps+1, t.Took+step.Took
	for _, cost := range step.Functions {
		addCost(p.totals, cost)
	}
	place, _ := slices.BinarySearchFunc(t.Slowest, step, func(a, b StepTime) int { return cmp.Or(cmp.Compare(b.Took, a.Took), cmp.Compare(a.Seq, b.Seq)) })
	if place < p.Slowest {
		t.Slowest = slices.Insert(t.Slowest[:min(len(t.Slowest), p.Slowest-1)], place, step)
	}
	if step.Functions = nil; p.Each != nil {
		p.Each(step)
	}
}

func addCost(totals map[Cost]Cost, cost Cost) {
	name := Cost{Type: cost.Type, Function: cost.Function}
	cost.Calls, cost.Took = cost.Calls+totals[name].Calls, cost.Took+totals[name].Took
	totals[name] = cost
}

func (p *profiler) summary() *Timings {
	t, types := &p.timings, map[Cost]Cost{}
	for _, cost := range p.totals {
		cost.Function = ""
		addCost(types, cost)
	}
	t.Types, t.Functions = slices.SortedFunc(maps.Values(types), costliestFirst), slices.SortedFunc(maps.Values(p.totals), costliestFirst)
	for _, step := range t.Slowest {
		slices.SortFunc(step.Functions, costliestFirst)
	}
	return t
}

func costliestFirst(a, b Cost) int {
	return cmp.Or(cmp.Compare(b.Took, a.Took), cmp.Compare(a.Type, b.Type), cmp.Compare(a.Function, b.Function))
}
