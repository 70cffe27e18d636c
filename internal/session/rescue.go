package session

import (
	"errors"
	"fmt"
	"slices"

	"github.com/reprise/reprise/bus"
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
	c, he := &p.config, &p.heritage
	var save machine.Save
	if last != nil && last.save != nil {
		save = *last.save
	}
	if meta, err := c.Store.Meta(p.bootSlot()); err == nil && !c.Boot.New && machine.CheckVersions(c.Game, meta) != nil {
		return nil // boot refuses it
	}
	store := c.Store
	c.Store = sparing{store, c.Boot.Load}
	defer func() { c.Store = store }()
	if save.Slot != nil {
		if err := p.keepLandmarks(new(lineage.Of(save.Slot.Meta))); err != nil { // before it takes their place
			return err
		}
		save.Slot.Meta.Session = last.header.Session
		he.Saved(last.seq, save.Slot.Meta)
	}
	// An autosave may rotate the very slot that the player has asked for.
	inTheWay := c.Boot.Load != autosave.Slot && autosave.IsOwn(c.Boot.Load)
	switch _, err = (&machine.Save{Profile: save.Profile}).Write(c.Store); {
	case err != nil:
	case save.Slot != nil && inTheWay:
		_, err = autosave.Keep(c.Store, save.Slot)
	case save.Slot != nil:
		err = p.putInAuto(&machine.Save{Slot: save.Slot, Options: save.Options})
	case p.autoIsBehind() && !inTheWay:
		err = p.restoreLatest()
	}
	if err == nil {
		err = p.keepLandmarks(nil)
	}
	if err != nil {
		return fmt.Errorf("the last game is only in the logs, and could not be saved: %w", err)
	}
	if auto, _ := p.auto(); auto != nil {
		he.Lineage = lineage.Of(*auto).After(he.Lineage)
		if he.Latest != nil && !inTheWay && !lineage.Of(*auto).Holds(he.Latest.Lineage) {
			he.PassLatest()
		}
	}
	he.Rival = nil
	return nil
}

// putInAuto writes an autosave as the running game would have.
func (p *Plan) putInAuto(save *machine.Save) error {
	rival, err := save.Write(p.config.Store)
	if errors.Is(err, state.ErrDamaged) || errors.Is(err, state.ErrNewer) { // that autosave stays as it is
		_, err = autosave.Keep(p.config.Store, save.Slot)
	}
	switch {
	case err != nil || rival == nil:
	case rival.Slot != autosave.Slot:
		p.conflict(rival.Slot, "forked")
	case rival.Ours != autosave.Slot && !rival.Lineage.ByTool():
		p.conflict(rival.Ours, "forked")
	}
	return err
}

// autoIsBehind reports whether the autosave is gone, or knows nothing of this folder's last one.
func (p *Plan) autoIsBehind() bool {
	auto, found := p.auto()
	latest := p.heritage.Latest
	return latest != nil && (!found || auto != nil && !latest.Passed && !lineage.Of(*auto).Knows(latest.Lineage))
}

// restorer does for a running game what a start does with such an autosave. Since it
// works beside that game, it only decodes a keyframe.
func restorer(c Config) machine.Restorer {
	return func(store machine.Store, latest image.Landmark) ([]bus.Message, error) {
		p := &Plan{config: c, caution: runNoStep}
		if p.config.Store, p.heritage.Latest = store, &latest; !p.autoIsBehind() {
			return nil, nil
		}
		err := p.restoreLatest()
		return p.heritage.Events, err
	}
}

// restoreLatest deals with an autosave that is behind.
func (p *Plan) restoreLatest() error {
	latest := p.heritage.Latest
	auto, _ := p.auto()
	if auto == nil && slices.ContainsFunc(p.backups(), func(m state.Meta) bool { return lineage.Of(m).Knows(latest.Lineage) }) {
		return nil // a tool has removed it
	}
	save, err := p.saveAt(latest)
	if save == nil {
		return err
	}
	ours, older := lineage.Of(save.Slot.Meta), ""
	save.Options.Rotate = false
	if latest.Failed || auto != nil && !ours.Knows(lineage.Of(*auto)) {
		return p.putInAuto(save)
	}
	if auto != nil { // somebody may have put it there on purpose
		slot, err := p.config.Store.Read(autosave.Slot)
		if errors.Is(err, state.ErrDamaged) {
			return nil // boot says so
		} else if err != nil {
			return err
		}
		if older, err = autosave.Kept.Add(p.config.Store, slot); err != nil {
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
		switch {
		case save == nil:
		case mark.Left: // the player chose to, so there is nothing to ask
			_, err = autosave.Left.Add(p.config.Store, save.Slot)
		default:
			var slot string
			if slot, err = autosave.Kept.Add(p.config.Store, save.Slot); err == nil {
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
// If that moment cannot be saved, it takes the last that can, and moves the landmark there.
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
		s.info.LastSeq = s.seq
		if err = p.saveTo(s, log, s.seq); isSessionsFault(err) {
			err = p.backOff(s, log)
		}
	}
	if err != nil || s.save == nil || s.save.Slot == nil {
		return nil, err
	}
	found := lineage.Of(s.save.Slot.Meta)
	if !found.Holds(mark.Lineage) {
		if !mark.Lineage.Knows(found) { // the logs are of another game
			return nil, nil
		}
		mark.Seq, mark.Lineage = s.seq, found.Brief()
	}
	s.save.Profile, s.save.Slot.Meta.Session = nil, s.header.Session
	return s.save, nil
}

func (p *Plan) conflict(slot, cause string) {
	p.config.Logger.Warn("the saves are not as this computer left them, and nothing is lost", "cause", cause, "other_game_in_slot", slot)
	machine.Tell(&p.heritage, lifecycle.SaveConflict, lifecycle.Conflict{Slot: slot, Cause: cause})
}
