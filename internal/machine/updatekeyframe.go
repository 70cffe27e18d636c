package machine

import (
	"bytes"
	"maps"
	"slices"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/state"
)

// updateKeyframe applies the game's changes to an image, and returns its records
// after them. The result is the running game that this build would have had there.
func (m *Machine) updateKeyframe(im *image.Machine, list []state.Record) ([]state.Record, error) {
	g := stored{schema: m.schema, process: m.process, records: list, world: &im.World, running: im}
	if len(m.changes.list) == 0 {
		return list, g.update()
	}
	if !im.Ready && !im.Swapping && len(list) == 0 { // it has no game yet
		return list, m.updateJobs(im)
	}
	loaded, migrated := slices.Clone(im.World.Loaded), maps.Clone(im.World.Migrated)
	unstarted, err := records.Parse(im.Unstarted)
	if err != nil {
		return nil, err
	}
	// Until a component has started, what it was restored from is what a migration must see.
	before := make(map[state.SaveID]standing, len(list))
	for i, r := range list {
		before[r.ID] = standing{r, r, im.Status[i]}
	}
	for _, r := range unstarted {
		was := before[r.ID]
		was.saved.Type, was.saved.Version, was.saved.State = r.Type, r.Version, r.State
		before[r.ID] = was
	}
	g.records = make([]state.Record, len(list))
	for i := range list {
		g.records[i] = before[list[i].ID].saved
	}
	if im.Timers == nil {
		im.Timers = map[state.SaveID][]image.Timer{}
	}
	if err := g.update(); err != nil {
		return nil, err
	}
	g.settleStatuses(before)
	m.loader.upheaval = upheaval{
		moved:   len(g.records) != len(list) || !slices.Equal(loaded, im.World.Loaded) || !maps.Equal(migrated, im.World.Migrated),
		orphans: g.settleHoldings(before),
	}
	return g.records, m.updateJobs(im)
}

// upheaval is what the game's changes have done to the keyframe that a machine was restored from.
type upheaval struct {
	moved   bool                      // components or scenes have come, gone or moved
	orphans map[uint64]*image.Pending // the requests that a component owed a reply to, which no longer runs
}

// standing is a record of a keyframe before an update.
type standing struct {
	current, saved state.Record
	status         byte
}

// settleStatuses decides which components run, now that some are new or in another scene.
func (g *stored) settleStatuses(before map[state.SaveID]standing) {
	im := g.running
	im.Status = make([]byte, len(g.records))
	var unstarted []state.Record
	for i := range g.records {
		r := &g.records[i]
		was := before[r.ID]
		untouched := was.saved.Type == r.Type && bytes.Equal(was.saved.State, r.State)
		switch {
		case r.Process != g.process, r.Scene != "" && !slices.Contains(im.World.Loaded, r.Scene):
		case untouched && (was.status != 0 || r.Scene == g.changes.scene(was.saved.Scene)):
			im.Status[i] = was.status
		case g.byName[r.Type] != nil && was.status&(statusLive|statusFailed) == statusLive:
			im.Status[i] = was.status
		case g.byName[r.Type] != nil:
			im.Status[i] = statusLive | statusRestored | byte(image.PhaseRunning)
		}
		if im.Status[i]&(statusFailed|statusSaved) == statusSaved {
			if unstarted = append(unstarted, *r); untouched {
				r.Type, r.Version, r.State = was.current.Type, was.current.Version, was.current.State
			}
		}
	}
	im.Unstarted = records.Append(nil, unstarted)
}

