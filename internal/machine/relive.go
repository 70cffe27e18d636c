package machine

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"sort"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// This file is a guest's side of unheard.go: it turns an excerpt into records.

const reliveTask = "save.relive"

// relived is the result of going through an excerpt, beside the records.
type relived struct {
	// Losses are events that tell the game what the guest could not apply.
	Losses []bus.Message `cbor:",omitempty"`
}

// relive is the stage of a guest's load that turns an excerpt into records.
func (g *Guest) relive(j *job) error {
	result, done := takeResult(j)
	if !done {
		if !slices.ContainsFunc(j.Records, isUnheard) {
			return nil
		}
		g.startTask(j, reliveTask, "")
		return errWait
	}
	var head relived
	list, err := unpackRecords(result, &head)
	if err != nil {
		return err
	}
	for i := range list {
		list[i].Process = ""
	}
	for i := range head.Losses {
		g.courier.enqueue(&head.Losses[i])
	}
	scenes, signals := j.Scenes, j.World.Signals
	if j.Records = list; !slices.ContainsFunc(list, isWorld) { // the welcome's world stands
		return nil
	}
	j.Scenes = nil
	err = g.loader.findWorld(j, j.World.Seed)
	j.Scenes = scenes
	maps.Copy(j.World.Signals, signals)
	return err
}

func isUnheard(r state.Record) bool { return r.Type == image.UnheardType }

// reliveWork returns the code that runs an excerpt on a guest of its own.
func (m *Machine) reliveWork(j *job) workFunc {
	game, options, record := m.game, m.options, j.Records[slices.IndexFunc(j.Records, isUnheard)]
	lastSeen := slices.DeleteFunc(slices.Clone(j.Records), isUnheard)
	return func(ctx context.Context, _ Store) ([]byte, error) {
		excerpt, err := decodeExcerpt(&record)
		if err == nil && len(excerpt.Steps) == 0 {
			return packRecords(&relived{missed(excerpt.Resume, "the host's log had lost the guest's last keyframe, so the save has the records that the host last saw")}, lastSeen)
		} else if err == nil {
			var result []byte
			if result, err = runExcerpt(ctx, game, options, excerpt); err == nil {
				return result, nil
			}
		}
		return nil, bus.ErrFailed.Withf("the game was saved while this guest was away, and it cannot catch up: %v", err)
	}
}

func decodeExcerpt(r *state.Record) (*image.Excerpt, error) {
	var packed []byte
	if r.Version > 1 {
		return nil, state.ErrNewer
	} else if err := codec.Decode(r.State, &packed); err != nil {
		return nil, err
	}
	if size, err := s2.DecodedLen(packed); err != nil || size > 2*maxTaskResult {
		return nil, state.ErrDamaged
	}
	excerpt := new(image.Excerpt)
	data, err := s2.Decode(nil, packed)
	if err == nil {
		err = codec.Decode(data, excerpt)
	}
	if err == nil && slices.ContainsFunc(excerpt.Steps, func(s image.Moment) bool { return len(s.Messages) == 0 }) {
		err = state.ErrDamaged
	}
	return excerpt, err
}

func stepsOf(e *image.Excerpt) Steps {
	return func(from uint64) iter.Seq2[*bus.Step, error] {
		return func(yield func(*bus.Step, error) bool) {
			first := sort.Search(len(e.Steps), func(i int) bool { return lastSeqOf(e.Steps[i]) >= from })
			for _, s := range e.Steps[first:] {
				if !yield(&bus.Step{Time: s.Time, Messages: s.Messages}, nil) {
					return
				}
			}
		}
	}
}

func lastSeqOf(s image.Moment) uint64 { return s.Messages[len(s.Messages)-1].Seq }

// runExcerpt returns what the guest would have sent at the excerpt's end.
func runExcerpt(ctx context.Context, game *lifecycle.Game, o Options, e *image.Excerpt) ([]byte, error) {
	run := func(work *Work) bus.Message { return work.Run(ctx, nil, nil) }
	past := guestPast{game: game, options: o, feed: stepsOf(e), joined: joined{e.Resume, e.Point}, end: lastSeqOf(e.Steps[len(e.Steps)-1]), refused: map[uint64]bool{}}
	g, _, err := past.relive(run)
	if err == nil {
		err = g.finishAlone(e.End, run)
	}
	if err != nil {
		return nil, err
	}
	var head relived
	for _, sent := range g.own.Outbox {
		if sent.Topic == lifecycle.Unapplied.Topic() {
			head.Losses = append(head.Losses, bus.Message{Kind: sent.Kind, Topic: sent.Topic, Data: sent.Data})
		}
	}
	if e.Short {
		head.Losses = append(head.Losses, missed(past.end+1, "the guest was away for too long, and the save holds no message for it from here on")...)
	}
	slot, err := g.snapshot(g.freeze(), "", state.Meta{})()
	if err != nil {
		return nil, err
	}
	return packRecords(&head, slot.Records)
}

func missed(from uint64, cause string) []bus.Message {
	return []bus.Message{ownInput(lifecycle.Unapplied, "", lifecycle.UnappliedInputs{Inputs: []lifecycle.UnappliedInput{{Seq: from, Cause: cause}}})}
}

// finishAlone takes a guest that has no host through the jobs that it has yet to
// finish, and then runs its save hooks.
func (g *Guest) finishAlone(at time.Duration, run Runner) error {
	c := &catchUp{m: g.Machine, run: run, ran: func() {}}
	for waited := true; waited; {
		waited = c.runAwaited()
		// Any message makes it take up those that it has put off.
		if _, err := g.Follow(&bus.Step{Time: at, Messages: []bus.Message{{Seq: g.state.Seq}}}); err != nil {
			return err
		}
		waited = waited || g.jobs.current() != nil && g.jobs.current().Task != 0 && !g.Done()
	}
	if g.jobs.current() != nil || g.Done() {
		return fmt.Errorf("it does not get as far as the save: %w", errors.Join(g.Err(), ErrNoPast))
	}
	return g.runSaveHooks(nil)
}
