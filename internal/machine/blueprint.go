package machine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/erased"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// blueprint is what Setup or a scene's builder registered. It is checked whole
// before anything is torn down to make room for it.
type blueprint struct {
	scene      string
	components []registration
}

// draw runs a builder, which has the given name. If that fails, the blueprint is empty.
func (ca *cast) draw(scene, name string, build func(*lifecycle.Context) error) (*blueprint, error) {
	if scene == "" { // Setup runs once in each boot and load
		ca.m.countLoaded()
	}
	b := &blueprint{scene: scene}
	ca.building = b
	err := ca.m.scope.run(frame{message: noMessage, code: &name, scene: scene}, func() error {
		if err := build(&ca.m.scope.ctx); err != nil {
			return err
		}
		return ca.check(b)
	})
	if ca.building = nil; err != nil {
		b.components = nil
	}
	return b, err
}

func (b *blueprint) add(r registration) {
	if len(b.components) == maxComponents {
		erased.Abort("one builder can register at most %d components", maxComponents)
	}
	b.components = push(b.components, r)
}

// check refuses a blueprint with a SaveID that is in use, or for which the game has no room.
func (ca *cast) check(b *blueprint) error {
	seen, entries := make(map[state.SaveID]struct{}, len(b.components)), cursor{table: &ca.m.table}
	added, weight := 0, 0
	for i, r := range b.components {
		if seen[r.id] = struct{}{}; len(seen) == i {
			first := slices.IndexFunc(b.components, func(other registration) bool { return other.id == r.id })
			return fmt.Errorf("%w: they are registrations %d and %d", duplicate(b.components[first].in(b.scene), r.in(b.scene)), first+1, i+1)
		}
		switch c := entries.find(r.id); {
		case c == nil && !ca.destroyed(r.id):
			added, weight = added+1, weight+ca.weigh(r, b.scene)
		case c != nil && !c.belongsIn(b.scene) && !ca.isElsewhere(r.id):
			if c.Process == "" && ca.m.byName[c.Type] == r.kind && c.Flags&state.Spawned == 0 && c.kind == nil && !ca.m.format1 {
				return fmt.Errorf("%w. If an update has renamed that scene or moved the component, add lifecycle.RenamedScene, or a lifecycle.MigrateSlot that calls Move, to the game's Changes", duplicate(c.String(), r.in(b.scene)))
			}
			return duplicate(c.String(), r.in(b.scene))
		}
	}
	if have := len(ca.m.table.byID); added > 0 && have+added > maxComponents {
		return fmt.Errorf("the game already has %d components, and %d more would pass the limit of %d", have, added, maxComponents)
	}
	if added > 0 {
		ca.m.roomFor(weight, "these components")
	}
	return nil
}

// raise brings a blueprint's components to life, and with them the spawned ones
// that its scene was left with. Records that nothing claims are kept, and reported.
func (ca *cast) raise(b *blueprint, base uint64) {
	m := ca.m
	unclaimed := func(c *component) bool { return c.kind == nil && c.Process == "" && !c.gone }
	dormant := m.table.in(b.scene, unclaimed)
	ca.decodeAhead(dormant)
	m.table.reserve(len(b.components) - len(dormant))
	entries := cursor{table: &m.table}
	for i, r := range b.components {
		switch c := entries.find(r.id); {
		case ca.destroyed(r.id):
		case c == nil:
			ca.add(ca.newEntry(r, b.scene, base+uint64(i)), r, 0)
		case unclaimed(c) && c.Scene == b.scene:
			c.Order = base + uint64(i)
			ca.add(c, r, 0)
		}
	}
	dormant = filter(dormant, unclaimed)
	slices.SortFunc(dormant, compareOrder)
	var absent []absentee
	for _, c := range dormant {
		switch k := m.byName[c.Type]; {
		case !unclaimed(c):
		case k != nil && c.Flags&state.Spawned != 0:
			if lacking := ca.respawn(k, c); lacking != "" {
				absent = append(absent, absentee{c, lacking})
			}
		default:
			c.spare, absent = nil, append(absent, absentee{component: c})
		}
	}
	ca.reportAbsent(absent)
}

// decodeAhead does the bulk of a restore on every processor. Whatever fails
// here fails again when its turn comes, and is reported then.
func (ca *cast) decodeAhead(dormant []*component) {
	eachInParallel(len(dormant), func(i int) {
		c := dormant[i]
		if k := ca.m.byName[c.Type]; k != nil {
			if value, err := k.decode(&c.Record); err == nil {
				c.spare = value
			}
		}
	})
}

// savedValue returns a new value with the state in a component's record.
func (c *component) savedValue(k *kind) (value any, err error) {
	if value, c.spare = c.spare, nil; value != nil {
		return value, nil
	}
	return k.decode(&c.Record)
}

// respawn brings a spawned component back, unless its record holds a case that this build lacks.
func (ca *cast) respawn(k *kind, c *component) (lacking string) {
	switch value, err := c.savedValue(k); {
	case err == nil:
		c.decoded = true
		ca.add(c, registration{c.ID, k, value}, state.Spawned)
	case unknownCase(err) != "":
		return unknownCase(err)
	default:
		ca.enliven(c, registration{c.ID, k, k.new()}, state.Spawned)
		ca.fail(c, "Restore", err)
	}
	return ""
}

// unknownCase names the case of an interface that an error is about, if it is about one.
func unknownCase(err error) string {
	if unknown, ok := errors.AsType[*codec.UnknownCase](err); ok {
		return fmt.Sprintf("%.200s", cmp.Or(unknown.Name, `""`))
	}
	return ""
}

type absentee struct {
	*component
	lacking string // see unknownCase
}

func (ca *cast) reportAbsent(absent []absentee) {
	for batch := range slices.Chunk(absent, 1000) {
		report := lifecycle.Absentees{Scene: batch[0].Scene}
		for _, c := range batch {
			report.Records = append(report.Records, lifecycle.Absentee{ID: c.ID, Type: c.Type, Known: ca.m.byName[c.Type] != nil, Case: c.lacking})
		}
		tell(ca.m, lifecycle.Absent, report)
	}
}
