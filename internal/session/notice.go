package session

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"golang.org/x/time/rate"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/lifecycle"
)

// notice tells the operator what went wrong in a step. After an error, the step must not be logged.
func (s *Session) notice(step *bus.Step, w Waiter) (err error) {
	s.Counts.Steps++
	if in := step.Input(); in.Err != nil && w.Reply == nil && in.Stream == "" {
		s.refused(in, in.Err)
	}
	for i := range step.Messages {
		switch m := &step.Messages[i]; m.Topic {
		case lifecycle.Failed.Topic(), lifecycle.SaveFailed.Topic(), lifecycle.SceneFailed.Topic():
			s.Counts.Failures++
			s.warn("a failure in the game", "topic", m.Topic, "seq", m.Seq, "data", string(m.Data))
		case lifecycle.Absent.Topic():
			s.noticeAbsent(m)
		case lifecycle.Unapplied.Topic():
			err = errors.Join(err, s.noticeUnapplied(m))
		}
	}
	return err
}

func (s *Session) noticeAbsent(event *bus.Message) {
	if absent, _ := lifecycle.Absent.Payload(*event); len(absent.Others) > 0 {
		s.warn("the save holds things that this build does not understand, and they are kept", "seq", event.Seq, "count", len(absent.Others), "first", machine.DescribeLeftover(absent.Others[0]))
	} else {
		s.warn("saved records have no component, and are kept as they are", "seq", event.Seq, "data", string(event.Data[:min(len(event.Data), 1000)]))
	}
}

// noticeUnapplied names the inputs that a changed build could not apply, by
// subject and seq. Their logs are marked, so that retention passes over them.
func (s *Session) noticeUnapplied(event *bus.Message) error {
	lost, _ := lifecycle.Unapplied.Payload(*event)
	seqs, causes := map[string][]uint64{}, map[string]string{}
	for _, in := range lost.Inputs {
		seqs[in.Topic], causes[in.Topic] = append(seqs[in.Topic], in.Seq), cmp.Or(causes[in.Topic], in.Cause)
	}
	for _, topic := range slices.Sorted(maps.Keys(seqs)) {
		log, err := s.keepLogs(seqs[topic])
		if err != nil {
			return fmt.Errorf("cannot mark a log to be kept: %w", err)
		}
		s.config.Logger.Warn("this build could not apply some inputs from before the crash, so their effect is lost",
			"subject", bus.DefaultNamespace+"."+topic, "seqs", seqs[topic], "cause", causes[topic], "process", event.Source, "log", log)
	}
	if lost.More > 0 {
		s.config.Logger.Warn("more inputs could not be applied", "count", lost.More)
	}
	return nil
}

// keepLogs marks the logs that hold seqs, which are in order. It returns the oldest of them.
func (s *Session) keepLogs(seqs []uint64) (oldest string, err error) {
	paths, err := logfile.Sessions(s.config.Logs)
	for _, path := range slices.Backward(paths) {
		log, unreadable := logfile.Open(path)
		if unreadable != nil {
			continue
		}
		earlier, _ := slices.BinarySearch(seqs, log.Info().FirstSeq)
		if log.Close(); earlier < len(seqs) {
			oldest, err = path, errors.Join(err, logfile.Keep(path))
		}
		if seqs = seqs[:earlier]; earlier == 0 {
			break
		}
	}
	return oldest, err
}

func (s *Session) refused(in *bus.Message, why error) {
	s.Counts.Refused++
	s.warn("refused a message", "topic", in.Topic, "source", in.Source, "error", why, "refused", s.Counts.Refused)
}

func (s *Session) warn(text string, attributes ...any) {
	if s.warnings.Allow() {
		s.config.Logger.Warn(text, attributes...)
	}
}

// LogPanics returns a function for [machine.Options] that logs the stacks of panics, but not a flood of them.
func LogPanics(logger *slog.Logger) func(string, []byte) {
	limit := rate.NewLimiter(1, 5)
	return func(cause string, stack []byte) {
		if limit.Allow() {
			logger.Error("the game's code panicked", "cause", cause, "stack", string(stack))
		}
	}
}