// settleHoldings parks the timers and tasks of what no longer runs, and starts
// those of what now does. It returns the requests that nobody is left to reply to.
func (g *stored) settleHoldings(before map[state.SaveID]standing) (orphans map[uint64]*image.Pending) {
	im, parked := g.running, g.world.Parked
	phases := map[state.SaveID]image.Phase{nobody: image.PhaseProfile}
	for i, status := range im.Status {
		if status&(statusLive|statusFailed) == statusLive {
			phases[g.records[i].ID] = image.Phase(status & statusPhase)
		}
	}
	runs := func(id state.SaveID) bool { _, ok := phases[id]; return ok }
	for owner, timers := range im.Timers {
		if p := parked[owner]; !runs(owner) {
			p.Timers = append(p.Timers, shifted(timers, -im.GameTime, -im.Now)...)
			setParked(parked, owner, p)
		}
	}
	maps.DeleteFunc(im.Timers, func(owner state.SaveID, timers []image.Timer) bool { return !runs(owner) || len(timers) == 0 })
	for _, id := range sortedKeys(im.Tasks) {
		if t, p := im.Tasks[id], parked[im.Tasks[id].Owner]; !runs(t.Owner) {
			if delete(im.Tasks, id); !t.Init {
				p.Tasks = append(p.Tasks, *t)
				setParked(parked, t.Owner, p)
			}
		}
	}
	orphans = maps.Clone(im.Pending)
	maps.DeleteFunc(orphans, func(_ uint64, p *image.Pending) bool { return runs(p.Owner) })
	maps.DeleteFunc(im.Pending, func(seq uint64, _ *image.Pending) bool { return orphans[seq] != nil })
	for id, was := range before {
		if len(im.Pausers) > 0 && was.status != 0 && !runs(id) {
			delete(im.Pausers, id.String())
		}
	}
	for _, r := range g.records {
		if p, ok := parked[r.ID]; ok && phases[r.ID] > image.PhaseRestore {
			if delete(parked, r.ID); len(p.Timers) > 0 {
				im.Timers[r.ID] = append(im.Timers[r.ID], shifted(p.Timers, im.GameTime, im.Now)...)
			}
			for _, t := range p.Tasks {
				im.LastTask++
				im.Tasks[im.LastTask] = &t
			}
		}
	}
	return orphans
}

func shifted(timers []image.Timer, inGame, inReal time.Duration) []image.Timer {
	for i := range timers {
		if timers[i].Real {
			timers[i].At += inReal
		} else {
			timers[i].At += inGame
		}
	}
	return timers
}

// updateJobs applies the changes to what is under way in an image.
func (m *Machine) updateJobs(im *image.Machine) error {
	scene := m.changes.scene
	im.FirstScene = scene(im.FirstScene)
	for _, j := range im.Jobs {
		j.Scenes, j.Leaving, j.Data, j.Meta.Scene = renameAll(j.Scenes, scene), renameAll(j.Leaving, scene), renameKeys(j.Data, scene), scene(j.Meta.Scene)
		if j.World != nil {
			loading := stored{schema: m.schema, records: j.Records, world: j.World}
			if err := loading.update(); err != nil {
				return err
			}
			j.Records = loading.records
		}
		m.avoidRemoved(im, j)
	}
	for _, t := range im.Tasks {
		if t.Owner == nobody && t.Name == fetchTask {
			t.Input = []byte(scene(string(t.Input)))
		}
	}
	for _, p := range im.Pending {
		p.Topic = m.changes.topic(p.Topic)
	}
	for seq, l := range im.Asked {
		l.Topic, l.Data = m.updateMessage(l.Topic, l.Data)
		im.Asked[seq] = l
	}
	lists := [][]bus.Message{im.Overdue}
	if im.Guest != nil {
		lists = append(lists, im.Guest.Outbox)
	}
	for _, list := range lists {
		for i := range list {
			if m.renameTopic(&list[i]); list[i].Kind != bus.KindAnswer {
				_, list[i].Data = m.updateMessage(list[i].Topic, list[i].Data)
			}
		}
	}
	return nil
}

// avoidRemoved keeps a load that is under way from entering a scene that is gone. It fetches its scenes anew.
func (m *Machine) avoidRemoved(im *image.Machine, j *job) {
	scenes := m.withoutRemoved(j.Scenes)
	if j.Kind != jobLoad && j.Kind != jobBoot || len(scenes) == 0 || slices.Equal(scenes, j.Scenes) {
		return
	}
	j.Scenes, j.Data = scenes, nil
	if t := im.Tasks[j.Task]; t != nil && t.Name == fetchTask {
		t.Input = []byte(scenes[0])
	} else if j.Kind == jobLoad && j.World != nil {
		j.Done = "check"
	}
}
