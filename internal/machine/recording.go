package machine

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/erased"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/internal/order"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// Recording reads a log for the machine that replays it, as this build would have written it.
// What an earlier release recorded goes through the game's declarations, and where
// it can say nothing, such as of a field that it did not have, it takes the replay's word.
// The results are then compared exactly, by the rules of compare.go.
//
// Each allowance needs a sign of another release, so a build's own log gets none.
// This file has the inputs, recordedmessage.go the messages, recordedstate.go the
// records, and recordedimage.go the rest of a keyframe.
type Recording struct {
	m     *Machine
	types map[string]int // the versions in the build that recorded it

	grown      bool // this build has more component types
	reshuffled bool // it has more migrations of the whole slot
	renamings  []renaming

	reach    reach                 // of the migrations that the recording lacks
	carried  map[storedField]bool  // fields that a migration has been seen to use
	authored map[state.SaveID]bool // components that the log has had, if it is reshuffled
	answered map[uint64]string     // the topics of a guest's responses, by their number in its outbox
}

type renaming struct{ former, now string }

// Recording returns the reader for the log that a host has been restored from.
func (h *Host) Recording() *Recording {
	r := newRecording(h.Machine, h.state.Types)
	for _, p := range h.state.Processes {
		p.Handles = r.handles(p.Handles)
	}
	h.peers.reroute()
	return r
}

// Recording returns the reader for a log that a guest is to follow, which then
// checks its own messages with it. types are from [RecordedTypes], or nil.
func (g *Guest) Recording(types map[string]int) *Recording {
	if types == nil {
		types = g.state.Types
	}
	g.recording = newRecording(g.Machine, types)
	return g.recording
}

// RecordedTypes returns the versions of a guest's types, if an input is a whole keyframe of it.
func RecordedTypes(in *bus.Message) map[string]int {
	if in.Topic == guestKeyframe.Topic() {
		if im, _, err := unpackKeyframe(in.Blob, nil); err == nil {
			return im.Types
		}
	}
	return nil
}

func newRecording(m *Machine, types map[string]int) *Recording {
	r := &Recording{m: m, types: types, carried: map[storedField]bool{}, authored: map[state.SaveID]bool{}, answered: map[uint64]string{}}
	r.reach = reach{map[state.SaveID]bool{}, map[*kind]bool{}}
	if marks := m.options.LeftOut; marks != nil {
		marks.DescribeReplayer(m.typed(m.process))
	}
	r.grown = slices.ContainsFunc(m.kinds, r.isNew)
	for module, count := range m.changes.migrations {
		r.reshuffled = r.reshuffled || count > r.migrations(module)
	}
	for name, k := range m.byName {
		if name != k.Name {
			r.renamings = append(r.renamings, renaming{name, k.Name})
		}
	}
	for thing, renamed := range m.changes.renamed {
		for former := range renamed {
			if now := m.changes.nameOf(thing, former); now != "" {
				r.renamings = append(r.renamings, renaming{former, now})
			}
		}
	}
	return r
}

// isNew reports whether the recording's build lacked a type.
func (r *Recording) isNew(k *kind) bool {
	return k != nil && r.types != nil && r.types[k.Name] == 0 && !slices.ContainsFunc(k.FormerNames, func(name string) bool { return r.types[name] > 0 })
}

// migrations returns how many of a module's migrations of the whole slot the recording's build had.
func (r *Recording) migrations(module string) int { return max(r.types[slotVersionName(module)]-1, 0) }

// Rearranged reports whether this build may have components that the recording lacks. A replay
// from a keyframe may then lack some too, since no builder runs there.
func (r *Recording) Rearranged() bool { return r.grown || r.reshuffled }

// Reshuffled reports whether recorded records go through a migration of the whole
// slot, so that [Recording.Records] needs all of them.
func (r *Recording) Reshuffled() bool { return r.reshuffled }

