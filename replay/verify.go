package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/lifecycle"
)

const (
	// progressEvery is how many messages a worker compares between two reports.
	progressEvery = 4096
	// minSegment is the fewest messages that are worth restoring a keyframe for.
	minSegment = 256
	// maxUnverified is how many processes a Result names.
	maxUnverified = 1024
)

// VerifyOptions say how hard [Verify] looks. The zero value replays once.
type VerifyOptions struct {
	// Repeat replays this many times. A range over a small map usually goes in
	// the same order, so one run proves little about it.
	Repeat int
	// Deep replays again while rebuilding components from their saved state
	// after every step, and names the one that then behaves differently.
	// It also names two components that share a pointer or a map.
	Deep bool
	// Workers is how many segments between keyframes run at once. The default
	// is one per core. With 1, the game's code never runs on two goroutines.
	Workers int

	// Break is called just before the step that holds the seq BreakAt, on the
	// goroutine that runs it. The default is [runtime.Breakpoint], which stops
	// in a debugger and ends any other process. BreakAt implies one worker.
	BreakAt uint64
	Break   func()

	// Progress is told how many messages are done, of how many in all runs. It
	// is called from several goroutines, one at a time.
	Progress func(done, total uint64)
}

// Result is what [Verify] found.
type Result struct {
	OK bool `json:"ok"`
	// Messages counts the log's messages, or those before the divergence or the broken invariant.
	Messages   uint64      `json:"messages"`
	Divergence *Divergence `json:"divergence"`
	// Broken is set if the log replays as far as a step that breaks an invariant.
	Broken *Broken `json:"broken,omitempty"`
	// Unverified names the processes whose code did not run. What they sent is
	// taken as it was recorded.
	Unverified []string `json:"unverified"`
}

// String returns the report, safe for a terminal.
func (r *Result) String() string {
	text := fmt.Sprintf("ok: %d messages replay as they were recorded", r.Messages)
	if r.Divergence != nil {
		text = r.Divergence.Error()
	} else if r.Broken != nil {
		text = r.Broken.Error()
	}
	if len(r.Unverified) > 0 {
		text += "\n  not verified, since their code did not run: " + cmdline.Text(strings.Join(r.Unverified, ", "))
	}
	return text
}

// Verify runs a session's inputs through the game again, and compares every
// message, capture and keyframe with the recorded one. Payloads are compared as
// JSON values. What an earlier release recorded goes through the game's changes,
// tags and migrations first. The game's invariants are checked after each step.
// A divergence or a broken invariant is a result and not an error.
func Verify(ctx context.Context, game *lifecycle.Game, log *Log, o VerifyOptions) (*Result, error) {
	game = machine.WithApplication(game)
	if err := machine.Check(game); err != nil {
		return nil, err
	}
	v := &verifier{game: game, log: log, options: o, segments: segmentsOf(log), processes: map[string]bool{}}
	info := log.Info()
	runs := max(o.Repeat, 1)
	if v.total = info.Messages * uint64(runs); o.Deep {
		v.total += info.Messages
	}
	if o.BreakAt != 0 && (o.BreakAt < info.FirstSeq || o.BreakAt > info.LastSeq) {
		return nil, log.outside(o.BreakAt, info.FirstSeq)
	}

	var err error
	for run := 1; run <= runs && err == nil; run++ {
		err = v.eachSegment(ctx, v.replay)
		if d := asDivergence(err); d != nil && d.partial {
			v.segments, v.options.BreakAt = []segment{{info.FirstSeq - 1, info.LastSeq}}, 0
			err = v.eachSegment(ctx, v.replay)
		}
		if d := asDivergence(err); d != nil && run > 1 {
			d.Note = strings.TrimSpace(fmt.Sprintf("%s\nthis was run %d, and the runs before it agreed: look for a range over a map, or a global variable", d.Note, run))
		}
	}
	if o.Deep {
		err = v.deep(ctx, err)
	}
	unverified := append([]string{}, slices.Sorted(maps.Keys(v.processes))...)
	if err == nil {
		unverified, err = verifyGuests(ctx, game, log, unverified, o.Deep)
	}
	result := &Result{Messages: info.Messages, Divergence: asDivergence(err), Unverified: unverified}
	switch result.Broken, _ = errors.AsType[*Broken](err); {
	case result.Divergence != nil:
		result.Messages = result.Divergence.Seq - info.FirstSeq
	case result.Broken != nil:
		result.Messages = result.Broken.Input.Seq - info.FirstSeq
	case err != nil:
		return nil, err
	}
	result.OK = err == nil
	return result, nil
}

