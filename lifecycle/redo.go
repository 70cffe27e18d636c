package lifecycle

import (
	"slices"

	"github.com/reprise/reprise/bus"
)

// A job takes effect some steps after it was asked for, and other inputs come in
// between. So while a rebuilt game is given its old inputs, what they ask for is
// not done again. Each scene change and load is an input of its own, at the place
// where it took effect, and a save that was written stays as it is.

// redo stands in for request in a game that is being rebuilt.
func (m *Machine) redo(j *job) error {
	in := m.handling()
	if m.ctx.message != 0 || in.Source != bus.SourceHost {
		return nil
	}
	if refusal := m.putOff(m.ctx.message, &m.own, ""); refusal != nil {
		return refusal
	}
	if j.Reply = in.Seq; len(in.Blob) > 0 {
		j.Result = slices.Clone(in.Blob) // the slot as it was read
	}
	m.core.Jobs, m.core.Rebuilding = append(m.core.Jobs, j), true // which holds the next input back
	return nil
}

// jobTrail follows a log's scene changes, loads and saves, without the game's code.
type jobTrail struct {
	waiting []bus.Message // the requests that have yet to take effect, oldest first
	current uint64        // the seq of one that has, and is not yet answered
	started bool          // boot is over, so a scene's events are a request's doing
}

// trailOf begins a trail at a keyframe.
func trailOf(c *core) (t jobTrail) {
	t.started = c.Ready && !c.Salvaging
	for i, j := range c.Jobs {
		switch in := requestFor(j); {
		case in.Topic == "":
		case i == 0 && (j.Kind == jobScene || j.Kind == jobLoad) && (j.Barrier != nil || c.Rebuilding):
			t.current = j.Reply
		default:
			in.Seq = j.Reply
			t.waiting = append(t.waiting, in)
		}
	}
	return t
}

// requestFor returns the command that asks for a job, if a trail follows its kind.
func requestFor(j *job) bus.Message {
	switch {
	case j.Kind == jobScene && j.Replace && len(j.Scenes) > 0:
		return driverInput(LoadScene, bus.SourceHost, SceneRequest{j.Scenes[0], j.Fresh})
	case j.Kind == jobScene && len(j.Scenes) > 0:
		return driverInput(AddScene, bus.SourceHost, SceneRequest{j.Scenes[0], j.Fresh})
	case j.Kind == jobScene:
		return driverInput(RemoveScene, bus.SourceHost, SceneRequest{j.Leaving[0], j.Fresh})
	case j.Kind == jobLoad && j.Slot == "":
		return driverInput(NewGame, bus.SourceHost, bus.None{})
	case j.Kind == jobLoad:
		return driverInput(LoadSave, bus.SourceHost, SlotRequest{j.Slot})
	case j.Kind == jobSave:
		return driverInput(WriteSave, bus.SourceHost, SaveRequest{j.Slot, j.Meta.Custom, j.Meta.Thumbnail})
	case j.Kind == jobDelete:
		return driverInput(DeleteSave, bus.SourceHost, SlotRequest{j.Slot})
	}
	return bus.Message{}
}

// follow takes a step, and returns the scene changes and loads that took effect in it.
func (t *jobTrail) follow(step *bus.Step) (done []bus.Message) {
	for i := range step.Messages {
		m := &step.Messages[i]
		if m.Kind == bus.KindAnswer {
			t.waiting = slices.DeleteFunc(t.waiting, func(in bus.Message) bool { return in.Seq == m.Cause })
			if m.Cause == t.current {
				t.current = 0
			}
			continue
		}
		switch m.Topic {
		case LoadScene.Topic(), AddScene.Topic(), RemoveScene.Topic(), NewGame.Topic(), LoadSave.Topic(), WriteSave.Topic(), DeleteSave.Topic():
			if m.Deferred {
				t.waiting = append(t.waiting, bus.Message{Seq: m.Seq, Topic: m.Topic, Source: bus.SourceHost, Data: m.Data})
			}
		case taskDone.Topic():
			if len(t.waiting) > 0 && t.waiting[0].Topic == LoadSave.Topic() && m.Source == bus.SourceTask {
				if report, _ := taskDone.Payload(*m); report.Name == readTask {
					t.waiting[0].Blob = m.Blob
				}
			}
		case SceneLeft.Topic(), SceneReady.Topic(), SaveLoaded.Topic():
			if t.started && t.current == 0 && len(t.waiting) > 0 && (m.Topic != SceneLeft.Topic() || t.waiting[0].Topic == RemoveScene.Topic()) {
				t.current, done, t.waiting = t.waiting[0].Seq, append(done, t.waiting[0]), t.waiting[1:]
			}
		case Started.Topic():
			t.started = true
		}
	}
	return done
}
