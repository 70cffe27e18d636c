package machine

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/erased"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// sorter finds what a loaded game holds and this build does not understand.
type sorter struct {
	*stored
	found []image.Leftover
}

// sortOut moves such timers and tasks to the world's Kept, where they do not run, and
// brings back any that this build understands again. It returns what there is to report.
func (g *stored) sortOut() []image.Leftover {
	s, w := sorter{stored: g}, g.world
	if len(w.Parked)+len(w.Kept) > 0 {
		s.sortHoldings()
	}
	for _, topic := range sortedKeys(w.Signals) {
		if r := g.routes[topic]; r == nil || !r.Latches {
			s.note("signal", topic, nobody, "no type waits for it or lists it in Raises")
		}
	}
	for _, scene := range sortedKeys(w.Visited) {
		if has, knows := g.has(erased.ThingScene, scene); knows && !has {
			s.note("scene", scene, nobody, "the game has no such scene")
		}
	}
	return s.found
}

func (s *sorter) note(what, name string, owner state.SaveID, cause string) {
	s.found = append(s.found, image.Leftover{What: what, Name: fmt.Sprintf("%.200s", name), Owner: owner, Cause: fmt.Sprintf("%.300s", cause)})
}

func (s *sorter) sortHoldings() {
	w, types := s.world, map[state.SaveID]string{}
	for i := range s.records {
		if r := &s.records[i]; r.Process == s.process {
			types[r.ID] = r.Type
		}
	}
	owners := slices.AppendSeq(slices.Collect(maps.Keys(w.Parked)), maps.Keys(w.Kept))
	slices.SortFunc(owners, state.SaveID.Compare)
	for _, owner := range slices.Compact(owners) {
		name, saved := types[owner]
		k := s.byName[name]
		if saved && k == nil {
			continue // the record is reported, and all that is its own waits with it
		}
		var parked, kept image.Parked
		for _, t := range slices.Concat(w.Kept[owner].Timers, w.Parked[owner].Timers) {
			if s.understandsTimer(k, owner, &t) {
				parked.Timers = append(parked.Timers, t)
			} else {
				kept.Timers = append(kept.Timers, t)
			}
		}
		kept.Tasks, parked.Tasks = handOver(slices.Concat(w.Kept[owner].Tasks, w.Parked[owner].Tasks), nil,
			func(t image.Task) bool { return s.understandsTask(k, owner, &t) })
		setParked(w.Parked, owner, parked)
		setParked(w.Kept, owner, kept)
	}
}

const noOwner = "the save has no component with its owner's SaveID"

func (s *sorter) understandsTimer(k *kind, owner state.SaveID, t *image.Timer) bool {
	var cause string
	switch data, err := s.updatePayload(t.Topic, t.Data, false); {
	case k == nil:
		cause = noOwner
	case err != nil:
		cause = err.Error()
	case t.Heard == image.HeardOutside || k.declares(t.Topic):
		t.Data = data
		return true
	case t.Heard == 0:
		t.Heard = image.HeardOutside
		s.note("timer", t.Topic, owner, fmt.Sprintf("type %q does not listen to it. It will fire, since the save does not say whether that is new", k.Name))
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

// reportLeftovers tells the game of what a load has kept and not used.
func (m *Machine) reportLeftovers(found []image.Leftover) {
	for batch := range slices.Chunk(found, 250) { // so many fit in a payload
		var report lifecycle.Absentees
		for _, l := range batch {
			report.Others = append(report.Others, lifecycle.Leftover(l))
		}
		tell(m, lifecycle.Absent, report)
	}
}
