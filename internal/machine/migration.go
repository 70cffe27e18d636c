package machine

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/erased"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/state"
)

// This file is the [erased.Slot] that a migration of the whole slot is given.

// migrating is what a migration works with.
type migrating struct {
	places map[state.SaveID]int      // of the records. One that has been taken has no State
	tasks  map[state.SaveID][]uint64 // that are running, by their owner
	takers map[state.SaveID]bool     // those that have been given timers

	occupied map[string]bool // the scenes of the records
	mistaken bool
	reach    *reach // if somebody wants to know it
}

// reach is the components that migrations have had a hand in, whether or not the game had them.
type reach struct {
	ids   map[state.SaveID]bool
	kinds map[*kind]bool
}

func (r *reach) note(id state.SaveID, k *kind) {
	if r != nil {
		r.ids[id], r.kinds[k] = true, true
	}
}

// refuse ends a migration for a mistake that no saved game could be the cause of.
func (g *stored) refuse(format string, args ...any) {
	g.mistaken = true
	erased.Abort(format, args...)
}

const removedTooEarly = ", which a change before it has removed: put the removal after the lifecycle.MigrateSlot"

// checkScene refuses a misspelt scene, in which a component would be lost.
func (g *stored) checkScene(scene string) {
	if now := g.changes.nameOf(erased.ThingScene, scene); now != "" && g.firstScene != "" && !g.occupied[scene] && g.lacksScene(now) {
		g.refuse("the game has no scene %q", scene)
	}
}

func (g *stored) migrate(code func(erased.Slot) error) error {
	if len(g.world.Visited)+len(g.world.Tombstones) == 0 && !slices.ContainsFunc(g.records, func(r state.Record) bool { return g.isOwn(&r) }) {
		return nil // it is a new game, which this build will set up
	}
	g.places, g.occupied = make(map[state.SaveID]int, len(g.records)), map[string]bool{}
	for i := range g.records {
		g.places[g.records[i].ID], g.occupied[g.records[i].Scene] = i, true
	}
	g.tasks, g.takers = map[state.SaveID][]uint64{}, map[state.SaveID]bool{}
	if g.running != nil {
		for id, t := range g.running.Tasks {
			g.tasks[t.Owner] = append(g.tasks[t.Owner], id)
		}
	}
	err := protect(func() error { return code(g) })
	g.records = slices.DeleteFunc(g.records, func(r state.Record) bool { return len(r.State) == 0 })
	for id := range g.takers {
		settleTimers(g.world.Parked[id].Timers)
		settleTimers(g.world.Kept[id].Timers)
		if g.running != nil {
			settleTimers(g.running.Timers[id])
		}
	}
	return err
}

func (g *stored) isOwn(r *state.Record) bool {
	return r.Process == g.process && r.Flags&(state.Profile|state.Unsaved) == 0 && r.Type != image.WorldType && len(r.State) > 0
}

// own returns the record of one of the slot's components, or nil.
func (g *stored) own(id state.SaveID) *state.Record {
	if i, ok := g.places[id]; ok && g.isOwn(&g.records[i]) {
		return &g.records[i]
	}
	return nil
}

func (g *stored) Take(typeName string, as reflect.Type, each func(*state.Record, any)) {
	if err := g.types.Check(as); err != nil {
		erased.Abort("%w", err)
	}
	if g.removed[erased.ThingType][typeName] {
		g.refuse("it takes the type %q"+removedTooEarly, typeName)
	}
	k := g.byName[typeName]
	g.reach.note(nobody, k)
	var taken []*state.Record
	for i := range g.records {
		if r := &g.records[i]; g.isOwn(r) && (r.Type == typeName || k != nil && g.byName[r.Type] == k) {
			taken = append(taken, r)
		}
	}
	slices.SortStableFunc(taken, func(a, b *state.Record) int { return cmp.Compare(a.Order, b.Order) })
	for _, r := range taken {
		value := reflect.New(as).Interface()
		if g.trial == noTrial {
			if err := g.decodeAs(k, r, value); err != nil {
				erased.Abort("%s is no %v: %w", describe(r), as, err)
			}
		}
		if g.trial != takesNothing {
			each(r, value)
		}
		r.State = nil
	}
}

// decodeAs takes a record through the migrations of its kind, which may be nil, as far as the target's type.
func (g *stored) decodeAs(k *kind, r *state.Record, target any) error {
	if k == nil {
		return g.types.Decode(r.State, target)
	}
	t := reflect.TypeOf(target).Elem()
	data, err := k.migrate(r, k.versionOf(t))
	if err != nil {
		return err
	}
	return g.types.For(t).Decode(data, target, k.defaults)
}

