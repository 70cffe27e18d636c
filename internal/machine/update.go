package machine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/reprise/reprise/internal/erased"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/internal/order"
	"github.com/reprise/reprise/state"
)

// stored is a game that an earlier release may have written: that of a slot, or that of a keyframe.
type stored struct {
	*schema
	process string // the name that its own records have
	records []state.Record
	world   *image.World
	running *image.Machine // nil for a slot, in which every timer and task is parked
	trial   trial          // for the check before a release

	removed map[erased.Thing]map[string]bool // by the changes so far
	dropped map[state.SaveID]bool            // their records
	migrating
}

// update applies the game's changes. The states of records are left as they
// are, since each goes through its type's migrations when it is decoded.
func (g *stored) update() error {
	for _, module := range sortedKeys(g.world.Migrated) {
		if err := g.changes.checkMigrated(module, g.world.Migrated[module]); err != nil {
			return err
		}
	}
	if len(g.changes.list) == 0 {
		return nil
	}
	g.eachHolding(g.renameTimers, g.renameTask)
	// A migration finds the game as the changes before it have left it, however many releases the player has skipped.
	g.removed, g.dropped = map[erased.Thing]map[string]bool{erased.ThingScene: {}, erased.ThingType: {}}, map[state.SaveID]bool{}
	for _, c := range g.changes.list {
		switch {
		case c.Thing == erased.ThingScene && c.Now != "":
			g.renameScenes(func(scene string) string { return renameOnce(scene, c.Change) })
		case g.removed[c.Thing] != nil && c.Now == "":
			g.removed[c.Thing][c.Former] = true
		case c.number > g.world.Migrated[c.module]:
			g.drop(func(thing erased.Thing, name string) bool { return g.removed[thing][name] })
			if err := g.migrate(c.Migrate); err != nil {
				return fmt.Errorf("%s: %w", c.describe(), err)
			}
			g.world.Migrated[c.module] = c.number
		}
	}
	g.renameScenes(g.changes.scene)
	g.drop(g.changes.isRemoved)
	g.world.Loaded = g.withoutRemoved(g.world.Loaded)
	g.renameTopics()
	return nil
}

func renameOnce(name string, c *erased.Change) string {
	if name == c.Former {
		return c.Now
	}
	return name
}

func (g *stored) renameTopics() {
	w := g.world
	w.Signals = renameKeys(w.Signals, g.changes.topic)
	maps.DeleteFunc(w.Signals, func(topic string, _ bool) bool { return g.changes.isRemoved(erased.ThingTopic, topic) })
	for _, letters := range []*[]image.Letter{&w.Letters, &w.KeptLetters} {
		*letters = keepEach(*letters, nobody, func(_ state.SaveID, l *image.Letter) bool {
			l.Topic, l.Data = g.updateMessage(l.Topic, l.Data)
			return !g.changes.isRemoved(erased.ThingTopic, l.Topic)
		})
	}
}

// renameTimers updates one component's timers. One that is named after its topic
// follows that, unless it would then replace another.
func (g *stored) renameTimers(_ state.SaveID, timers []image.Timer) []image.Timer {
	timers = slices.DeleteFunc(slices.Clone(timers), func(t image.Timer) bool { return g.changes.isRemoved(erased.ThingTopic, t.Topic) })
	for i := range timers {
		t, former := &timers[i], timers[i].Topic
		if t.Topic, t.Data = g.updateMessage(former, t.Data); t.Name == former && t.Topic != former && !hasTimer(timers, t.Topic) {
			t.Name = t.Topic
		}
	}
	sortTimers(timers)
	return timers
}

func hasTimer(timers []image.Timer, name string) bool {
	return slices.ContainsFunc(timers, func(t image.Timer) bool { return t.Name == name })
}

func sortTimers(timers []image.Timer) {
	order.Stable(timers, func(a, b image.Timer) int { return cmp.Compare(a.Name, b.Name) })
}

func (g *stored) renameTask(_ state.SaveID, t *image.Task) (stays bool) {
	t.Name = g.changes.nameOf(erased.ThingTask, t.Name)
	return t.Name != ""
}

