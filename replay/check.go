package replay

import (
	"context"
	"errors"

	"github.com/reprise/reprise/internal/version"
	"github.com/reprise/reprise/lifecycle"
)

// process is the host or a guest, being replayed.
type process interface {
	// Seek goes to just after the step that ends with seq.
	Seek(ctx context.Context, seq uint64) error
	// advance plays one more step.
	advance(ctx context.Context) error
	// Seq is where it stands, and agreed where its state was last seen to be the recorded one.
	Seq() uint64
	agreed() uint64
	Close()
}

// check finds the basis of a replayed state. Where the log has no state to compare
// with, it sends a second copy of the process ahead to the next one that it has.
type check struct {
	log        *Log
	otherBuild bool
	newScout   func() (process, error)
	scout      process

	// What the scout found for the seqs from first to last, in a log that ended with end.
	first, last, end uint64
	basis            Basis
	divergence       error
}

func newCheck(game *lifecycle.Game, log *Log, newScout func() (process, error)) *check {
	h := log.Header()
	same := h.GameVersion == game.Version && h.Program == version.Program() && h.Program != ""
	return &check{log: log, otherBuild: !same, newScout: newScout}
}

// basisOf judges a process where it stands. If the replay goes on to diverge
// before the next recorded state, the error is that [*Divergence].
func (c *check) basisOf(ctx context.Context, p process) (Basis, error) {
	seq := p.Seq()
	if p.agreed() == seq {
		return Checked, nil
	}
	if seq < c.first || seq > c.last || c.basis == Unchecked && c.end != c.log.Info().LastSeq {
		if err := c.lookAhead(ctx, p.agreed()+1, seq); err != nil {
			return Unknown, err
		}
	}
	if c.otherBuild { // it may differ between two recorded states, and agree with both
		return OtherBuild, c.divergence
	}
	return c.basis, c.divergence
}

func (c *check) lookAhead(ctx context.Context, first, seq uint64) (err error) {
	if c.scout == nil {
		if c.scout, err = c.newScout(); err != nil {
			c.scout = nil
			return err
		}
	}
	end, last := c.log.Info().LastSeq, seq
	for err = c.scout.Seek(ctx, seq); err == nil && c.scout.agreed() < seq; err = c.scout.advance(ctx) {
		last = c.scout.Seq()
	}
	switch {
	case err == nil:
		c.basis, c.divergence = Checked, nil
	case asDivergence(err) != nil:
		c.basis, c.divergence = OtherBuild, err
	case errors.Is(err, ErrOutside), errors.Is(err, errNotRunning), isDamage(err):
		c.basis, c.divergence = Unchecked, nil
	default:
		return err
	}
	c.first, c.last, c.end = first, last, end
	return nil
}

func (c *check) close() {
	if c.scout != nil {
		c.scout.Close()
	}
}
