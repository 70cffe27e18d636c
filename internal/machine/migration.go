package machine

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/erased"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/state"
)

// This file is the [erased.Slot] that a migration of the whole slot is given.

func (g *stored) migrate(code func(erased.Slot) error) error {
	if len(g.world.Visited)+len(g.world.Tombstones) == 0 && !slices.ContainsFunc(g.records, func(r state.Record) bool { return g.isOwn(&r) }) {
		return nil // it is a new game, which this build will set up
	}
	g.places = make(map[state.SaveID]int, len(g.records))
	for i := range g.records {
		g.places[g.records[i].ID] = i
	}
	err := protect(func() error { return code(g) })
	g.records = slices.DeleteFunc(g.records, func(r state.Record) bool { return len(r.State) == 0 })
	g.places = nil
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
	k := g.byName[typeName]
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
	r.Version, r.Process = 1, g.process
	if k != nil && k.versionOf(t) > 0 {
		r.Type, r.Version = k.Name, k.versionOf(t)
	} else if known && g.records[i].Type == r.Type {
		r.Version = g.records[i].Version
	}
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

func (g *stored) Move(id state.SaveID, scene string) {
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
		maps.DeleteFunc(im.Tasks, func(_ uint64, t *image.Task) bool { return t.Owner == id })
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
	for _, lot := range []map[state.SaveID]image.Parked{g.world.Parked, g.world.Kept} {
		giver, taker := lot[from], lot[to]
		giver.Timers, taker.Timers = handTimersOver(giver.Timers, taker.Timers, timer)
		giver.Tasks, taker.Tasks = handOver(giver.Tasks, taker.Tasks, task)
		for i := range taker.Tasks {
			taker.Tasks[i].Owner = to
		}
		setParked(lot, from, giver)
		setParked(lot, to, taker)
	}
	if im := g.running; im != nil {
		im.Timers[from], im.Timers[to] = handTimersOver(im.Timers[from], im.Timers[to], timer)
		for _, t := range im.Tasks {
			if t.Owner == from && task(*t) {
				t.Owner = to
			}
		}
	}
}

func handOver[T any](from, to []T, picked func(T) bool) (left, more []T) {
	more = slices.Clone(to)
	for _, item := range from {
		if picked(item) {
			more = append(more, item)
		} else {
			left = append(left, item)
		}
	}
	return left, more
}

// handTimersOver gives a timer a longer name if its new owner has one of the same name, which it would replace.
func handTimersOver(from, to []image.Timer, picked func(image.Timer) bool) (left, more []image.Timer) {
	left, more = handOver(from, to, picked)
	for i := len(to); i < len(more); i++ {
		if t := &more[i]; hasTimer(to, t.Name) {
			t.Name = fmt.Sprintf("%s/%d", t.Name, t.Serial)
		}
	}
	sortTimers(more)
	return left, more
}
