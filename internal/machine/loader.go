package machine

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// loader has the stages that replace a world (here) or some scenes (scene.go).
// The host and its guests run the same ones.
type loader struct {
	m         *Machine
	unloading map[string]bool // the scenes that are being torn down
	upheaval  upheaval
}

func (l *loader) stages() map[string]stage {
	return map[string]stage{
		"fetch": l.fetchScenes, "replace": l.replaceWorld, "inits": l.awaitInits, "systems": l.raiseSystemsReady, "platform": l.awaitInits,
		"globals": l.startGlobals, "enter": l.enterWorld, "swap": l.swapScenes, "scene-inits": l.awaitInits, "start": l.startScenes,
		"resume": l.resumeWorld, "letters": l.sendLetters, "stop": l.stop,
	}
}

// checkVersions refuses what a newer build has written, which this one could not write back.
func (l *loader) checkVersions(types map[string]int, records []state.Record) error {
	for _, k := range l.m.kinds {
		if err := k.checkVersion(types[k.Name]); err != nil {
			return err
		}
	}
	for _, module := range sortedKeys(l.m.changes.migrations) {
		if err := l.m.changes.checkMigrated(module, types[slotVersionName(module)]-1); err != nil {
			return err
		}
	}
	for i := range records {
		if r := &records[i]; r.Version > 1 && r.Process == "" && l.m.byName[r.Type] != nil {
			if err := l.m.byName[r.Type].checkVersion(r.Version); err != nil {
				return err
			}
		}
	}
	return nil
}

// findWorld takes this process's world out of the job's records, or makes a new one.
func (l *loader) findWorld(j *job, seed uint64) error {
	w, id := image.NewWorld(seed), worldID(l.m.process)
	if at := slices.IndexFunc(j.Records, func(r state.Record) bool { return r.ID == id }); at >= 0 {
		var err error
		if w, err = image.DecodeWorld(&j.Records[at]); err != nil {
			return err
		}
		copy(j.Records[1:], j.Records[:at])
		j.Records = j.Records[1:]
		saved := *w.Rand
		j.Rand = &saved
	} else {
		maps.Copy(w.Migrated, l.m.changes.migrations)
		maps.DeleteFunc(w.Migrated, func(_ string, count int) bool { return count == 0 })
	}
	for i := range j.Records {
		if j.Records[i].Process == "" {
			w.Orders = max(w.Orders, j.Records[i].Order>>orderShift)
		}
	}
	loading := stored{schema: l.m.schema, records: j.Records, world: &w}
	if err := loading.update(); err != nil {
		return err
	}
	if j.Records = loading.records; !l.m.format1 {
		j.Leftovers = l.m.sortOut(&w, j.Records).found
	}
	for _, scene := range w.Loaded {
		if checkSceneName(scene) == nil && len(j.Scenes) <= maxLoadedScenes && !slices.Contains(j.Scenes, scene) {
			j.Scenes = append(j.Scenes, scene)
		}
	}
	w.Loaded, j.World = nil, &w
	return nil
}

func (l *loader) awaitInits(_ *job) error {
	if l.m.tasks.awaited > 0 {
		return errWait
	}
	return nil
}

func (l *loader) raiseSystemsReady(_ *job) error {
	m := l.m
	if !m.state.SystemsReady {
		signal := bus.Message{Kind: bus.KindEvent, Topic: lifecycle.SystemsReady.Topic(), Source: bus.SourceHost, Cause: m.courier.cause(), Data: []byte("{}")}
		m.courier.deliver(m.courier.record(signal), m.routes[signal.Topic], nil)
	}
	return nil
}

// replaceWorld tears down all that a load resets, puts the slot's records in
// its place, and registers the globals. A reload spares no component, as a boot would not.
func (l *loader) replaceWorld(j *job) error {
	m := l.m
	if j.World == nil {
		return fmt.Errorf("%w: a keyframe held a load without its world", state.ErrDamaged)
	}
	m.state.Swapping = true
	goes := func(c *component) bool { return !c.outlivesLoads() || j.Kind == jobReload && c.Process == "" }
	l.tearDown(goes)
	l.replaceRecords(j.Records, goes)
	m.state.World, j.World, j.Records = *j.World, nil, nil
	l.setGameTime(j.Meta.PlayTime)
	m.state.FromAuto = j.Slot == autoSlot
	m.role.tearingDown(j)

	b, err := m.cast.draw("", "Setup", l.setUp)
	if err := l.goOnDespite(j, err); err != nil {
		return err
	}
	m.cast.setHorizon(image.PhaseInit)
	m.cast.raise(b, 0)
	m.cast.wakeSurvivors()
	return nil
}

// goOnDespite deals with a builder that has failed in a load. Boot ends with the
// error. Any other load has torn the old world down by now, so it goes on with
// that builder's records dormant, and the player can load another slot.
func (l *loader) goOnDespite(j *job, err error) error {
	if err == nil || !l.m.state.Ready {
		return err
	}
	j.Trouble = bus.ErrFailed.Withf("%v", err)
	l.m.report(nil, "load", err)
	return nil
}

