package lookup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/replay"
	"github.com/reprise/reprise/state"
)

// maxCandidates is how many components an error about an ambiguous name lists.
const maxCandidates = 8

// ID returns the SaveID that a name stands for: a type, "SCENE/TYPE", or, if
// neither fits, the start of a SaveID. The name must fit exactly one of all the
// components that the session ever has. A whole GUID is taken as it is.
func ID(ctx context.Context, l *replay.Log, name string) (state.SaveID, error) {
	if id, err := state.ParseID(name); err == nil {
		return id, nil
	}
	var found []state.Record
	wanted, best := cmdline.NameOf(name), cmdline.FitsID
	consider := func(records []state.Record) {
		for i := range records {
			r := &records[i]
			fit := wanted.Fit(r.ID, r.Type, r.Scene)
			if fit > best {
				found, best = nil, fit
			}
			if fit == best && len(found) <= maxCandidates && !slices.ContainsFunc(found, func(c state.Record) bool { return c.ID == r.ID }) {
				found = append(found, state.Record{ID: r.ID, Type: r.Type, Scene: r.Scene})
			}
		}
	}
	var damage error
	for _, mark := range l.Keyframes() {
		keyframe, err := l.Keyframe(mark.Seq)
		if damage = cmp.Or(damage, err); err == nil {
			consider(keyframe.Records)
		}
	}
	for step, err := range l.Steps(l.Info().FirstSeq) {
		if damage = cmp.Or(damage, err); err != nil || ctx.Err() != nil {
			break
		}
		reported, _, _ := machine.Reported(step.Input()) // the host's captures may be sparser than a guest's
		consider(reported)
		if consider(step.Capture); best == cmdline.FitsType && len(found) > maxCandidates {
			break
		}
	}
	if len(found) > 0 && errors.Is(damage, state.ErrDamaged) {
		damage = nil // what can be read has the name
	}
	if err := cmp.Or(ctx.Err(), damage); err != nil {
		return state.SaveID{}, err
	}
	return onlyOne(name, found)
}

func onlyOne(name string, found []state.Record) (state.SaveID, error) {
	switch len(found) {
	case 0:
		return state.SaveID{}, fmt.Errorf("no component is called %.80q: give a SaveID, the start of one, or a type; replay state lists them", name)
	case 1:
		return found[0].ID, nil
	}
	var names []string
	for _, c := range found[:min(len(found), maxCandidates)] {
		names = append(names, fmt.Sprintf("%v  %s  %s", c.ID, cmdline.Clip(c.Type), cmdline.Scene(c.Scene)))
	}
	if len(found) > maxCandidates {
		names = append(names, "and more")
	}
	return state.SaveID{}, fmt.Errorf("%.80q fits several components; give SCENE/TYPE, or one of their SaveIDs:\n  %s", name, strings.Join(names, "\n  "))
}

// TypeAt returns a component's type, or "" if the log has none at seq.
func TypeAt(ctx context.Context, l *replay.Log, id state.SaveID, seq uint64) string {
	if now, err := l.StateAt(ctx, seq); err == nil {
		if i := slices.IndexFunc(now.Records, func(r state.Record) bool { return r.ID == id }); i >= 0 {
			return now.Records[i].Type
		}
	}
	return ""
}
