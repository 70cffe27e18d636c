package session

import (
	"os"
	"path/filepath"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/autosave"
	"github.com/reprise/reprise/internal/layout"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// A log of format 1 has no lineage and no landmarks. This file makes up for them.

// knownAuto describes the autosave if it was written in this folder, or a session began from it.
func (p *Plan) knownAuto(s *past) *state.Meta {
	auto, _ := p.auto()
	if auto == nil || auto.Lineage != nil {
		return nil
	}
	if _, err := os.Stat(filepath.Join(p.config.Logs, filepath.Base(auto.Session)+layout.LogExt)); err != nil && auto.Session != s.header.Parent {
		return nil
	}
	return auto
}

// findLastSave makes the last autosave of a session that quit again, if that is gone and no tool has removed it.
func (p *Plan) findLastSave(s *past, log *logfile.Reader) error {
	if _, found := p.auto(); found || len(p.backups()) > 0 {
		return nil
	}
	var before uint64 // the step that told of it
	for step, err := range log.Steps(0) {
		if err != nil {
			break
		}
		for _, m := range step.Messages {
			if m.Topic != lifecycle.SaveWritten.Topic() && m.Topic != lifecycle.DeleteSave.Topic() {
				continue
			}
			if about := new(lifecycle.SlotRequest); bus.Decode(m.Data, about) == nil && about.Slot == autosave.Slot {
				if before = 0; m.Kind == bus.KindEvent {
					before = step.Input().Seq - 1
				}
			}
		}
	}
	if before == 0 {
		return nil
	}
	then := *s
	if err := p.saveTo(&then, log, before); err != nil && !cannotBeSaved(err) {
		return err
	} else if then.save != nil && then.save.Slot != nil {
		s.seq, s.save, then.save.Profile = then.seq, then.save, nil
		p.conflict("", "rolled-back")
	}
	return nil
}
