package session

import (
	"bytes"
	"slices"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/lifecycle"
)

// blame looks at the input in which the process died, if it died in one. That
// input is not applied again. But a timer, tick or task comes back by itself,
// and a client resends. Once may be bad luck, such as a kill from outside. If
// the very same input kills the next session too, it is shut out, until the
// game has another version.
func (p *Plan) blame(last *past, earlier []string, resume *machine.ResumeOptions) {
	crash, _ := logfile.Unfinished(last.path)
	var before *logfile.Crash
	if crash != nil {
		in := fatalStep(crash).Input()
		resume.DiedIn = in.Topic
		logger := p.config.Logger
		if !crash.Running.IsZero() {
			logger = logger.With("component", crash.Running)
		}
		logger.Warn("the last session ended in the middle of an input", "topic", in.Topic, "source", in.Source, "log", last.path)
	}
	if p.config.Shared {
		crash, before = ownDeaths(last, earlier)
	} else if crash != nil && len(earlier) > 0 {
		before, _ = logfile.Unfinished(earlier[len(earlier)-1])
	}
	if before == nil || last.header.GameVersion != p.header.GameVersion {
		return
	}
	in := fatalStep(crash).Input()
	if before.Running != crash.Running || !sameInput(fatalStep(before).Input(), in) || isTick(*fatalStep(crash)) && survivedATick(last.path, crash) {
		return
	}
	if in.Source == bus.SourceClock || in.Source == bus.SourceTask {
		resume.Quarantine = crash.Running
	} else if machine.IsOutside(in.Source) {
		p.poison = in
	}
}

// survivedATick reports whether a session got through one. All ticks look alike,
// so only a session's first is known to be the one that killed the session before.
func survivedATick(path string, crash *logfile.Crash) bool {
	if log, err := logfile.Open(path); err == nil {
		defer log.Close()
		for step, err := range log.Steps(0) {
			if err != nil || isTick(*step) {
				return true
			}
		}
	}
	return slices.ContainsFunc(crash.Steps[:len(crash.Steps)-1], isTick)
}

func isTick(step bus.Step) bool { return step.Input().Topic == lifecycle.Tick.Topic() }

// An input that kills its host kills one node after another, and each knows only
// of its own deaths. They count if they lie within this many sessions, and this
// much of the game's time.
const (
	deathSessions = 16
	deathTime     = 30 * time.Second
)

// ownDeaths returns the last two times that this node died inside a step, if the game has got nowhere since.
func ownDeaths(last *past, earlier []string) (latest, before *logfile.Crash) {
	paths := slices.Concat(earlier[max(0, len(earlier)-deathSessions):], []string{last.path})
	for _, path := range slices.Backward(paths) {
		crash, _ := logfile.Unfinished(path)
		switch {
		case crash == nil || last.info.End-fatalStep(crash).Time > deathTime:
		case latest == nil:
			latest = crash
		default:
			return latest, crash
		}
	}
	return nil, nil
}

func fatalStep(crash *logfile.Crash) *bus.Step { return &crash.Steps[len(crash.Steps)-1] }

func sameInput(a, b *bus.Message) bool {
	return a.N == b.N && a.Stream == b.Stream && a.ID == b.ID && a.Topic == b.Topic && a.Source == b.Source && a.To == b.To &&
		bytes.Equal(a.Data, b.Data) && bytes.Equal(a.Blob, b.Blob)
}
