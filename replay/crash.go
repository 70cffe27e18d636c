package replay

import (
	"context"
	"fmt"
	"slices"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/lifecycle"
)

// Crash returns the inputs that the session's process was running when it died
// inside a step, or nil if it did not.
func (l *Log) Crash() (*eventlog.Crash, error) {
	if info := l.Info(); info.Sealed || info.Live {
		return nil, nil
	}
	return l.shelf.crash(l.name)
}

func hasInputs(crash *eventlog.Crash) bool {
	return len(crash.Steps) > 0 && !slices.ContainsFunc(crash.Steps, func(s bus.Step) bool { return len(s.Messages) == 0 })
}

// RunCrash replays the end of a log and then the inputs of its crash. If the
// fault is still there, the process dies or hangs as the recorded one did. It
// calls before just ahead of the fatal input.
func RunCrash(ctx context.Context, game *lifecycle.Game, log *Log, crash *eventlog.Crash, before func()) error {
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
	return nil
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
