package replay

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/erased"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// BlameOptions say whose history [Log.Blame] lists.
type BlameOptions struct {
	ID state.SaveID
	// Field is a path such as ".At.X", whose whole value is followed. If it is
	// empty, or its value takes over 16 KiB of state, every part that changes is
	// listed on its own, such as ".Tiles[70000].Ore".
	Field string
	// MaxValue, if set, cuts each From and To that has more bytes, and ends it in "…".
	// It is then no JSON. A map of a million tiles would otherwise take 30 MB.
	MaxValue int

	From, To    uint64 // seqs, inclusive; zero leaves that end open
	ThisSession bool   // leave the parent sessions out

	// Game, if set, is run where captures are sparse, which makes every change
	// exact for as long as this build does what was recorded.
	Game *lifecycle.Game
}

// Change is one new value of a field, and the input of the step that gave it.
type Change struct {
	Session string
	Seq     uint64
	Subject string // in the default namespace
	Source  string
	Time    time.Duration

	Field    string
	From, To json.RawMessage // nil where there is no value

	// Exact is false where captures are sparse. The change was then seen after
	// this step, and made by it or by any from the seq Since on.
	Exact bool
	Since uint64

	box[*codec.Difference] //nolint:unused // erased.Open reaches the whole values of a change that was cut
}

type box[T any] = erased.Box[T] //nolint:unused // as above

// MarshalJSON writes the fields in snake case, with time in seconds and null for no value.
func (c Change) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Seq     uint64          `json:"seq"`
		Subject string          `json:"subject"`
		Source  string          `json:"source"`
		Time    float64         `json:"time"`
		Field   string          `json:"field"`
		From    json.RawMessage `json:"from"`
		To      json.RawMessage `json:"to"`
		Exact   bool            `json:"exact"`
		Since   uint64          `json:"since"`
		Session string          `json:"session"`
	}{c.Seq, c.Subject, c.Source, seconds(c.Time), c.Field, c.From, c.To, c.Exact, c.Since, c.Session})
}

// Blame yields the changes to a component, oldest first, through the parent
// sessions and then this one. Quitting and starting again is no change, unless
// the component comes back with other values.
func (l *Log) Blame(ctx context.Context, o BlameOptions) iter.Seq2[Change, error] {
	return func(yield func(Change, error) bool) {
		b := &blamer{BlameOptions: o, yield: yield}
		if err := b.run(ctx, l); err != nil && !errors.Is(err, errStopped) {
			yield(Change{}, err)
		}
	}
}

var bootTopic = machine.BootInput(machine.BootOptions{}).Topic

// errStopped says that the caller has left the loop.
var errStopped = errors.New("stopped")

// blamer follows one record's state through steps.
type blamer struct {
	BlameOptions
	yield func(Change, error) bool

	started  bool
	captured []byte // the state as of the last capture or keyframe
	value    []byte // the latest state known
	known    uint64 // the seq after which it was
	reported []byte // the state that the changes so far add up to
	pending  Change // the step that gave value, if that is not yet reported
}

func (b *blamer) run(ctx context.Context, l *Log) error {
	if _, _, err := codec.Field(nil, b.Field); err != nil {
		return err
	}
	b.Field = cmp.Or(codec.Prefix(b.Field), b.Field)
	names, err := l.lineage(func(session *Log) bool { return b.ThisSession || session.Info().FirstSeq <= b.From })
	if err != nil {
		return err
	}
	return l.eachSession(names, func(session *Log) error { return b.follow(ctx, session) })
}

