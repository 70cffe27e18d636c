package replay

import (
	"slices"
	"strings"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/lifecycle"
)

const ruleNote = "the log relies on a rule that has changed in Reprise, and the game is not at fault: "

// changedRule explains a divergence that is Reprise's doing and not the game's:
// the log was written under a rule that has changed. It returns "" for any other.
func (l *Log) changedRule(d *Divergence) string {
	if l.Header().Format > 1 {
		return ""
	}
	if name, guest := strings.CutPrefix(d.Input.Source, bus.GuestPrefix); guest && machine.IsJoining(&d.Input.Message, name) {
		return ruleNote + "a guest that comes back with other topics now goes on from where it was, and does not start over"
	}
	for step, err := range l.Steps(0) {
		first := err == nil && step.Input().Seq == l.Info().FirstSeq
		switch {
		case err != nil, first && (step.Input().Topic != bootTopic || len(step.Input().Blob) == 0):
			return ""
		case step.Input().Seq >= d.Input.Seq:
			return ruleNote + "a changed build now recovers a crashed game before its session begins, and does not log the old inputs again"
		case slices.ContainsFunc(step.Messages, func(m bus.Message) bool { return m.Topic == lifecycle.Started.Topic() }):
			return ""
		}
	}
	return ""
}

// ruleUsed explains the divergence of a machine that has followed a rule which the
// log's writer did not have. It returns "" if it has followed none.
func (l *Log) ruleUsed(m *machine.Machine) string {
	if l.Header().Format > 1 || m.NewRule() == "" {
		return ""
	}
	return ruleNote + m.NewRule()
}
