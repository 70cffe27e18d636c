package replay

import (
	"context"
	"errors"
	"fmt"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/internal/machine"
)

// Broken is the first step after which one of a game's invariants did not hold.
type Broken struct {
	Invariant string  `json:"invariant"`
	Cause     string  `json:"cause"`
	Input     Message `json:"input"`
	Process   string  `json:"process,omitempty"` // the guest whose invariant it is

	meddled bool // the check has changed the game
}

// Error returns the report, safe for a terminal.
func (b *Broken) Error() string {
	whose := ""
	if b.Process != "" {
		whose = fmt.Sprintf(" of the guest %q", b.Process)
	}
	return cmdline.Text(fmt.Sprintf("the invariant %q%s is first broken at seq %d (%s from %q, %s)",
		b.Invariant, whose, b.Input.Seq, b.Input.Subject(), b.Input.Source, cmdline.Clock(b.Input.Time))) + "\n  " + cmdline.Text(b.Cause)
}

// checkInvariants returns a [*Broken] for a step that the machine of a process has just run, or nil.
// If wary, a check that changes the game counts as broken.
func checkInvariants(m *machine.Machine, process string, step *bus.Step, wary bool) error {
	if breach := m.Breach(wary); breach != nil {
		return &Broken{Invariant: breach.Invariant, Cause: breach.Cause, Input: messageOf(step, 0), Process: process, meddled: breach.Meddled}
	}
	return nil
}

// blameCheck looks whether a segment has failed because an invariant's own check changes the game.
// To watch for that costs too much while all goes well. It returns that [*Broken], or else failure.
func (v *verifier) blameCheck(ctx context.Context, s segment, failure error) error {
	_, broken := errors.AsType[*Broken](failure)
	if len(v.game.Invariants) == 0 || !broken && asDivergence(failure) == nil {
		return failure
	}
	r, err := v.start(s)
	if err != nil {
		return failure
	}
	for step, err := range v.log.steps(ctx, s.after+1, s.last) {
		if err != nil {
			break
		}
		diverged := r.play(ctx, step) // a find's last keyframe has what the check has changed
		if diverged != nil && asDivergence(diverged) == nil {
			break
		}
		b, broken := errors.AsType[*Broken](checkInvariants(r.machine.Machine, "", step, true))
		if broken && b.meddled {
			return b
		} else if broken || diverged != nil {
			break
		}
	}
	return failure
}
