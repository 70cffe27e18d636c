package machine

import (
	"slices"

	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/internal/shape"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// This file tells the check before a release which components a game's builders
// register, and where the game's changes take those of an earlier release.

// listAuthored runs the builders of two new games. A SaveID that only one of them has was drawn at random, and is left out.
func listAuthored(game *lifecycle.Game, p *shape.Process) error {
	first, unbuilt, err := runBuilders(game, 1)
	if err != nil {
		return err
	}
	second, _, err := runBuilders(game, 2)
	for a := range first {
		if second[a] && p.Find(shape.Type, a.Type) != nil { // otherwise it is the library's own
			p.Authored = append(p.Authored, a)
		}
	}
	p.Unbuilt = unbuilt
	return err
}

// runBuilders runs Setup and then the builder of each named scene, in a game that never starts.
func runBuilders(game *lifecycle.Game, seed uint64) (authored map[shape.Authored]bool, failed []string, err error) {
	h, err := NewHost(game, Options{})
	if err != nil {
		return nil, nil, err
	}
	h.state.World, authored = image.NewWorld(seed), map[shape.Authored]bool{}
	h.begin(0)
	note := func(b *blueprint, err error) *blueprint {
		if err != nil {
			failed = append(failed, b.scene)
		}
		for _, r := range b.components {
			if r.kind.Flags&state.Unsaved == 0 {
				authored[shape.Authored{Scene: b.scene, ID: r.id, Type: r.kind.Name}] = true
			}
		}
		return b
	}
	h.cast.raise(note(h.cast.draw("", "Setup", h.loader.setUp)), 0)
	found, err := h.types.Encode(new(true)) // what the loader of a named scene returns
	for _, scene := range h.scenes.Names {
		note(h.loader.drawScene(scene, found))
	}
	return authored, failed, err
}

// A trial says what a migration is given of components whose state is unknown.
type trial int

const (
	noTrial trial = iota
	takesZeros
	takesNothing
)

// updateAuthored takes an earlier release's components through the changes that have come since.
// It returns those that a builder must then register.
func (s *schema) updateAuthored(earlier *shape.Process) (updated []shape.Authored, _ error) {
	for _, trial := range []trial{takesZeros, takesNothing} { // a migration may refuse either
		g := stored{schema: s, world: new(image.NewWorld(0)), trial: trial}
		for _, c := range s.changes.list {
			if earlier.Find(shape.Migration, shape.MigrationName(c.module, c.number)) != nil {
				g.world.Migrated[c.module] = c.number
			}
		}
		for _, a := range earlier.Authored {
			r := state.Record{ID: a.ID, Type: a.Type, Scene: a.Scene, State: noFields}
			if e := earlier.Find(shape.Type, a.Type); e != nil && e.Scope == shape.Profile {
				r.Flags = state.Profile
			}
			g.records = append(g.records, r)
		}
		if err := g.update(); g.mistaken {
			return nil, err
		} else if err != nil {
			continue
		}
		for _, r := range slices.DeleteFunc(g.records, func(r state.Record) bool { return r.Flags&state.Spawned != 0 }) {
			if k := s.byName[r.Type]; k != nil {
				r.Type = k.Name
			}
			updated = append(updated, shape.Authored{Scene: r.Scene, ID: r.ID, Type: r.Type})
		}
		break
	}
	return updated, nil
}