func (b *blamer) follow(ctx context.Context, log *Log) error {
	info, marks, session := log.Info(), log.Keyframes(), log.Header().Session
	if b.To != 0 && b.To < info.FirstSeq {
		return nil
	}
	start, err := log.Keyframe(max(b.From, info.FirstSeq) - 1)
	if err != nil {
		return err
	}
	b.captured, b.known = b.stateIn(start.Records, nil), start.Seq
	restarted := b.started
	if !b.started {
		b.started, b.value, b.reported = true, b.captured, b.captured
	}
	live := liveRecords{game: b.Game, log: log}
	defer live.close()

	booting := false
	for step, err := range log.steps(ctx, start.Seq+1, b.To) {
		if err != nil {
			return err
		}
		in, last := step.Input(), step.LastSeq()
		// A boot goes through empty and default values on its way to the saved ones.
		if booting = booting || restarted && in.Topic == bootTopic; !booting {
			if err := b.report(); err != nil {
				return log.wrap(err)
			}
		}
		booting = booting && !slices.ContainsFunc(step.Messages, func(m bus.Message) bool { return m.Topic == lifecycle.Started.Topic() })
		var now []byte
		ok := true
		switch {
		case step.Captured:
			now = b.stateIn(step.Capture, b.captured)
			b.captured = now
		case keyframeAt(marks, last):
			keyframe, err := log.Keyframe(last)
			if err != nil {
				return err
			}
			now = b.stateIn(keyframe.Records, nil)
			b.captured, live.lost = now, false
		default:
			if now, ok, err = live.stateAfter(ctx, last, b.ID); err != nil {
				return err
			}
		}
		if !ok {
			continue
		}
		if !bytes.Equal(now, b.value) {
			b.value = now
			b.pending = Change{Session: session, Seq: in.Seq, Subject: subjectOf(in.Topic), Source: in.Source, Time: step.Time, Since: b.known + 1, Exact: b.known+1 == in.Seq}
			if last < b.From {
				b.reported, b.pending = now, Change{}
			}
		}
		b.known = last
	}
	return log.wrap(b.report())
}

// stateIn returns a copy of the component's state in records, or else otherwise.
func (b *blamer) stateIn(records []state.Record, otherwise []byte) []byte {
	if i := slices.IndexFunc(records, func(r state.Record) bool { return r.ID == b.ID }); i >= 0 {
		return bytes.Clone(records[i].State)
	}
	return otherwise
}

// report yields the pending step's changes.
func (b *blamer) report() error {
	if b.pending.Seq == 0 {
		return nil
	}
	change, from := b.pending, b.reported
	b.pending, b.reported = Change{}, b.value
	differences, err := diffField(from, b.value, b.Field)
	if err != nil {
		return fmt.Errorf("%w: at seq %d: %w", state.ErrDamaged, change.Seq, err)
	}
	limit := cmp.Or(b.MaxValue, math.MaxInt)
	for d := range differences {
		change := change
		change.Field, change.From, change.To = d.Field, d.From.Brief(limit), d.To.Brief(limit)
		if bytes.HasSuffix(change.From, []byte("…")) || bytes.HasSuffix(change.To, []byte("…")) {
			*erased.Open(&change) = &d
		}
		if !b.yield(change, nil) {
			return errStopped
		}
	}
	return nil
}

// largeValue is the most bytes of state that are followed as one value.
const largeValue = 16 << 10

// diffField yields the differences between two states that [BlameOptions.Field] asks for.
func diffField(from, to []byte, path string) (iter.Seq[codec.Difference], error) {
	var sides [2]codec.Value
	for i, data := range [][]byte{from, to} {
		whole, err := codec.Open(data)
		if err != nil {
			return nil, err
		}
		sides[i], _ = whole.At(path) // the path has been checked
	}
	return func(yield func(codec.Difference) bool) {
		for d := range codec.Differences(sides[0], sides[1]) {
			if path != "" && max(len(sides[0]), len(sides[1])) <= largeValue {
				yield(codec.Difference{Field: path, From: sides[0], To: sides[1]})
				return
			}
			if d.Field = cmp.Or(codec.Prefix(path)+codec.Prefix(d.Field), "."); !yield(d) {
				return
			}
		}
	}, nil
}

// liveRecords runs the game, if there is one, for the steps that have no capture.
type liveRecords struct {
	game   *lifecycle.Game
	log    *Log
	player *Player
	last   codec.Still
	lost   bool // this build has diverged since the last keyframe
}

func (l *liveRecords) stateAfter(ctx context.Context, seq uint64, id state.SaveID) (_ []byte, ok bool, err error) {
	if l.game == nil || l.lost {
		return nil, false, nil
	}
	if l.player == nil {
		l.player, err = NewPlayer(l.game, l.log)
	}
	if err == nil {
		err = l.player.Seek(ctx, seq)
	}
	if err != nil {
		if l.lost = asDivergence(err) != nil; l.lost {
			err = nil
		}
		return nil, false, err
	}
	now, err := l.player.runner.machine.StateOf(id, &l.last)
	return now, err == nil, err
}

func (l *liveRecords) close() {
	if l.player != nil {
		l.player.Close()
	}
}
