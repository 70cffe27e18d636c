package replay

import (
	"bytes"
	"context"
	"slices"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// sighting is a component's state just after a seq. It has none if the basis is Unknown.
type sighting struct {
	seq      uint64
	basis    Basis
	state    []byte // nil if the component does not exist
	starting bool   // it is a guest's, which has yet to get its saved state
}

// tracker follows one component through the steps of a session. It takes the
// state from the log where that has it, and otherwise from the game, if there is one.
type tracker struct {
	id    state.SaveID
	game  *lifecycle.Game
	log   *Log
	marks []eventlog.Mark
	still codec.Still

	captured []byte // as of the host's last capture or keyframe
	host     *Player
	lost     bool // this build has diverged since the last keyframe

	owner    string // the process that has it, if not the host
	joined   roster
	reported []byte // as of the owner's last report
	inbox    *inbox
	guest    *guestPlayer
}

// begin goes to the last keyframe at or before seq. It returns that one's seq, and the
// last sighting up to there. The steps that follow end with the one that holds to, unless that is 0.
func (t *tracker) begin(ctx context.Context, seq, to uint64) (start uint64, first sighting, err error) {
	keyframe, err := t.log.Keyframe(seq)
	if err != nil {
		return 0, first, err
	}
	start, t.marks, t.captured = keyframe.Seq, t.log.Keyframes(), t.stateIn(keyframe.Records, nil)
	first = sighting{seq: start, basis: Recorded, state: t.captured}
	if to != 0 {
		to += reportsAhead
	}
	if !t.findOwnerIn(keyframe.Records) {
		t.findOwner(ctx, start, to)
	}
	if t.owner == "" {
		return start, first, nil
	}
	t.joined, t.reported, t.inbox = rosterIn(keyframe), t.captured, t.log.inbox(t.owner, start+1, to)
	if t.game != nil {
		t.guest = newGuestPlayer(t.game, t.log, t.owner)
	}
	if _, in := t.joined[t.owner]; !in {
		return start, first, nil
	}
	if first, err = t.inGuest(ctx, start); err != nil || first.basis != Unknown {
		return start, first, err
	}
	last, err := t.log.reportedAt(ctx, t.owner, start)
	return start, sighting{seq: last.AsOf, basis: Recorded, state: t.reported}, err
}

// findOwner reads ahead to the component's first record. The walk that follows meets any error again.
func (t *tracker) findOwner(ctx context.Context, after, to uint64) {
	for step, err := range t.log.steps(ctx, after+1, to) {
		if err != nil {
			return
		}
		if reported, _, _ := machine.Reported(step.Input()); t.findOwnerIn(reported) || t.findOwnerIn(step.Capture) {
			return
		}
	}
}

func (t *tracker) findOwnerIn(list []state.Record) bool {
	i := slices.IndexFunc(list, func(r state.Record) bool { return r.ID == t.id })
	if i >= 0 {
		t.owner = list[i].Process
	}
	return i >= 0
}

// stateIn returns a copy of the component's state in records, or else otherwise.
func (t *tracker) stateIn(records []state.Record, otherwise []byte) []byte {
	if i := slices.IndexFunc(records, func(r state.Record) bool { return r.ID == t.id }); i >= 0 {
		return bytes.Clone(records[i].State)
	}
	return otherwise
}

// after returns the component after the next step.
func (t *tracker) after(ctx context.Context, step *bus.Step) (sighting, error) {
	seq, recorded := step.LastSeq(), true
	switch isKeyframe := keyframeAt(t.marks, seq); {
	case step.Captured:
		t.captured, t.lost = t.stateIn(step.Capture, t.captured), t.lost && !isKeyframe
	case isKeyframe:
		keyframe, err := t.log.Keyframe(seq)
		if err != nil {
			return sighting{}, err
		}
		t.captured, t.lost = t.stateIn(keyframe.Records, nil), false
	default:
		recorded = false
	}
	if t.owner != "" {
		t.joined.note(step)
	}
	switch _, inGuest := t.joined[t.owner]; {
	case inGuest:
		return t.inGuest(ctx, seq)
	case recorded:
		return sighting{seq: seq, basis: Recorded, state: t.captured}, nil
	case t.game == nil || t.lost:
		return sighting{seq: seq, basis: Unknown}, nil
	}
	return t.inHost(ctx, seq)
}

func (t *tracker) inHost(ctx context.Context, seq uint64) (s sighting, err error) {
	if s.seq = seq; t.host == nil {
		t.host, err = NewPlayer(t.game, t.log)
	}
	if err == nil {
		err = t.host.Seek(ctx, seq)
	}
	if err == nil {
		s.basis, err = t.host.Basis(ctx)
	}
	if t.lost = asDivergence(err) != nil; t.lost {
		return sighting{seq: seq, basis: Unknown}, nil
	}
	if err == nil {
		s.state, err = t.host.runner.machine.StateOf(t.id, &t.still)
	}
	return s, err
}

func (t *tracker) inGuest(ctx context.Context, seq uint64) (s sighting, err error) {
	s.seq = seq
	for r, err := range t.inbox.due(seq) {
		if err != nil {
			return s, t.log.wrap(err)
		}
		if r.whole {
			t.reported = nil
		}
		if t.reported = t.stateIn(r.records, t.reported); r.seq == seq {
			s.basis, s.state = Recorded, t.reported
		}
	}
	if s.basis == Recorded {
		return s, nil
	}
	if s.basis, _, err = t.guest.reach(ctx, seq); err != nil || s.basis == Unknown {
		return s, err
	}
	s.starting = !t.guest.machine.Ready()
	s.state, err = t.guest.machine.StateOf(t.id, &t.still)
	return s, err
}

func (t *tracker) close() {
	if t.inbox.close(); t.host != nil {
		t.host.Close()
	}
	if t.guest != nil {
		t.guest.Close()
	}
}
