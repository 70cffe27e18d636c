package machine

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/erased"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/internal/order"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// sorter finds what a stored game holds and this build does not understand.
type sorter struct {
	*schema
	world  *image.World
	owners map[state.SaveID]string // the type of each record that has something in the world
	others []string                // the guests that have a part in the game

	found []image.Leftover
	moved bool // something has been set aside, or brought back
}

// sortOut moves the timers, tasks and letters that this build does not understand to where the world
// keeps them, and brings back any that it understands again. records are those of the world's own process,
// with no name, and those of any others. host is the game if that process is the host, and otherwise nil.
func (s *schema) sortOut(w *image.World, records []state.Record, host *lifecycle.Game) *sorter {
	so := &sorter{schema: s, world: w, owners: map[state.SaveID]string{}}
	so.survey(records)
	so.sortHoldings()
	so.sortLetters()
	if host == nil { // a guest has copies of the host's signals, and need not have each scene
		return so
	}
	for _, topic := range sortedKeys(w.Signals) {
		if !s.hasSignal(topic) && !so.guestMayHave(host, topic) {
			so.note("signal", topic, nobody, "no type waits for it or lists it in Raises")
		}
	}
	for _, scene := range scenesOf(w, records) {
		if s.lacksScene(scene) {
			so.note("scene", scene, nobody, "the game has no such scene")
		}
	}
	return so
}

// scenesOf returns the scenes that have been visited, or that have a record of the world's own process.
func scenesOf(w *image.World, records []state.Record) []string {
	scenes := slices.Collect(maps.Keys(w.Visited))
	for i := range records {
		if r := &records[i]; r.Scene != "" && r.Process == "" && (i == 0 || r.Scene != records[i-1].Scene || records[i-1].Process != "") {
			scenes = append(scenes, r.Scene)
		}
	}
	slices.Sort(scenes)
	return slices.Compact(scenes)
}

// sortOut is that for a world of this machine's.
func (m *Machine) sortOut(w *image.World, records []state.Record) *sorter {
	if m.process != "" {
		return m.schema.sortOut(w, records, nil)
	}
	return m.schema.sortOut(w, records, m.game)
}

func (s *sorter) survey(records []state.Record) {
	w := s.world
	for _, l := range slices.Concat(w.KeptLetters, w.Letters) {
		s.owners[l.From] = ""
	}
	for _, lot := range []map[state.SaveID]image.Parked{w.Parked, w.Kept} {
		for owner := range lot {
			s.owners[owner] = ""
		}
	}
	for i := range records {
		if r := &records[i]; r.Process == "" {
			if _, has := s.owners[r.ID]; has {
				s.owners[r.ID] = r.Type
			}
		} else if r.Type == image.WorldType || r.Type == image.UnheardType {
			s.others = append(s.others, r.Process)
		}
	}
}

func (s *schema) hasSignal(topic string) bool {
	r := s.routes[s.changes.topic(topic)]
	return r != nil && r.Latches && !r.foreign
}

// guestMayHave reports whether a signal is a guest's, or may be that of one whose code the host's game does not list.
func (s *sorter) guestMayHave(host *lifecycle.Game, topic string) bool {
	return slices.ContainsFunc(s.others, func(name string) bool {
		i := slices.IndexFunc(host.Guests, func(g *lifecycle.Game) bool { return g.Name == name })
		if i < 0 {
			return true
		}
		guest, err := newSchema(host.Guests[i])
		return err != nil || guest.hasSignal(topic) || guest.changes.isRemoved(erased.ThingTopic, topic)
	})
}

func (s *schema) lacksScene(scene string) bool {
	has, knows := s.has(erased.ThingScene, scene)
	return knows && !has
}

func (s *sorter) note(what, name string, owner state.SaveID, cause string) {
	s.found = append(s.found, leftover(what, name, owner, cause))
}

func leftover(what, name string, owner state.SaveID, cause string) image.Leftover {
	return image.Leftover{What: what, Name: fmt.Sprintf("%.200s", name), Owner: owner, Cause: fmt.Sprintf("%.300s", cause)}
}

func (s *sorter) sortHoldings() {
	w := s.world
	for _, owner := range order.Stable(slices.Collect(maps.Keys(s.owners)), state.SaveID.Compare) {
		k := s.byName[s.owners[owner]]
		if s.owners[owner] != "" && k == nil {
			continue // the record is reported, and all that is its own waits with it
		}
		parked, kept := w.Parked[owner], w.Kept[owner]
		kept.Timers, parked.Timers = sortList(s, kept.Timers, parked.Timers, func(t *image.Timer) bool { return s.understandsTimer(k, owner, t) })
		kept.Tasks, parked.Tasks = sortList(s, kept.Tasks, parked.Tasks, func(t *image.Task) bool { return s.understandsTask(k, owner, t) })
		setParked(w.Parked, owner, parked)
		setParked(w.Kept, owner, kept)
	}
}