// Input returns what a host must be given for a recorded input. That of a timer
// comes from the machine's own timer, so its payload is compared like any output.
func (r *Recording) Input(in *bus.Message) *bus.Message {
	if isTimer(in) {
		if t := r.m.timers.behind(in); t != nil && bytes.Equal(t.Data, in.Data) {
			return in
		}
		if t := r.timerBehind(*in); t != nil {
			return new(t.input())
		}
	}
	if len(r.renamings) == 0 && !r.reshuffled {
		return in
	}
	updated := *in
	r.renameInOwn(&updated)
	if route := r.m.routes[r.m.changes.topic(in.Topic)]; r.reshuffled && route != nil && route.handlers != nil && route.Kind != bus.KindEvent {
		if _, refusal := r.m.courier.receiver(route, in.To); refusal != nil {
			updated.To = nobody // another component has taken over its handler
		}
	}
	return &updated
}

// timerBehind returns the timer that a recorded input stands for, or nil.
func (r *Recording) timerBehind(in bus.Message) *timer {
	ts := &r.m.timers
	r.m.renameTopic(&in)
	if t := ts.behind(&in); t != nil || !r.Rearranged() || len(in.Blob) < markHead {
		return t
	}
	fits := func(t *timer) bool { return t.Topic == in.Topic && t.At == markedAt(in.Blob) }
	if t := ts.named(&in); t != nil && (fits(t) || t.owner == nobody && t.Name == autosaveAlarm) {
		return t
	}
	if others := slices.DeleteFunc(slices.Concat(ts.game, ts.real), func(t *timer) bool { return !fits(t) }); r.reshuffled && len(others) > 0 {
		return slices.MinFunc(others, func(a, b *timer) int { return cmp.Compare(a.Serial, b.Serial) })
	}
	return nil
}

// autosaveAlarm is set by the first change to any component, which may be one that the recording lacks.
var autosaveAlarm = alarmCall{For: forAutosave}.name()

// Heard returns a host's recorded step as a guest of this build would have heard it.
func (r *Recording) Heard(step *bus.Step) *bus.Step {
	if len(r.renamings) == 0 {
		return step
	}
	heard := *step
	heard.Messages = slices.Clone(step.Messages)
	for i := range heard.Messages {
		r.renameInOwn(&heard.Messages[i])
	}
	return &heard
}

// renameInOwn puts present names into those of the library's messages that a machine or a game acts on.
func (r *Recording) renameInOwn(message *bus.Message) {
	cs := &r.m.changes
	switch message.Topic {
	case join.Topic():
		rewrite(message, func(j *joining) { j.Handles = r.handles(j.Handles) })
	case lifecycle.TaskProgress.Topic():
		rewrite(message, func(t *lifecycle.TaskReport) { t.Name = cs.task(t.Name) })
	case lifecycle.SceneProgress.Topic():
		rewrite(message, func(s *lifecycle.SceneLoading) { s.Scene = cs.scene(s.Scene) })
	case lifecycle.SceneFailed.Topic():
		rewrite(message, func(s *lifecycle.SceneFailure) { s.Scene = cs.scene(s.Scene) })
	case lifecycle.SceneReady.Topic(), lifecycle.SceneLeft.Topic():
		rewrite(message, func(s *lifecycle.SceneChange) { s.Scene, s.Loaded = cs.scene(s.Scene), renameAll(s.Loaded, cs.scene) })
	}
}

func rewrite[P any](message *bus.Message, change func(*P)) {
	var payload P
	if bus.Decode(message.Data, &payload) != nil || message.Kind == bus.KindAnswer {
		return
	}
	change(&payload)
	if changed, err := bus.Encode(payload); err == nil {
		message.Data = changed
	}
}

// handles returns the topics that another process handles by their present names.
func (r *Recording) handles(recorded []image.Handled) []image.Handled {
	if len(r.m.changes.renamed[erased.ThingTopic]) == 0 {
		return recorded
	}
	byTopic := map[string]image.Handled{}
	for _, h := range recorded {
		h.Topic = r.m.changes.topic(h.Topic)
		byTopic[h.Topic] = h
	}
	return order.Stable(slices.Collect(maps.Values(byTopic)), func(a, b image.Handled) int { return strings.Compare(a.Topic, b.Topic) })
}
