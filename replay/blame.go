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

	// Game, if set, is run where captures are sparse. What it makes of a stretch
	// that it does not reproduce is left out.
	Game *lifecycle.Game

	// OnBasis, if set, is told how sure the component's state is: at the first step, and
	// at each that differs in this from the one before. That comes ahead of the step's changes.
	// Where the state is Unknown, a change that is undone again is not listed. It is told
	// nothing of a guest once the game is quitting.
	OnBasis func(input uint64, at time.Duration, basis Basis)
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

	// Basis is the less sure of the two values' bases. The change was seen after this
	// step, and made by it or, where captures are sparse, by any from the seq Since on.
	// Exact says that both the values and the step are sure.
	Basis Basis
	Since uint64
	Exact bool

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
		Basis   Basis           `json:"basis"`
		Since   uint64          `json:"since"`
		Session string          `json:"session"`
	}{c.Seq, c.Subject, c.Source, seconds(c.Time), c.Field, c.From, c.To, c.Exact, c.Basis, c.Since, c.Session})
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
	last     sighting // the latest state known
	told     Basis    // what OnBasis has heard last
	ended    uint64   // the last seq of the session before
	reported []byte   // the state that the changes so far add up to
	pending  Change   // the step that gave value, if that is not yet reported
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
	info, session := log.Info(), log.Header().Session
	if b.To != 0 && b.To < info.FirstSeq {
		return nil
	}
	t := &tracker{id: b.ID, game: b.Game, log: log}
	defer t.close()
	start, first, err := t.begin(ctx, max(b.From, info.FirstSeq)-1, b.To)
	if err != nil {
		return err
	}
	restarted := b.started
	if !b.started {
		b.started, b.last, b.reported = true, first, first.state
	} else if b.last.seq == b.ended { // or else a change may still be the parent's
		b.last.seq = first.seq
	}
	b.ended = info.LastSeq

	booting, quitting := false, false
	for step, err := range log.steps(ctx, start+1, b.To) {
		if err != nil {
			return cmp.Or(log.wrap(b.report()), err)
		}
		in := step.Input()
		// A boot goes through empty and default values on its way to the saved ones.
		if booting = booting || restarted && in.Topic == bootTopic; !booting {
			if err := b.report(); err != nil {
				return log.wrap(err)
			}
		}
		booting = booting && !slices.ContainsFunc(step.Messages, func(m bus.Message) bool { return m.Topic == lifecycle.Started.Topic() })
		now, err := t.after(ctx, step)
		if err != nil {
			return err
		}
		if now.starting && b.last.state != nil {
			now.state = b.last.state // and so does a guest's
		}
		// What a guest does while the game quits comes after its last report, and is lost with it.
		quitting = quitting || t.owner != "" && info.Sealed && slices.ContainsFunc(step.Messages, isQuit)
		if b.OnBasis != nil && now.basis != b.told && now.seq >= b.From && (!quitting || b.told == "") {
			b.told = now.basis
			b.OnBasis(in.Seq, step.Time, now.basis)
		}
		if now.basis == Unknown {
			continue
		}
		if !bytes.Equal(now.state, b.last.state) {
			basis, since := now.basis.Weaker(b.last.basis), b.last.seq+1
			b.pending = Change{
				Session: session, Seq: in.Seq, Subject: subjectOf(in.Topic), Source: in.Source, Time: step.Time,
				Basis: basis, Since: since, Exact: basis.Exact() && since == in.Seq,
			}
			if now.seq < b.From {
				b.reported, b.pending = now.state, Change{}
			}
		}
		b.last = now
	}
	return log.wrap(b.report())
}

func isQuit(m bus.Message) bool { return m.Topic == lifecycle.Quit.Topic() && m.Err == nil }

// report yields the pending step's changes.
func (b *blamer) report() error {
	if b.pending.Seq == 0 {
		return nil
	}
	change, from := b.pending, b.reported
	b.pending, b.reported = Change{}, b.last.state
	differences, err := diffField(from, b.reported, b.Field)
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