func (l *loader) setUp(ctx *lifecycle.Context) error {
	for _, module := range modules(l.m.game) {
		if module.Setup == nil {
			continue
		}
		if err := protect(func() error { return module.Setup(ctx) }); err != nil {
			return fmt.Errorf("the Setup of %q: %w", module.Name, err)
		}
	}
	return nil
}

// tearDown unloads every scene, and then ends the globals that goes picks, in reverse.
func (l *loader) tearDown(goes func(*component) bool) {
	l.m.cast.setHorizon(image.PhaseProfile) // whatever Destroy hooks spawn does not start
	l.unload(l.m.state.World.Loaded)
	l.retireAll(filter(l.running([]string{""}, lifecycle.HookDestroy), goes))
}

// replaceRecords puts a slot's records in the place of every entry that goes.
func (l *loader) replaceRecords(records []state.Record, goes func(*component) bool) {
	m := l.m
	outgoing := filter(m.table.all(), goes)
	for _, c := range outgoing {
		m.cast.retire(c)
		c.State = nil
	}
	m.cast.reindex() // so that nothing lists the entries that are used again
	m.table.reserve(len(records) - len(outgoing))
	existing := cursor{table: &m.table}
	for _, r := range records {
		// The profile comes last, and so wins over a slot that is older than a type's move there.
		if old := existing.find(r.ID); (old == nil || goes(old)) && !r.ID.IsZero() && len(r.State) > 0 {
			m.table.renew(old, r)
		}
	}
	for _, c := range outgoing {
		if !c.gone && c.State == nil {
			m.table.remove(c)
		}
	}
	clear(m.state.Asked)
}

// setGameTime jumps to a loaded game's time. The timers that outlive the load keep what remains of them.
func (l *loader) setGameTime(to time.Duration) {
	m := l.m
	for _, timers := range m.timers.byOwner {
		for _, t := range timers {
			if m.timers.enqueue(t); !t.Real { // a guest's may have been on its way to the host
				m.timers.delay(t, to-m.state.GameTime)
			}
		}
	}
	m.state.GameTime = to
	m.alignTicks()
}

func (l *loader) startGlobals(_ *job) error {
	l.m.cast.startBatch()
	return nil
}

// enterWorld enters a loaded game's scenes.
func (l *loader) enterWorld(j *job) error {
	var blueprints []*blueprint
	for _, scene := range j.Scenes {
		b, err := l.drawScene(scene, j.Data[scene])
		if err := l.goOnDespite(j, err); err != nil {
			return err
		}
		blueprints = append(blueprints, b)
	}
	l.enterScenes(j, blueprints)
	return nil
}

// resumeWorld lets a loaded game go on from exactly where it was saved, whatever
// its builders and start-up hooks have drawn or however long they took.
func (l *loader) resumeWorld(j *job) error {
	m := l.m
	w := &m.state.World
	if j.Rand != nil {
		w.Rand, j.Rand = j.Rand, nil
	}
	if !m.state.Ready {
		tell(m, lifecycle.Started, lifecycle.SlotRequest{Slot: j.Slot})
	}
	m.state.Ready = true
	return nil
}

// sendLetters sends again what was on its way to another process at the save.
// After a boot, it also raises what the start has to tell.
func (l *loader) sendLetters(j *job) error {
	w := &l.m.state.World
	l.m.noteLetters(len(w.Letters))
	for _, sent := range w.Letters {
		l.m.courier.enqueue(&bus.Message{Kind: sent.Kind, Topic: sent.Topic, From: sent.From, To: sent.To, Audience: sent.Audience, Data: sent.Data})
	}
	l.m.reportLeftovers(j.Leftovers)
	w.Letters, j.Leftovers = nil, nil
	for i := range l.m.state.Overdue {
		l.m.courier.enqueue(&l.m.state.Overdue[i])
	}
	l.m.state.Overdue = nil
	return nil
}

// stop tears everything down. It then puts the components back in view, so
// that the last moment of a session can be asked about like any other.
func (l *loader) stop(_ *job) error {
	m := l.m
	ran, loaded := filter(m.table.all(), (*component).active), m.state.World.Loaded
	values := make([]any, len(ran))
	for i, c := range ran {
		values[i] = c.value
	}
	l.tearDown(func(*component) bool { return true })
	tell(m, lifecycle.Stopped, bus.None{})
	m.courier.settle()
	for i, c := range ran {
		c.value, c.Next = values[i], image.PhaseEnded
	}
	for _, c := range filter(m.table.all(), func(c *component) bool { return c.kind != nil && c.value == nil }) {
		m.table.remove(c)
	}
	m.state.World.Loaded, m.state.Stopped = loaded, true
	m.cast.reindex()
	return nil
}
