package machine

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/erased"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// Upgrade returns a slot that has been through the game's changes, with every record of the
// game's types decoded and migrated, as a load would. A record that fails is kept as it was, with
// an error that names it; so is whatever else the game does not understand.
func Upgrade(game *lifecycle.Game, slot *state.Slot) (*state.Slot, []error) {
	schemas := map[string]*schema{}
	for _, g := range append([]*lifecycle.Game{game}, game.Guests...) {
		s, err := newSchema(g)
		if err != nil {
			return slot, []error{err}
		}
		if g == game {
			schemas[""] = s
		} else {
			schemas[g.Name] = s
		}
	}
	upgraded := &state.Slot{Meta: slot.Meta, Records: slices.Clone(slot.Records)}
	upgraded.Meta.Types = schemas[""].versions()
	upgraded.Meta.Scene = schemas[""].changes.scene(slot.Meta.Scene)
	var errs []error
	for _, process := range sortedKeys(schemas) {
		found, err := schemas[process].updateSlot(upgraded, process, game)
		if err != nil {
			return slot, []error{err}
		}
		for _, l := range found {
			errs = append(errs, errors.New(DescribeLeftover(lifecycle.Leftover(l))))
		}
	}
	for i := range upgraded.Records {
		r := &upgraded.Records[i]
		if s := schemas[r.Process]; s != nil {
			if err := upgrade(s, r); err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", describe(r), err))
			}
		}
		if r.Process == "" && r.Type != image.WorldType {
			upgraded.Meta.Types[r.Type] = max(upgraded.Meta.Types[r.Type], r.Version)
		}
	}
	return upgraded, errs
}

// updateSlot applies the changes of one process to its part of a slot, and returns what it does not understand there.
func (s *schema) updateSlot(slot *state.Slot, process string, host *lifecycle.Game) ([]image.Leftover, error) {
	isWorld := func(r state.Record) bool { return r.ID == worldID(process) }
	at := slices.IndexFunc(slot.Records, isWorld)
	if at < 0 { // it is a profile, or has nothing of this process
		slot.Records = slices.DeleteFunc(slot.Records, func(r state.Record) bool {
			return r.Process == process && s.changes.isRemoved(erased.ThingType, r.Type)
		})
		return nil, nil
	}
	w, err := image.DecodeWorld(&slot.Records[at])
	if err != nil {
		return nil, fmt.Errorf("%s: %w", describe(&slot.Records[at]), err)
	}
	before, errBefore := codec.Encode(&w)
	// The host's changes of scenes reach every record, and a guest is given only its own.
	others, own := handOver(slot.Records, nil, func(r state.Record) bool { return process == "" || r.Process == process })
	g := stored{schema: s, process: process, records: own, world: &w}
	if err := g.update(); err != nil {
		return nil, err
	}
	after, errAfter := codec.Encode(&w)
	if err := cmp.Or(errBefore, errAfter); err != nil {
		return nil, err
	}
	if !bytes.Equal(before, after) {
		g.records[slices.IndexFunc(g.records, isWorld)].State = after
	}
	if len(s.changes.list) > 0 {
		slot.Records = slices.Concat(others, g.records)
	}
	if process != "" {
		host = nil
		for i := range g.records {
			g.records[i].Process = ""
		}
	}
	return s.sortOut(&w, g.records, host).found, nil
}

// DescribeLeftover says what a build does not understand, and what would mend that.
func DescribeLeftover(l lifecycle.Leftover) string {
	owner, thing := "", "Topic"
	if !l.Owner.IsZero() {
		owner = " of " + l.Owner.String()
	}
	switch l.What {
	case "task":
		thing = "Task"
	case "scene":
		thing = "Scene"
	}
	return fmt.Sprintf("the %s %q%s is saved, and this build does not understand it: %s. Declare what has changed, as with lifecycle.Renamed%s or lifecycle.Removed%[5]s. If another component has taken it over, a lifecycle.MigrateSlot can Reassign it", l.What, l.Name, owner, l.Cause, thing)
}

func upgrade(s *schema, r *state.Record) error {
	if r.Type == image.WorldType {
		_, err := image.DecodeWorld(r)
		return err
	}
	if r.Type == image.UnheardType {
		_, err := decodeExcerpt(r)
		return err
	}
	k := s.byName[r.Type]
	if k == nil {
		return fmt.Errorf("this build has no type %q", r.Type)
	}
	if k.Flags&state.Unsaved != 0 {
		return errors.New("its type is now Unsaved, so the next save would drop it")
	}
	value, err := k.decode(r)
	if err != nil {
		return err
	}
	data, err := k.appendState(nil, value)
	if err == nil {
		r.Type, r.Version, r.State = k.Name, k.version(), data
	}
	return err
}