// eachHolding replaces each component's list of timers, and visits its tasks. A task for which it gets false is dropped.
func (g *stored) eachHolding(timers func(state.SaveID, []image.Timer) []image.Timer, task func(state.SaveID, *image.Task) bool) {
	for _, lot := range []map[state.SaveID]image.Parked{g.world.Parked, g.world.Kept} {
		for owner, p := range lot {
			setParked(lot, owner, image.Parked{Timers: timers(owner, p.Timers), Tasks: keepEach(p.Tasks, owner, task)})
		}
	}
	if g.running == nil {
		return
	}
	for owner, list := range g.running.Timers {
		if owner != nobody {
			g.running.Timers[owner] = timers(owner, list)
		}
	}
	maps.DeleteFunc(g.running.Tasks, func(_ uint64, t *image.Task) bool { return t.Owner != nobody && !task(t.Owner, t) })
}

func keepEach[T any](list []T, owner state.SaveID, visit func(state.SaveID, *T) bool) (kept []T) {
	for _, item := range list {
		if visit(owner, &item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func setParked(lot map[state.SaveID]image.Parked, owner state.SaveID, p image.Parked) {
	if lot[owner] = p; len(p.Timers)+len(p.Tasks) == 0 {
		delete(lot, owner)
	}
}

func (g *stored) renameScenes(rename func(string) string) {
	w := g.world
	for i := range g.records {
		g.records[i].Scene = rename(g.records[i].Scene)
	}
	for id, scene := range w.Tombstones {
		w.Tombstones[id] = rename(scene)
	}
	w.Loaded, w.Visited = renameAll(w.Loaded, rename), renameKeys(w.Visited, rename)
}

// renameAll returns a list without repeats, since two names may have become one.
func renameAll(names []string, rename func(string) string) []string {
	renamed := names[:0:0]
	for _, name := range names {
		if now := rename(name); !slices.Contains(renamed, now) {
			renamed = append(renamed, now)
		}
	}
	return renamed
}

func renameKeys[V any](m map[string]V, rename func(string) string) map[string]V {
	if len(m) == 0 {
		return m
	}
	renamed := make(map[string]V, len(m))
	for _, name := range sortedKeys(m) {
		renamed[rename(name)] = m[name]
	}
	return renamed
}

// drop drops the records of the types and scenes that are gone for good, with all that is theirs.
// A guest drops its own, since a migration of its own may first move them.
func (g *stored) drop(gone func(erased.Thing, string) bool) {
	dropped := map[state.SaveID]bool{}
	g.records = slices.DeleteFunc(g.records, func(r state.Record) bool {
		goes := r.Process == g.process && (gone(erased.ThingScene, r.Scene) || gone(erased.ThingType, r.Type))
		if goes {
			dropped[r.ID] = true
		}
		return goes
	})
	g.dropHoldings(dropped)
	maps.Copy(g.dropped, dropped)
	maps.DeleteFunc(g.world.Visited, func(scene string, _ image.Visit) bool { return gone(erased.ThingScene, scene) })
	maps.DeleteFunc(g.world.Tombstones, func(_ state.SaveID, scene string) bool { return gone(erased.ThingScene, scene) })
}

// withoutRemoved returns the scenes that a game goes on in: the first one, if all that it was in are gone.
func (s *schema) withoutRemoved(scenes []string) []string {
	left := slices.DeleteFunc(slices.Clone(scenes), func(scene string) bool { return s.changes.isRemoved(erased.ThingScene, scene) })
	if len(left) == 0 && len(scenes) > 0 && s.firstScene != "" {
		return []string{s.firstScene}
	}
	return left
}

func (g *stored) dropHoldings(owners map[state.SaveID]bool) {
	if len(owners) > 0 {
		g.eachHolding(
			func(owner state.SaveID, timers []image.Timer) []image.Timer {
				if owners[owner] {
					return nil
				}
				return timers
			},
			func(owner state.SaveID, _ *image.Task) bool { return !owners[owner] })
	}
}
