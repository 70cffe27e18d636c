package session

import (
	"fmt"

	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/records"
)

// NewPlanAt plans a session that goes on from a moment of another folder's log, as if nothing had
// happened. It has no first input: its owner calls [Session.StartPending] instead.
func NewPlanAt(c Config, moment *records.Keyframe) (p *Plan, err error) {
	if paths, err := logfile.Sessions(c.Logs); err != nil {
		return nil, err
	} else if len(paths) > 0 {
		return nil, fmt.Errorf("%s has logs already, whose seqs would be used again: give a folder with none", c.Logs)
	}
	p = planFor(c)
	if p.header.Secrets, err = machine.MarksText(c.Game, ""); err != nil {
		return nil, err
	}
	if p.host, p.heritage, err = machine.GoOn(c.Game, c.Machine, moment, c.Boot.Strict); err != nil {
		return nil, err
	}
	p.heritage.Past, p.heritage.Restore = logfile.Steps(c.Logs), restorer(c)
	return p, p.takeKeyframe()
}

// StartPending starts the tasks that are pending in the session's first keyframe.
func (s *Session) StartPending() { s.changeTasks(s.Host.Seq(), s.Host.AllWork(), nil) }
