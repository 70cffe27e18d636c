package replay

import (
	"context"
	"fmt"

	"github.com/reprise/reprise/internal/records"
)

// Jump is [Player.Seek], but always starts from the last keyframe at or before seq. So it
// gets there even if this build would play the steps before that keyframe differently.
func (p *Player) Jump(ctx context.Context, seq uint64) error {
	if seq <= p.log.Info().LastSeq && p.nearest(seq) > p.seq {
		if err := p.restore(seq); err != nil {
			return err
		}
	}
	return p.Seek(ctx, seq)
}

// Keyframe returns the whole machine at this moment, for a tool that plays on from it.
func (p *Player) Keyframe() (*records.Keyframe, error) {
	m := p.runner.machine
	switch {
	case p.diverged:
		return nil, errLeft
	case m.Done():
		return nil, fmt.Errorf("at seq %d the game has stopped: choose an earlier moment", p.seq)
	case m.BetweenWorlds():
		return nil, fmt.Errorf("at seq %d the game is starting or loading, and has no whole state: choose a later moment", p.seq)
	}
	return m.Moment()
}