func (s *sorter) sortLetters() {
	s.world.KeptLetters, s.world.Letters = sortList(s, s.world.KeptLetters, s.world.Letters, s.understandsLetter)
}

// sortList returns two lists as they should be. It leaves those that it is given as they were.
func sortList[T any](s *sorter, wasKept, wasInUse []T, understands func(*T) bool) (kept, inUse []T) {
	for i, item := range slices.Concat(wasKept, wasInUse) {
		understood := understands(&item)
		if s.moved = s.moved || understood == (i < len(wasKept)); understood {
			inUse = append(inUse, item)
		} else {
			kept = append(kept, item)
		}
	}
	return kept, inUse
}

// readPayload is [schema.updatePayload], but a payload that this build only sends need not fit: its type may have no way to be read.
func (s *sorter) readPayload(topic string, data []byte) ([]byte, error) {
	updated, err := s.updatePayload(topic, data, false)
	if r := s.routes[topic]; err != nil && (r == nil || r.handlers == nil) {
		return data, nil
	}
	return updated, err
}

const noOwner = "the save has no component with its owner's SaveID"

func (s *sorter) understandsTimer(k *kind, owner state.SaveID, t *image.Timer) bool {
	var cause string
	switch data, err := s.readPayload(t.Topic, t.Data); {
	case k == nil:
		cause = noOwner
	case err != nil:
		cause = err.Error()
	case k.declares(t.Topic):
		t.Data, t.Heard = data, image.HeardByOwner
		return true
	case t.Heard == image.HeardOutside:
		t.Data = data
		return true
	case t.Heard == 0:
		t.Heard = image.HeardOutside
		s.note("timer", t.Topic, owner, fmt.Sprintf("type %q does not listen to it or list it in Raises. It will fire, since the save does not say whether that is new", k.Name))
		return true
	default:
		cause = fmt.Sprintf("type %q no longer listens to it", k.Name)
	}
	s.note("timer", t.Topic, owner, cause)
	return false
}

// declares reports whether a type listens to an event, or lists it in Raises.
func (k *kind) declares(topic string) bool {
	return slices.ContainsFunc(k.routes, func(r *route) bool { return r.Topic == topic && r.Kind == bus.KindEvent }) ||
		slices.ContainsFunc(k.Raises, func(d bus.Declaration) bool { return d.Topic == topic })
}

func (s *sorter) understandsTask(k *kind, owner state.SaveID, t *image.Task) bool {
	cause := noOwner
	if k != nil && k.Results[t.Name] == nil {
		cause = fmt.Sprintf("type %q has no OnDone for it", k.Name)
	} else if k != nil {
		err := protect(func() error { return s.types.Decode(t.Input, reflect.New(s.taskCode[t.Name].In).Interface()) })
		if err == nil {
			return true
		}
		cause = "its input: " + err.Error()
	}
	s.note("task", t.Name, owner, cause)
	return false
}

// wouldSortOut reports whether a load by this build would set aside or bring back anything
// in a restored game, or refuse it for a scene that it is in.
func (m *Machine) wouldSortOut() bool {
	w := m.parkedWorld()
	var owners []state.Record
	for _, id := range slices.AppendSeq(slices.Collect(maps.Keys(w.Parked)), maps.Keys(w.Kept)) {
		if c := m.table.byID[id]; c != nil {
			owners = append(owners, c.Record)
		}
	}
	differs := func(w image.World, records []state.Record) bool {
		w.Parked, w.Kept = maps.Clone(w.Parked), maps.Clone(w.Kept)
		w.KeptLetters = nil // only a load sends them, and asks the host about them again
		return m.sortOut(&w, records).moved
	}
	return differs(w, owners) || m.process == "" && slices.ContainsFunc(m.state.World.Loaded, m.lacksScene) ||
		slices.ContainsFunc(m.jobs.queue, func(j *job) bool { return j.World != nil && differs(*j.World, j.Records) })
}

// reportLeftovers tells the game of what a load has kept and not used.
func (m *Machine) reportLeftovers(found []image.Leftover) {
	for _, report := range reportsOf(found) {
		tell(m, lifecycle.Absent, report)
	}
}

func reportsOf(found []image.Leftover) (reports []lifecycle.Absentees) {
	for batch := range slices.Chunk(found, 250) { // so many fit in a payload
		var report lifecycle.Absentees
		for _, l := range batch {
			report.Others = append(report.Others, lifecycle.Leftover(l))
		}
		reports = append(reports, report)
	}
	return reports
}
