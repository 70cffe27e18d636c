package replaycmd

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/block"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/net/gateway"
	"github.com/reprise/reprise/internal/outline"
	"github.com/reprise/reprise/internal/watch"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
)

// beat is how finely publish keeps time: steps within one go out together.
const beat = 2 * time.Millisecond

// tape stands in for the host behind a gateway, and plays a recording.
type tape struct {
	log      *replay.Log
	from, to uint64 // the seqs of whole steps
	speed    float64

	played atomic.Uint64 // the last seq that is out
	asked  atomic.Bool   // a client has made itself known

	mu       sync.Mutex
	player   *replay.Player     // nil without the game's code
	doubt    func(replay.Basis) // is told of the first answer that is not exact, and is then nil
	topics   []outline.Topic
	readings []*watch.Reading // which the next block ends
}

func newTape(game *lifecycle.Game, log *replay.Log, from, to uint64, speed float64) (*tape, error) {
	first, err := log.Step(cmp.Or(from, log.Info().FirstSeq))
	if err != nil {
		return nil, err
	}
	last, err := log.Step(cmp.Or(to, log.Info().LastSeq))
	if err != nil {
		return nil, err
	}
	t := &tape{log: log, from: first.Input().Seq, to: last.LastSeq(), speed: speed}
	t.played.Store(t.from - 1)
	if game == nil {
		return t, nil
	}
	described, err := machine.Describe(machine.WithApplication(game))
	if err != nil {
		return nil, err
	}
	t.topics = described.With(machine.DescribeBuiltIn()).Topics
	t.player, err = replay.NewPlayer(game, log)
	return t, err
}

func (t *tape) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.player != nil {
		t.player.Close()
		t.player = nil
	}
}

// due returns how long after the logged clock's zero something is played.
func (t *tape) due(at time.Duration) time.Duration {
	if t.speed == 0 {
		return 0
	}
	return time.Duration(float64(at) / t.speed)
}

func (t *tape) play(ctx context.Context, to *gateway.Gateway) error {
	var zero time.Time
	for b, err := range t.Blocks(t.from) {
		if err != nil || b.First > t.to {
			return err
		}
		if zero.IsZero() {
			zero = time.Now().Add(-t.due(b.End))
		}
		if err := sleep(ctx, time.Until(zero.Add(t.due(b.End)))); err != nil {
			return err
		}
		t.played.Store(b.Last)
		to.Publish(b)
		t.endReadings()
	}
	return nil
}

// Blocks cuts the log's blocks at every beat, and at both ends of the tape. The
// cuts do not depend on from, so the feed's history is what was published.
func (t *tape) Blocks(from uint64) iter.Seq2[block.Block, error] {
	return func(yield func(block.Block, error) bool) {
		var decoder block.Decoder
		var builder block.Builder
		var last uint64 // of the steps in the builder, or 0
		var lastBeat time.Duration
		cut := func() bool {
			wanted := last >= max(from, 1)
			if last = 0; !wanted {
				builder.Reset()
				return true
			}
			return yield(builder.Seal(), nil)
		}
		for whole, err := range t.log.Blocks(from) {
			if err != nil {
				yield(block.Block{}, err)
				return
			}
			for step, err := range decoder.Steps(whole) {
				if err != nil {
					yield(block.Block{}, err)
					return
				}
				now := t.due(step.Time) / beat
				if (now != lastBeat || last == t.from-1 || last == t.to) && !cut() {
					return
				}
				builder.Add(step)
				last, lastBeat = step.LastSeq(), now
			}
			if !cut() {
				return
			}
		}
	}
}

var errRecording = bus.ErrRefused.Withf("this is a recording: it takes no inputs, and only the game's own program answers queries")

// Submit refuses every input.
func (t *tape) Submit([]bus.Message) error {
	t.asked.Store(true)
	return bus.ErrForbidden.Withf("%v", errRecording) // a sender tries a batch again after a 409
}

// Position says that no stream has begun.
func (t *tape) Position(_, _ string) gateway.Position { return gateway.Position{} }

// Seq returns the last seq that will be played.
func (t *tape) Seq() uint64 { return t.to }

// Request answers a query as of the last step that is out.
func (t *tape) Request(in bus.Message, reply func(bus.Reply)) {
	t.asked.Store(true)
	answer, err := t.Ask(in, nil)
	reply(bus.Reply{Data: answer.Data, Err: cmp.Or(answer.Err, bus.AsError(err))})
}

// Ask implements [watch.Game]. The reading may be nil.
func (t *tape) Ask(query bus.Message, reading *watch.Reading) (bus.Reply, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.asked.Store(true); t.player == nil {
		return bus.Reply{}, errRecording
	}
	err := t.player.Seek(context.Background(), t.played.Load())
	var basis replay.Basis
	if err == nil {
		basis, err = t.player.Basis(context.Background())
	}
	if err != nil {
		return bus.Reply{}, bus.ErrFailed.Withf("%v", err)
	}
	if !basis.Exact() && t.doubt != nil {
		t.doubt(basis)
		t.doubt = nil
	}
	if reading != nil {
		t.readings = append(slices.DeleteFunc(t.readings, (*watch.Reading).Over), reading)
	}
	answer, err := t.player.Call(context.Background(), query)
	if !slices.ContainsFunc(t.topics, func(topic outline.Topic) bool { return topic.Name == query.Topic && topic.Answer != nil }) {
		return answer, err // no later moment would answer it
	}
	return answer, nil
}

func (t *tape) endReadings() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, reading := range t.readings {
		reading.End()
	}
	t.readings = nil
}

// Sync has nothing to wait for.
func (t *tape) Sync(uint64) error { return nil }

// Status says that this is a recording, and how far it has played.
func (t *tape) Status() any {
	t.asked.Store(true)
	return map[string]any{"game": t.log.Header().Game, "session": t.log.Header().Session, "recording": true, "seq": t.played.Load()}
}
