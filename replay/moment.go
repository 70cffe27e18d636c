package replay

import (
	"fmt"

	"github.com/reprise/reprise/internal/records"
)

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
