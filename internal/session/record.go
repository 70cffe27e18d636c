package session

import (
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/machine"
)

// A step is committed at once if anybody outside the process waits for it or would
// hear it. Of the others, these are the most that a crash can lose.
const (
	// MaxUnheardTicks is for ticks and timers. It leaves their sync time to end within a second.
	MaxUnheardTicks = 950 * time.Millisecond

	// Any other input starts a commit at once, unless inputs keep coming faster than a
	// person makes them, as from a window that sends one on every frame. Each commit
	// writes a page of the disk, so after InputBurst of them, those share one every MaxUnheardInputs.
	InputBurst       = 64
	MaxUnheardInputs = 100 * time.Millisecond

	// Inputs that come this close together count as one.
	sameMoment = time.Millisecond
)

// inputCommits plans the commits of inputs that nobody waits for, in logged time.
type inputCommits struct {
	planned time.Duration // the latest
	repaid  time.Duration // when the whole burst is available again
}

// delay returns how long an input that comes now waits for its commit to start.
func (c *inputCommits) delay(now time.Duration) time.Duration {
	if now >= c.planned+sameMoment {
		c.planned = max(now, c.repaid-(InputBurst-1)*MaxUnheardInputs)
		c.repaid = max(now, c.repaid) + MaxUnheardInputs
	}
	return max(c.planned-now, 0)
}

// record appends a step to the log, with a capture and a keyframe if they are due.
func (s *Session) record(out *machine.Output) error {
	h, step := s.Host, out.Step
	asCapture := s.capture(step)
	entry := logfile.Entry{Within: s.patience(step)}
	if !h.Done() && s.pace.Point(step, asCapture || out.Saving || s.log.KeyframeDue(), h.Machine) {
		if frozen, err := h.Freeze(); err != nil {
			s.pace.Failed(step.Time)
			s.warn("could not take a keyframe", "error", err)
		} else {
			entry.Keyframe, entry.AsCapture = frozen.Keyframe, asCapture
			if asCapture && !s.pace.everyStep {
				step.Captured, step.Capture = false, nil
			}
		}
	}
	err := s.log.AppendEntry(step, entry)
	if entry.Within > 0 && s.config.Heard(step) { // a listener who comes after this question finds the step in the log
		s.log.Hurry()
	}
	return err
}

// capture gives a step a capture if the budgets allow. It returns true if a
// keyframe should do that work, since a keyframe is encoded off the loop.
func (s *Session) capture(step *bus.Step) (byKeyframe bool) {
	h, size := s.Host, s.Host.CaptureSize()
	if wants := s.config.WantsCapture; wants != nil && !wants(size) {
		return false
	}
	logged := s.log.CaptureBytes()
	s.pace.Logged(int(logged - s.captureBytes))
	s.captureBytes = logged

	if s.pace.tooLong(size) || !s.pace.Capture(step.Time, size) {
		return s.pace.standIn(step, size, h.Machine)
	}
	var err error
	if step.Capture, err = h.Capture(); err != nil {
		s.warn("could not capture the game's state, so it cannot be saved either", "error", err)
		return s.pace.standIn(step, 0, h.Machine)
	}
	step.Captured = true
	return s.pace.captured(step, size)
}

// patience returns how long a step's commit may be put off, if nobody would hear it.
func (s *Session) patience(step *bus.Step) time.Duration {
	in, now := step.Input(), step.Time
	switch {
	case s.config.Heard == nil || now < s.wary || in.Stream != "" || s.held.waiting():
		return 0
	case in.Source == bus.SourceClock:
		return MaxUnheardTicks
	}
	return s.inputCommits.delay(now)
}

// Flush is [Session.Flush].
func (l *Live) Flush() error { return l.session.Flush() }

// Name is [Session.Name].
func (l *Live) Name() string { return l.session.Name() }
