package session

import (
	"errors"
	"fmt"
	"slices"

	"github.com/reprise/reprise/internal/autosave"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/internal/lineage"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// The saves may have been synced, restored or deleted since the last session, and
// the logs have not. This file puts back what the logs hold and the saves lack.

// settleSaves readies the saves for a boot.
func (p *Plan) settleSaves(last *past) (err error) {
	he := &p.heritage
	auto, found := p.auto()
	switch {
	case last != nil && last.save != nil && last.save.Slot != nil:
		last.save.Slot.Meta.Session = last.header.Session
		he.Saved(last.seq, last.save.Slot.Meta)
		err = p.putInAuto(last.save)
	case last != nil && last.save != nil:
		if _, err = last.save.Write(p.config.Store); err != nil { // the profile
			break
		}
		fallthrough
	default:
		if he.Latest != nil && (!found || auto != nil && !lineage.Of(*auto).Knows(he.Latest.Lineage)) {
			err = p.restoreLatest(auto)
		}
	}
	if err == nil {
		err = p.keepLandmarks(nil)
	}
	if err != nil {
		return fmt.Errorf("the last game is only in the logs, and could not be saved: %w", err)
	}
	if auto, _ := p.auto(); auto != nil {
		he.Lineage = lineage.Of(*auto).After(he.Lineage)
		if he.Latest != nil && !lineage.Of(*auto).Holds(he.Latest.Lineage) {
			he.Latest = nil // the game goes on from another, and has been told
		}
	}
	he.Rival = nil
	return nil
}

// putInAuto writes an autosave as the running game would have.
func (p *Plan) putInAuto(save *machine.Save) error {
	before, _ := p.auto()
	rival, err := save.Write(p.config.Store)
	if errors.Is(err, state.ErrDamaged) || errors.Is(err, state.ErrNewer) { // that autosave stays as it is
		_, err = autosave.Keep(p.config.Store, save.Slot)
	}
	switch {
	case err != nil || rival == nil:
	case rival.Slot != autosave.Slot:
		p.conflict(rival.Slot, "forked")
	case rival.Ours != autosave.Slot && !lineage.Of(*before).ByTool():
		p.conflict(rival.Ours, "forked")
	}
	return err
}

// restoreLatest deals with an autosave that knows nothing of this folder's last one. auto is nil if it is gone.
func (p *Plan) restoreLatest(auto *state.Meta) error {
	latest := p.heritage.Latest
	if auto == nil && slices.ContainsFunc(p.backups(), func(m state.Meta) bool { return lineage.Of(m).Knows(latest.Lineage) }) {
		return nil // a tool has removed it
	}
	save, err := p.saveAt(latest)
	if save == nil {
		return err
	}
	ours, older := lineage.Of(save.Slot.Meta), ""
	save.Options.Rotate = false
	if auto != nil && !ours.Knows(lineage.Of(*auto)) {
		return p.putInAuto(save)
	}
	if auto != nil { // somebody may have put it there on purpose
		slot, err := p.config.Store.Read(autosave.Slot)
		if errors.Is(err, state.ErrDamaged) {
			return nil // boot says so
		} else if err != nil {
			return err
		}
		if older, err = autosave.Branch(p.config.Store, slot); err != nil {
			return err
		}
	}
	p.conflict(older, "rolled-back")
	return p.putInAuto(save)
}

// displaceAuto keeps an autosave from elsewhere, in whose place a crashed game goes on.
func (p *Plan) displaceAuto() error {
	he := &p.heritage
	rival, err := autosave.Displace(p.config.Store, he.Lineage)
	if errors.Is(err, state.ErrDamaged) {
		return nil // no save overwrites it
	} else if err != nil {
		return err
	}
	if he.Lineage, he.Rival = he.Lineage.After(rival.Lineage), nil; rival.Slot != "" {
		p.conflict(rival.Slot, "forked")
	}
	return nil
}

// keepLandmarks makes sure that this folder's last autosave, and its furthest, are
// each in a slot, a backup or the running game.
func (p *Plan) keepLandmarks(running *lineage.Lineage) error {
	auto, _ := p.auto()
	for _, mark := range []*image.Landmark{p.heritage.Latest, p.heritage.Furthest} {
		if mark == nil || running != nil && running.Holds(mark.Lineage) || auto != nil && lineage.Of(*auto).Holds(mark.Lineage) {
			continue
		}
		slots, _ := p.config.Store.List() // one that cannot be read holds nothing
		if autosave.Holder(append(slots, p.backups()...), mark.Lineage) != "" {
			continue
		}
		save, err := p.saveAt(mark)
		if save != nil {
			var slot string
			if slot, err = autosave.Branch(p.config.Store, save.Slot); err == nil {
				p.conflict(slot, "lost")
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *Plan) backups() []state.Meta {
	if p.config.Backups == nil {
		return nil
	}
	return p.config.Backups()
}

// saveAt makes an autosave again, without its profile. It returns nil if the logs no longer hold it.
func (p *Plan) saveAt(mark *image.Landmark) (save *machine.Save, err error) {
	defer func() {
		if cannotBeSaved(err) {
			err = nil
		}
	}()
	if p.caution == runNothing {
		return nil, nil
	}
	log, err := logfile.Holding(p.config.Logs, mark.Seq)
	if log == nil {
		return nil, err
	}
	defer log.Close()
	s := &past{header: log.Header(), info: log.Info(), seq: mark.Seq}
	for step, err := range log.Steps(mark.Seq) {
		if err != nil {
			return nil, err
		}
		s.seq = step.LastSeq()
		break
	}
	keyframe, err := log.Keyframe(s.seq)
	if err == nil && keyframe.Seq == s.seq {
		_, s.save, err = machine.RecoverKeyframe(p.config.Game, keyframe, p.pastOf(s, log))
	}
	if s.save == nil && p.caution < runNoStep && !errors.Is(err, state.ErrNewer) {
		err = p.saveTo(s, log, s.seq)
	}
	if err != nil || s.save == nil || s.save.Slot == nil || !lineage.Of(s.save.Slot.Meta).Holds(mark.Lineage) {
		return nil, err
	}
	s.save.Profile, s.save.Slot.Meta.Session = nil, s.header.Session
	return s.save, nil
}

func (p *Plan) conflict(slot, cause string) {
	p.config.Logger.Warn("the saves are not as this computer left them, and nothing is lost", "cause", cause, "other_game_in_slot", slot)
	machine.Tell(&p.heritage, lifecycle.SaveConflict, lifecycle.Conflict{Slot: slot, Cause: cause})
}
