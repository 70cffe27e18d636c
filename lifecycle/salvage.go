package lifecycle

import (
	"maps"
	"slices"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/state"
)

// salvage is what a log says of a game without any of the game's code: its
// state as of the last capture, and the steps since.
type salvage struct {
	records   map[state.SaveID]state.Record
	destroyed map[state.SaveID]string // authored components, by scene
	loaded    []string
	once      once
	jobs      jobTrail

	settled    []timedInput // from the keyframe to the last capture
	since      []bus.Step
	redone     map[int][]bus.Message // the jobs that took effect in each step of since
	uncaptured bool                  // the log has no capture of the world that the session booted into
}

type timedInput struct {
	at    time.Duration
	input bus.Message
}

func newSalvage(im *image) *salvage {
	loaded := im.Core.World.Loaded
	if jobs := im.Core.Jobs; im.Core.Rebuilding && len(jobs) > 0 {
		loaded = jobs[0].Scenes
	}
	return &salvage{
		records: map[state.SaveID]state.Record{}, destroyed: map[state.SaveID]string{}, loaded: loaded,
		once: im.Core.Once, jobs: trailOf(&im.Core), redone: map[int][]bus.Message{},
	}
}

func (s *salvage) apply(step *bus.Step) {
	kept, started := bus.Step{Time: step.Time}, false
	for i := range step.Messages {
		if m := &step.Messages[i]; i == 0 || m.Kind == bus.KindAnswer || isReserved(m.Topic) {
			kept.Messages = append(kept.Messages, cloneMessage(m))
			started = started || m.Topic == Started.Topic()
		}
	}
	if done := s.jobs.follow(&kept); done != nil {
		s.redone[len(s.since)] = done
	}
	s.since = append(s.since, kept)
	if step.Captured {
		s.take(step.Capture, s.settle())
		s.uncaptured = false
	} else if started {
		s.settle()
		s.uncaptured = true
	}
}

// settle counts the steps since the last capture as applied. It returns the
// scenes that they left, and "" among them if they loaded a game.
func (s *salvage) settle() (left map[string]bool) {
	left = map[string]bool{}
	for i := range s.since {
		s.once.remember(&s.since[i])
		s.settled = push(s.settled, timedInput{s.since[i].Time, *s.since[i].Input()})
		for _, m := range s.since[i].Messages {
			switch m.Topic {
			case SceneLeft.Topic(), SceneReady.Topic():
				change, _ := SceneLeft.Payload(m)
				if len(change.Loaded) > 0 {
					s.loaded = change.Loaded
				}
				left[change.Scene] = true
			case SaveLoaded.Topic():
				clear(s.destroyed)
				left[""] = true
			}
		}
	}
	s.since = s.since[:0]
	clear(s.redone)
	return left
}

// take applies a capture. An authored component that is gone was destroyed,
// unless its scene or the whole world was replaced.
func (s *salvage) take(capture []state.Record, left map[string]bool) {
	for _, r := range capture {
		old, known := s.records[r.ID]
		wasAuthored := known && old.Flags&(state.Spawned|state.Unsaved) == 0 && old.Process == ""
		if wasAuthored && (len(r.State) == 0 || r.Flags&state.Spawned != 0) && !left[old.Scene] && !left[""] {
			s.destroyed[r.ID] = old.Scene
		}
		if r.State = slices.Clone(r.State); len(r.State) > 0 {
			s.records[r.ID] = r
		} else {
			delete(s.records, r.ID)
		}
	}
}

// reading returns the recorded state as a slot that has been read. Captures do
// not hold timers, tasks or the generator, so those come from the machine that
// ran the steps again.
func (s *salvage) reading(m *Machine) ([]byte, error) {
	if s.uncaptured {
		booted, err := m.Records()
		if err != nil {
			return nil, err
		}
		s.take(booted, map[string]bool{"": true})
	}
	for _, c := range filter(m.all(), func(c *component) bool { return c.active() && c.Next <= phaseRestore }) {
		if c.State != nil { // a capture shows it as its builder made it
			s.records[c.ID] = c.Record
		} else if !c.inSaves() {
			delete(s.records, c.ID)
		}
	}
	w := &m.core.World
	w.Loaded = s.loaded
	maps.Copy(w.Tombstones, s.destroyed)
	read := reading{Found: true, PlayTime: m.core.GameTime}
	for _, id := range slices.SortedFunc(maps.Keys(s.records), state.SaveID.Compare) {
		r := s.records[id]
		if r.Flags&state.Spawned == 0 {
			delete(w.Tombstones, id)
		}
		if r.Flags&state.Unsaved == 0 {
			read.records = append(read.records, r)
		}
	}
	world, err := m.worldRecord(m.all(), nil)
	if err != nil {
		return nil, err
	}
	read.records = append(read.records, world)
	return read.encode()
}

// inputs returns the outside inputs and ticks since the last capture, with each
// scene change and load where it took effect. A numbered input that was refused
// stays refused, and keeps its place in its stream. So does a joining, since
// nobody could reach a barrier before the rebuilding is over.
func (s *salvage) inputs() []bus.Message {
	var inputs []bus.Message
	failed := s.failedJobs()
	for i := range s.since {
		in := *s.since[i].Input()
		if in.Topic == join.Topic() {
			in.Err = bus.ErrRefused.Withf("the game was rebuilt: join again")
		} else if failed[in.Seq] != nil {
			in.Err = failed[in.Seq]
		}
		switch {
		case in.Err != nil && in.Kind != bus.KindEvent && in.Stream != "":
			inputs = append(inputs, rejection(&in, in.Err))
		case in.Err != nil && in.Kind != bus.KindEvent, in.Topic == Quit.Topic() && in.Stream == "":
		case !isInside(in.Source) || in.Topic == Tick.Topic():
			inputs = append(inputs, in)
		}
		inputs = append(inputs, s.redone[i]...)
	}
	return append(inputs, s.jobs.waiting...)
}

// failedJobs returns the errors that jobs have ended in since the last capture, by the seq of the request.
func (s *salvage) failedJobs() map[uint64]*bus.Error {
	failed := map[uint64]*bus.Error{}
	for i := range s.since {
		for _, m := range s.since[i].Messages {
			if m.Kind == bus.KindAnswer && m.Err != nil && isReserved(m.Topic) {
				failed[m.Cause] = m.Err
			}
		}
	}
	return failed
}