// segment is the steps from one keyframe to a later one, or to the end.
type segment struct{ after, last uint64 }

// segmentsOf returns at least one segment, which is empty if the log is.
func segmentsOf(log *Log) []segment {
	last, marks := log.Info().LastSeq, log.Keyframes()
	var segments []segment
	after := marks[0].Seq
	for _, mark := range marks {
		if after+minSegment <= mark.Seq && mark.Seq <= last {
			segments, after = append(segments, segment{after, mark.Seq}), mark.Seq
		}
	}
	if after < last || segments == nil {
		segments = append(segments, segment{after, last})
	}
	return segments
}

type verifier struct {
	game     *lifecycle.Game
	log      *Log
	options  VerifyOptions
	segments []segment

	mu          sync.Mutex
	done, total uint64
	processes   map[string]bool
}

// eachSegment checks the segments side by side, and returns the error of the
// earliest that has one. Later ones are then abandoned.
func (v *verifier) eachSegment(ctx context.Context, check func(context.Context, segment) error) error {
	workers := cmp.Or(max(v.options.Workers, 0), runtime.GOMAXPROCS(0))
	if v.options.BreakAt != 0 {
		workers = 1
	}
	var (
		mu      sync.Mutex
		next    int
		end     = len(v.segments) // of those that still matter
		first   error
		running = map[int]context.CancelFunc{}
		group   sync.WaitGroup
	)
	for range min(workers, end) {
		group.Go(func() {
			mu.Lock()
			defer mu.Unlock()
			for next < end {
				i := next
				next++
				ctx, cancel := context.WithCancel(ctx)
				running[i] = cancel
				mu.Unlock()
				err := check(ctx, v.segments[i])
				mu.Lock()
				if err != nil && i < end {
					first, end = err, i
				}
				for j, cancel := range running {
					if j == i || j > end {
						cancel()
						delete(running, j)
					}
				}
			}
		})
	}
	group.Wait()
	return first
}

func (v *verifier) start(s segment) (*runner, error) {
	keyframe, err := v.log.Keyframe(s.after)
	if err != nil {
		return nil, err
	}
	return newRunner(v.game, v.log, keyframe)
}

// replay is the plain check of one segment.
func (v *verifier) replay(ctx context.Context, s segment) error {
	r, err := v.start(s)
	if err != nil {
		return err
	}
	err = v.walk(ctx, s, func(step *bus.Step) error {
		if seq := v.options.BreakAt; seq != 0 && step.Input().Seq <= seq && seq <= step.LastSeq() {
			if v.options.Break != nil {
				v.options.Break()
			} else {
				runtime.Breakpoint() // the next line runs the step
			}
		}
		if err := r.play(ctx, step); err != nil {
			return err
		}
		return checkInvariants(r.machine.Machine, "", step, false)
	})
	return v.blameCheck(ctx, s, err)
}

// walk visits a segment's steps, reports progress, and notes the other processes in it.
func (v *verifier) walk(ctx context.Context, s segment, visit func(*bus.Step) error) error {
	if s.last == s.after {
		return nil
	}
	reported, source := s.after, ""
	for step, err := range v.log.steps(ctx, s.after+1, s.last) {
		if err != nil {
			return err
		}
		if in := step.Input(); in.Source != source {
			source = in.Source
			if name, ok := strings.CutPrefix(source, bus.GuestPrefix); ok {
				v.saw(name)
			}
		}
		if len(step.Messages) > 1 && strings.HasPrefix(step.Input().Topic, "lifecycle.") {
			v.sawJoining(step)
		}
		if err := visit(step); err != nil {
			return err
		}
		if seq := step.LastSeq(); seq-reported >= progressEvery || seq == s.last {
			v.advance(seq - reported)
			reported = seq
		}
	}
	return nil
}

// sawJoining notes the process that joins in a step, if one does.
func (v *verifier) sawJoining(step *bus.Step) {
	for _, m := range step.Messages {
		if m.Topic != lifecycle.ProcessJoined.Topic() {
			continue
		}
		if joined, err := lifecycle.ProcessJoined.Payload(m); err == nil {
			v.saw(joined.Name)
		}
	}
}

func (v *verifier) saw(process string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if len(v.processes) < maxUnverified {
		v.processes[process] = true
	}
}

func (v *verifier) advance(messages uint64) {
	if v.options.Progress != nil {
		v.mu.Lock()
		defer v.mu.Unlock()
		v.done = min(v.done+messages, v.total)
		v.options.Progress(v.done, v.total)
	}
}