func (g *stored) Put(r state.Record, value any) {
	t, k := reflect.TypeOf(value).Elem(), g.byName[r.Type]
	if err := cmp.Or(bus.CheckName("type name", r.Type), g.types.Check(t)); err != nil {
		erased.Abort("%w", err)
	}
	i, known := g.places[r.ID]
	switch {
	case reflect.ValueOf(value).IsNil() || r.ID.IsZero():
		erased.Abort("a %s that is put into the slot needs a SaveID and a State", r.Type)
	case known && len(g.records[i].State) > 0:
		erased.Abort("%w: take that first", duplicate(describe(&g.records[i]), "the new "+r.Type))
	case k == nil && g.byType[t] != nil && !g.changes.isRemoved(erased.ThingType, r.Type):
		erased.Abort("a %v is put into the slot as a %q, and its type is named %q", t, r.Type, g.byType[t].Name)
	case k != nil && k.Flags != 0:
		erased.Abort("a %s cannot be put into the slot: its type is of the profile, or unsaved", r.Type)
	}
	r.Version, _ = g.versionToPut(r.Type, t)
	if r.Process = g.process; k != nil {
		r.Type = k.Name
	}
	g.reach.note(r.ID, nil)
	g.checkScene(r.Scene)
	var err error
	if r.State, err = g.types.Encode(value); err != nil {
		erased.Abort("%w", unencodable(&r, err))
	}
	if known {
		r.Order = g.records[i].Order
		g.records[i] = r
		return
	}
	if r.Flags&state.Spawned != 0 { // a builder gives any other its place
		g.world.Orders++
		r.Order = g.world.Orders << orderShift
	}
	g.places[r.ID], g.records = len(g.records), append(g.records, r)
}

// versionToPut returns the version of a type that a struct is. One outside the type's chain can only be from before any Migrate.
func (s *schema) versionToPut(typeName string, t reflect.Type) (version int, chained bool) {
	if k := s.byName[typeName]; k != nil {
		version = k.versionOf(t)
	}
	return max(version, 1), version > 0
}

func (g *stored) Move(id state.SaveID, scene string) {
	if g.reach.note(id, nil); g.dropped[id] && g.trial != noTrial {
		g.refuse("it moves %v"+removedTooEarly, id)
	}
	g.checkScene(scene)
	if g.Destroyed(id) {
		g.world.Tombstones[id] = scene
	} else if r := g.own(id); r != nil {
		r.Scene = scene
	}
}

func (g *stored) Destroyed(id state.SaveID) bool {
	_, gone := g.world.Tombstones[id]
	return gone
}

func (g *stored) Destroy(id state.SaveID, scene string) {
	if i, known := g.places[id]; !known || g.records[i].Flags&state.Spawned == 0 {
		g.world.Tombstones[id] = scene
	}
	if r := g.own(id); r != nil {
		r.State = nil
	}
	delete(g.world.Parked, id)
	delete(g.world.Kept, id)
	if im := g.running; im != nil && id != nobody {
		delete(im.Timers, id)
		for _, task := range g.tasks[id] {
			delete(im.Tasks, task)
		}
		delete(g.tasks, id)
	}
}

func (g *stored) Reassign(from, to state.SaveID, names []string) {
	if from == nobody || to == nobody || from == to {
		erased.Abort("Reassign needs two different SaveIDs")
	}
	picked := func(name string, present func(string) string) bool {
		return len(names) == 0 || slices.ContainsFunc(names, func(given string) bool { return present(given) == name })
	}
	timer := func(t image.Timer) bool { return picked(t.Topic, g.changes.topic) }
	task := func(t image.Task) bool { return picked(t.Name, g.changes.task) }
	g.takers[to] = true
	for _, lot := range []map[state.SaveID]image.Parked{g.world.Parked, g.world.Kept} {
		giver, taker := lot[from], lot[to]
		had := len(taker.Tasks)
		giver.Timers, taker.Timers = handOver(giver.Timers, taker.Timers, timer)
		giver.Tasks, taker.Tasks = handOver(giver.Tasks, taker.Tasks, task)
		for i := had; i < len(taker.Tasks); i++ {
			taker.Tasks[i].Owner = to
		}
		setParked(lot, from, giver)
		setParked(lot, to, taker)
	}
	if im := g.running; im != nil {
		im.Timers[from], im.Timers[to] = handOver(im.Timers[from], im.Timers[to], timer)
		had := len(g.tasks[to])
		g.tasks[from], g.tasks[to] = handOver(g.tasks[from], g.tasks[to], func(id uint64) bool { return task(*im.Tasks[id]) })
		for _, id := range g.tasks[to][had:] {
			im.Tasks[id].Owner = to
		}
	}
}

// handOver appends the picked items of one list to another, and returns both.
func handOver[T any](from, to []T, picked func(T) bool) (left, more []T) {
	for _, item := range from {
		if picked(item) {
			to = append(to, item)
		} else {
			left = append(left, item)
		}
	}
	return left, to
}

// settleTimers sorts timers that have come together. A later one gets a longer name if it would replace an earlier one.
func settleTimers(timers []image.Timer) {
	named := make(map[string]bool, len(timers))
	for i := range timers {
		if t := &timers[i]; named[t.Name] {
			t.Name = fmt.Sprintf("%s/%d", t.Name, t.Serial)
		}
		named[timers[i].Name] = true
	}
	sortTimers(timers)
}
