package explore

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// compareLoaded compares a game that has just been loaded with the slot, if this build has written that.
func (r *rig) compareLoaded(name string) *fault {
	slot := r.store.slots[name]
	if slot == nil || slot == r.Origin.store.slots[name] {
		return nil
	}
	loaded, err := r.host.Records()
	if err != nil {
		return unsavable(err)
	}
	if typ, what := Unrestored(r.game, slot.Records, loaded); what != "" {
		return &fault{kindLoad, what, kindLoad + typ}
	}
	return nil
}

// Unrestored says how the records of a game that has just been loaded differ from those of
// its slot, and in which type. Both are empty if they differ only as they are meant to.
func Unrestored(game *lifecycle.Game, saved, loaded []state.Record) (typ, what string) {
	compared := func(list []state.Record) []state.Record {
		return slices.DeleteFunc(slices.Clone(list), func(c state.Record) bool {
			return c.Flags&(state.Unsaved|state.Profile) != 0 || c.Type == image.WorldType
		})
	}
	if typ, what = firstDifference(compared(saved), compared(loaded), game.Explore.ChangedByLoad); what != "" {
		what = "a save and a load change the game: " + what
	}
	return typ, what
}

// firstDifference says how two lists of records differ, and in which type. Both are empty if they do not.
// It passes over the types and fields that except names.
func firstDifference(from, to []state.Record, except []string) (typ, how string) {
	counts := func(name string) bool {
		return !slices.ContainsFunc(except, func(outer string) bool {
			rest, within := strings.CutPrefix(name, outer)
			return within && (rest == "" || rest[0] == '.' || rest[0] == '[')
		})
	}
	diffs, _ := records.Diff(from, to) // a machine has just encoded them
	for _, d := range diffs {
		if !counts(d.Type) {
			continue
		}
		if d.Kind != codec.Changed {
			return d.Type, fmt.Sprintf("a component of the type %s is %s", d.Type, d.Kind)
		}
		for change := range d.Changes() {
			if c := change.Change(); counts(d.Type + c.Field) {
				return d.Type, fmt.Sprintf("%s %s goes from %.60s to %.60s", d.Type, c.Field, cmp.Or(string(c.From), "nothing"), cmp.Or(string(c.To), "nothing"))
			}
		}
	}
	return "", ""
}
