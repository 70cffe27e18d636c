package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
)

// RunCrash replays the end of a session whose process died inside a step, and
// then the inputs that it died on. If the fault is still there, this process dies
// or hangs too. It calls before just ahead of the fatal input. The game's invariants are
// checked after that, since one of them may be what hangs: the error may be a [*Broken].
func RunCrash(ctx context.Context, game *lifecycle.Game, log *Log, before func()) error {
	crash, err := log.kept().Crash()
	if crash == nil {
		return cmp.Or(err, log.wrap(errors.New("its process did not die inside a step")))
	}
	p, err := NewPlayer(game, log)
	if err != nil {
		return err
	}
	defer p.Close()
	if err := p.Seek(ctx, log.Info().LastSeq); err != nil {
		return err
	}
	for i := range crash.Steps {
		if i == len(crash.Steps)-1 {
			before()
		}
		if err := p.runner.run(&crash.Steps[i]); err != nil {
			return err
		}
	}
	return checkInvariants(p.runner.machine.Machine, "", &crash.Steps[len(crash.Steps)-1], true)
}

// run plays an input whose outputs were never recorded.
func (r *runner) run(step *bus.Step) (err error) {
	defer r.guard(&err)
	if _, refusal := r.machine.Step(step.Time, step.Input()); refusal != nil {
		d := divergedIn(step)
		d.Note = fmt.Sprintf("this build turns the input away: %v", refusal)
		return d
	}
	return nil
}
