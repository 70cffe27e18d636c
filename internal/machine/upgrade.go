package machine

import (
	"fmt"
	"slices"

	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// Upgrade returns a slot with every record of the game's types decoded and
// migrated, as a load would. A record that fails is kept as it was, with an
// error that names it; so is one of a type that the game does not have.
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
	var errs []error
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
