package lifecycle

import (
	"maps"
	"slices"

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
	since     []bus.Step
}

func newSalvage(im *image) *salvage {
	return &salvage{records: map[state.SaveID]state.Record{}, destroyed: map[state.SaveID]string{}, loaded: im.Core.World.Loaded, once: im.Core.Once}
}

func (s *salvage) apply(step *bus.Step) {
	var kept bus.Step
	for i := range step.Messages {
		if m := &step.Messages[i]; i == 0 || m.Kind == bus.KindAnswer || isReserved(m.Topic) {
			kept.Messages = append(kept.Messages, cloneMessage(m))
		}
	}
	s.since = append(s.since, kept)
	if step.Captured {
		s.take(step.Capture, s.settle())
	}
}

// settle counts the steps since the last capture as applied. It returns the
// scenes that they left, and "" among them if they loaded a game.
func (s *salvage) settle() (left map[string]bool) {
	left = map[string]bool{}
	for i := range s.since {
		s.once.remember(&s.since[i])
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

// inputs returns the outside inputs and ticks since the last capture. A numbered
// one that was refused stays refused, and keeps its place in its stream.
func (s *salvage) inputs() []bus.Message {
	var inputs []bus.Message
	for i := range s.since {
		in := *s.since[i].Input()
		switch {
		case in.Err != nil && in.Kind != bus.KindEvent && in.Stream != "":
			inputs = append(inputs, rejection(&in, in.Err))
		case in.Err != nil && in.Kind != bus.KindEvent, in.Topic == Quit.Topic() && in.Stream == "":
		case !isInside(in.Source) || in.Topic == Tick.Topic():
			inputs = append(inputs, in)
		}
	}
	return inputs
}
