package replay

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/valid"
	"github.com/reprise/reprise/state"
)

var errLeft = errors.New("the player has left the recording: seek to a moment before the divergence")

// Basis says how sure the host's state is at this moment, and with it the answers
// and the picture. If the log has no capture here, it replays ahead to the next,
// without moving. If this build diverges on that way, what it has made of this
// moment may be wrong already: the error is then the [*Divergence].
func (p *Player) Basis(ctx context.Context) (Basis, error) {
	if p.diverged {
		return OtherBuild, errLeft
	}
	return p.check.basisOf(ctx, p)
}

// OtherBuild reports whether another executable or Game.Version recorded the log. Captures hold only
// components, so timers, tasks and the generator may then differ even where the basis is [Checked].
func (p *Player) OtherBuild() bool { return p.check.otherBuild }

// Records returns every record of the host, in the order of [State.Records]. Those
// of guests are as the host last heard of them; [Player.StateAt] replays the guests.
func (p *Player) Records() ([]state.Record, error) {
	records, err := p.runner.machine.Records()
	sortRecords(records)
	return records, err
}

// StateAt seeks to seq, and returns what this build makes of the state there. It replays
// the game's guests too. Where it cannot, they are as the log has them.
func (p *Player) StateAt(ctx context.Context, seq uint64) (*State, error) {
	return p.stateAt(ctx, seq, false)
}

// SurestAt is [Player.StateAt], but it returns what the log recorded wherever that is surer:
// at a moment that another build has captured, and where this build diverges. In the
// second case the host's part says so, and the player stands anywhere.
func (p *Player) SurestAt(ctx context.Context, seq uint64) (*State, error) {
	return p.stateAt(ctx, seq, true)
}

func (p *Player) stateAt(ctx context.Context, seq uint64, orRecorded bool) (*State, error) {
	step, err := p.log.Step(seq)
	if err != nil {
		return nil, err
	}
	var joined roster
	host, err := p.hostAt(ctx, step)
	switch {
	case orRecorded && (host.Diverges || asDivergence(err) != nil):
		host, joined, err = p.log.captured(ctx, step)
		host.Diverges = true
	case orRecorded && err == nil && p.check.otherBuild && (step.Captured || keyframeAt(p.log.Keyframes(), step.LastSeq())):
		host, joined, err = p.log.captured(ctx, step)
	case err == nil && len(p.runner.machine.Status().Processes) > 0:
		joined, err = p.log.rosterAt(ctx, step.LastSeq())
	}
	if err != nil {
		return nil, err
	}
	var guests []share
	for _, name := range joined.names() {
		guest, err := p.guestAt(ctx, name, step)
		if err == nil && orRecorded && p.check.otherBuild {
			guest, err = p.log.orReported(ctx, guest, step.LastSeq())
		}
		if err != nil {
			return nil, err
		}
		guests = append(guests, guest)
	}
	return stateOf(seq, step, host, guests), nil
}

func (p *Player) hostAt(ctx context.Context, step *bus.Step) (s share, err error) {
	s.Since, s.AsOf = step.Input().Seq, step.LastSeq()
	for i, seq := range []uint64{s.Since - 1, s.AsOf} {
		if err := p.Seek(ctx, seq); err != nil {
			return s, err
		}
		basis, err := p.Basis(ctx)
		if s.Diverges = asDivergence(err) != nil; err != nil && !s.Diverges {
			return s, err
		}
		if s.records, err = p.runner.machine.Records(); err != nil {
			return s, err
		}
		if s.Basis, s.after = s.Basis.Weaker(basis), s.records; i == 0 {
			s.before = s.records
		}
	}
	return s, nil
}

func (p *Player) guest(name string) *guestPlayer {
	if _, known := p.guests[name]; !known && guestOf(p.game, name) != nil {
		p.guests[name] = newGuestPlayer(p.game, p.log, name)
	}
	return p.guests[name]
}

// guestAt replays a guest through a step, or else returns what it has reported.
func (p *Player) guestAt(ctx context.Context, name string, step *bus.Step) (s share, err error) {
	g := p.guest(name)
	s.Part = Part{Process: name, Since: step.Input().Seq, AsOf: step.LastSeq()}
	for i, seq := range []uint64{s.Since - 1, s.AsOf} {
		basis, diverges, err := g.reach(ctx, seq)
		if err != nil {
			return s, err
		}
		if basis == Unknown {
			s, err = p.log.reportedAt(ctx, name, step.LastSeq())
			s.Diverges = diverges
			return s, err
		}
		if s.records, err = g.machine.Records(); err != nil {
			return s, err
		}
		if s.Basis, s.after = s.Basis.Weaker(basis), s.records; i == 0 {
			s.before = s.records
		}
	}
	return s, nil
}

// Fork returns this moment as a slot, from which a game plays on. It fails where [Player.Basis]
// does. A guest that cannot be replayed here is in it as the host last heard of it.
func (p *Player) Fork(name string) (*state.Slot, error) {
	ctx := context.Background()
	if err := valid.SlotName(name); err != nil {
		return nil, err
	}
	if _, err := p.Basis(ctx); err != nil {
		return nil, err
	}
	if p.runner.machine.BetweenWorlds() {
		return nil, fmt.Errorf("at seq %d the game is starting or loading, and has no whole state: choose a later moment", p.seq)
	}
	slot, err := p.runner.machine.Snapshot(name)
	if err == nil {
		err = p.forkGuests(ctx, slot)
	}
	if err != nil {
		return nil, fmt.Errorf("seq %d cannot be a slot: %w", p.seq, err)
	}
	slot.Meta.Slot, slot.Meta.Session, slot.Meta.Seq = name, p.log.Header().Session, p.seq
	return slot, nil
}

// forkGuests puts the guests' own records in place of the host's copies.
func (p *Player) forkGuests(ctx context.Context, slot *state.Slot) error {
	joined, err := p.log.rosterAt(ctx, p.seq)
	if err != nil {
		return err
	}
	for _, name := range joined.names() {
		g := p.guest(name)
		basis, _, err := g.reach(ctx, p.seq)
		if err != nil {
			return err
		}
		if basis == Unknown {
			continue
		}
		if !g.machine.Settled() {
			return fmt.Errorf("the guest %q is starting, loading or saving: choose a later moment", name)
		}
		own, err := g.machine.Snapshot(slot.Meta.Slot)
		if err != nil {
			return err
		}
		slot.Records = slices.DeleteFunc(slot.Records, func(r state.Record) bool { return r.Process == name })
		for _, r := range own.Records {
			r.Process = name
			slot.Records = append(slot.Records, r)
		}
	}
	return nil
}
