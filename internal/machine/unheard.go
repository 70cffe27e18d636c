package machine

import (
	"cmp"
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

// A save does not need a guest to answer. In place of its records it then holds an
// excerpt of the log: the guest's last keyframe, and all that concerns it from there
// to the cut. A guest that is later given that save goes through the excerpt as it
// would recover from the feed, and so gets the very records that it would have sent.

// These count from the last that was heard of the guest.
const (
	maxUnheardTicks    = 100_000 // later ones are left out
	maxUnheardMessages = 250_000 // past these three, the excerpt ends
	maxUnheardBytes    = 64 << 20
	maxUnheardSeqs     = 20_000_000
)

const reliveTask = "save.relive"

// excerptFor returns a function that makes the record of a guest's excerpt. If
// the logs no longer have the guest's keyframe, it is not whole, and has no steps.
func excerptFor(name string, p image.Process, past Steps, cut uint64) func() (state.Record, bool, error) {
	return func() (record state.Record, whole bool, err error) {
		e := &excerpter{name: name, source: bus.GuestPrefix + name, process: p, topics: map[string]bool{}}
		for _, topic := range p.Handles {
			e.topics[topic.Topic] = true
		}
		e.Resume, e.Point = p.Resume, p.Point
		from := min(p.Resume, cmp.Or(p.Needs, p.Resume))
		for step, err := range past(from) {
			if errors.Is(err, state.ErrDamaged) {
				whole = false
				break
			} else if err != nil {
				return record, false, err
			}
			if whole = whole || step.Input().Seq <= from; !whole || step.Input().Seq >= cut || !e.add(step, cut) {
				break
			}
		}
		if !whole {
			e.Excerpt = image.Excerpt{Resume: from, Short: true}
		}
		data, err := codec.Encode(&e.Excerpt)
		if err == nil {
			data, err = codec.Encode(s2.Encode(nil, data))
		}
		return state.Record{ID: unheardID(name), Type: image.UnheardType, Version: 1, Process: name, State: data}, whole, err
	}
}

func unheardID(process string) state.SaveID { return state.IDFor(image.UnheardType + "/" + process) }

// excerpter picks out of the host's steps what one guest would act on.
type excerpter struct {
	image.Excerpt
	name, source string
	process      image.Process
	topics       map[string]bool

	lastHeard              uint64
	ticks, messages, bytes int
}

// add reports whether there is room for more.
func (e *excerpter) add(step *bus.Step, cut uint64) bool {
	if in := step.Input(); in.Source == e.source || e.lastHeard == 0 {
		e.lastHeard, e.ticks, e.messages, e.bytes = in.Seq, 0, 0, 0
	}
	if e.Short = e.messages > maxUnheardMessages || e.bytes > maxUnheardBytes || step.LastSeq()-e.lastHeard > maxUnheardSeqs; e.Short {
		return false
	}
	kept := image.Moment{Time: step.Time}
	for i := range step.Messages {
		if m := &step.Messages[i]; m.Seq < cut && e.concerns(m) {
			kept.Messages = append(kept.Messages, cloneMessage(m))
			if m.Topic != lifecycle.Tick.Topic() && m.Source != e.source {
				e.messages, e.bytes = e.messages+1, e.bytes+len(m.Data)+len(m.Blob)
			}
		}
	}
	if e.End = step.Time; len(kept.Messages) > 0 {
		e.Steps = append(e.Steps, kept)
	}
	return true
}

func (e *excerpter) concerns(m *bus.Message) bool {
	switch m.Topic {
	case guestCapture.Topic(), guestKeyframe.Topic(), guestPoint.Topic():
		return m.Seq == e.Resume || m.Seq == e.Point
	case lifecycle.Tick.Topic():
		e.ticks++
		return e.process.Ticks && e.ticks <= maxUnheardTicks
	case barrierRaised.Topic():
		call, _ := barrierRaised.Payload(*m)
		return slices.Contains(call.Processes, e.name)
	case taskDone.Topic(), lifecycle.TaskProgress.Topic(), alarm.Topic():
		return m.Source == e.source
	}
	return m.Source == e.source || e.topics[m.Topic] || m.Topic == resume.Topic() || m.Kind == bus.KindEvent && isReserved(m.Topic)
}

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
