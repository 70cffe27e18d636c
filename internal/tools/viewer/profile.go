package viewer

import (
	"errors"
	"strings"

	"github.com/reprise/reprise/replay"
)

// slowSteps is how many of the slowest steps the page lists.
const slowSteps = 5

type profileAnswer struct {
	Done     bool       `json:"done"`
	Progress float64    `json:"progress"`
	Steps    int        `json:"steps"`
	Took     float64    `json:"took"`
	Slowest  []slowStep `json:"slowest"`
	plot                // of the seconds that each step took
}

type slowStep struct {
	Seq     uint64  `json:"seq"`
	Subject string  `json:"subject"`
	Took    float64 `json:"took"`
	Mostly  string  `json:"mostly"` // the function that took the longest
}

// profile replays a stretch and times its steps. It sends its progress, and then what it found.
func (s *session) profile(r *request) error {
	if s.game == nil {
		return errNoCode
	}
	part, err := s.stretch(r)
	if err != nil {
		return err
	}
	if part.messages() == 0 {
		return errors.New("the shown range has no step to time")
	}
	answer := profileAnswer{Done: true, Progress: 1, Slowest: []slowStep{}, plot: newPlot(part, s.log.Info())}
	timings, err := replay.Profile(r.Context(), s.game, s.log, replay.ProfileOptions{
		From: part.first, To: part.last, Slowest: slowSteps,
		Each: func(step replay.StepTime) { answer.at(step.Seq, step.Time).Value = new(step.Took.Seconds()) },
		Progress: func(done, total uint64) {
			if r.due() {
				_ = r.send(profileAnswer{Progress: float64(done) / float64(total)}) // a lost browser cancels the context
			}
		},
	})
	if _, diverged := errors.AsType[*replay.Divergence](err); diverged {
		return errors.New("this build does not reproduce this part of the log, so its times would be those of another game")
	} else if err != nil {
		return err
	}
	answer.Steps, answer.Took = timings.Steps, timings.Took.Seconds()
	for _, step := range timings.Slowest {
		most := step.Functions[0]
		answer.Slowest = append(answer.Slowest, slowStep{step.Seq, clip(step.Subject, shortText), step.Took.Seconds(), strings.TrimSpace(most.Type + " " + most.Function)})
	}
	return r.send(answer)
}
