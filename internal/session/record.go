package session

import (
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/machine"
)

// A step is committed at once if anybody outside the process waits for it or would
// hear it. Other commits are put off, and so these are the most that a crash can lose.
const (
	// MaxUnheardTicks is for ticks and timers.
	MaxUnheardTicks = 5 * time.Second
	// MaxUnheardInputs is for every other input. One that comes alone is not put off at all.
	MaxUnheardInputs = 500 * time.Millisecond
)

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
	case now < s.nextCommit-MaxUnheardInputs: // it joins the commit that is planned
		return s.nextCommit - MaxUnheardInputs - now
	}
	within := max(s.nextCommit-now, 0)
	s.nextCommit = now + within + MaxUnheardInputs
	return within
}

// Flush is [Session.Flush].
func (l *Live) Flush() error { return l.session.Flush() }

// Name is [Session.Name].
func (l *Live) Name() string { return l.session.Name() }
