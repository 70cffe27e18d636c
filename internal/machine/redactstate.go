package machine

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/internal/secret"
	"github.com/reprise/reprise/state"
)

// leftOut stands for something that cannot be decoded, and so cannot be searched. It cannot be decoded either.
var leftOut = []byte("left out")

// KeyframeMarks returns the marks of secrets that a host's keyframe has from its guests.
func KeyframeMarks(k *records.Keyframe) (texts []string) {
	if im, err := image.Decode(k.Machine); err == nil {
		for _, name := range sortedKeys(im.Processes) {
			texts = append(texts, im.Processes[name].Secrets)
		}
	}
	return texts
}

// MayHaveHadGuestMarks is false if no guest has joined with marks of secrets in a log, up to one of its keyframes.
func MayHaveHadGuestMarks(k *records.Keyframe) bool {
	im, err := image.Decode(k.Machine)
	return err != nil || im.GuestSecrets
}

// Keyframe returns an edited keyframe of the host.
func (x *Redactor) Keyframe(k *records.Keyframe) *records.Keyframe {
	if k.Seq > x.last {
		x.unseen = k.Seq
	}
	x.Seq, x.last = k.Seq, k.Seq
	edited := *k
	edited.Records, edited.Machine = x.records(k.Records, ""), x.machine(k.Machine, "")
	return &edited
}

// Slot returns an edited slot.
func (x *Redactor) Slot(slot *state.Slot) *state.Slot {
	x.Seq = 0
	return &state.Slot{Meta: x.meta(slot.Meta), Records: x.records(slot.Records, ""), Shapes: slot.Shapes}
}

func (x *Redactor) meta(m state.Meta) state.Meta {
	custom := m.Custom
	m.Slot, m.Scene, m.Custom = x.name("the name of a slot", m.Slot), x.scene(m.Scene), nil
	for key, value := range custom {
		if m.Custom == nil {
			m.Custom = map[string]json.RawMessage{}
		}
		m.Custom[x.name("the custom fields of a slot", key)] = x.JSON(secret.Thing{Name: "the custom fields of a slot"}, value)
	}
	return m
}

func (x *Redactor) scene(name string) string { return x.name("the name of a scene", name) }

func (x *Redactor) scenes(names []string) {
	for i := range names {
		names[i] = x.scene(names[i])
	}
}

// records edits a list. Those of the process that has sent it may not name that.
func (x *Redactor) records(list []state.Record, process string) []state.Record {
	list = slices.Clone(list)
	for i := range list {
		r := &list[i]
		if r.Scene = x.scene(r.Scene); len(r.State) > 0 {
			r.State = x.stateOf(r, secret.Thing{Class: secret.Type, Process: cmp.Or(r.Process, process), Name: r.Type})
		}
	}
	return list
}

// editedState is what became of a component's last state.
type editedState struct {
	of     secret.Thing
	was    xxh3.Uint128
	edited []byte // nil if it stayed as it was
}

// maxEditedStates is how many a redactor remembers.
const maxEditedStates = 1 << 20

func (x *Redactor) stateOf(r *state.Record, thing secret.Thing) []byte {
	last, hash := x.states[r.ID], xxh3.Hash128(r.State)
	if last.of != thing || last.was != hash {
		if last = (editedState{thing, hash, x.editState(r, thing)}); bytes.Equal(last.edited, r.State) {
			last.edited = nil
		}
		if len(x.states) >= maxEditedStates {
			clear(x.states)
		}
		x.states[r.ID] = last
	}
	if last.edited == nil {
		return r.State
	}
	return last.edited
}

func (x *Redactor) editState(r *state.Record, thing secret.Thing) []byte {
	switch r.Type {
	case image.WorldType:
		return editCBOR(r.State, func(w *image.World) { x.world(w, thing.Process) })
	case image.UnheardType:
		return x.excerpt(r)
	}
	return x.State(thing, r.State)
}

// editCBOR edits something of the library's own as its Go type.
func editCBOR[T any](data []byte, edit func(*T)) []byte {
	value := new(T)
	if codec.Decode(data, value) != nil {
		return leftOut
	}
	return encodeEdited(data, value, edit)
}

// encodeEdited returns data itself unless edit changes the value that was decoded from it.
func encodeEdited[T any](data []byte, value *T, edit func(*T)) []byte {
	was, errWas := codec.Encode(value)
	edit(value)
	is, errIs := codec.Encode(value)
	switch {
	case errWas != nil || errIs != nil:
		return leftOut
	case bytes.Equal(was, is):
		return data
	}
	return is
}

func (x *Redactor) machine(data []byte, process string) []byte {
	im, err := image.Decode(data)
	if err != nil {
		return leftOut
	}
	return encodeEdited(data, im, func(im *image.Machine) { x.image(im, process) })
}

// image edits an image in place.
func (x *Redactor) image(im *image.Machine, process string) {
	for seq, p := range im.Pending {
		x.request(seq, p.Topic)
	}
	if list, err := records.Parse(im.Unstarted); err == nil {
		im.Unstarted = records.Append(nil, x.records(list, process))
	} else if len(im.Unstarted) > 0 {
		im.Unstarted = leftOut
	}
	im.Fatal, im.Overdue = x.Text("the error that stopped the game", im.Fatal, secret.InError), x.messages(im.Overdue, process)
	im.Pausers = renameKeys(im.Pausers, func(name string) string { return x.name("the name of a pause request", name) })
	x.world(&im.World, process)
	for _, timers := range im.Timers {
		x.timers(timers)
	}
	for _, t := range im.Tasks {
		x.task(t, process)
	}
	for seq, letter := range im.Asked {
		x.letter(&letter, process)
		im.Asked[seq] = letter
	}
	for _, j := range im.Jobs {
		x.job(j, process)
	}
	for _, s := range im.Once.Recent {
		x.sending(s)
	}
	im.Once.Streams = renameKeys(im.Once.Streams, func(name string) string { return x.Text("the name of a stream", name, secret.InLibrary) })
	if g := im.Guest; g != nil {
		g.Backlog, g.Outbox = x.messages(g.Backlog, ""), x.messages(g.Outbox, process)
	}
}

// sending gives up a remembered reply. It does not name its topic, and only a resend needs it.
func (x *Redactor) sending(s *image.Sending) {
	s.Source, s.ID = x.source(s.Source), x.name("the id of a message", s.ID)
	if s.Err != nil {
		s.Answer, s.Err = nil, &bus.Error{Code: s.Err.Code, Text: givenUp}
	} else if len(s.Answer) > 0 {
		s.Answer, s.Err = nil, &bus.Error{Code: codeGone, Text: givenUp}
	}
}

func (x *Redactor) world(w *image.World, process string) {
	for _, parked := range slices.Concat(slices.Collect(maps.Values(w.Parked)), slices.Collect(maps.Values(w.Kept))) {
		x.timers(parked.Timers)
		for i := range parked.Tasks {
			x.task(&parked.Tasks[i], process)
		}
	}
	for _, letters := range [][]image.Letter{w.Letters, w.KeptLetters} {
		for i := range letters {
			x.letter(&letters[i], process)
		}
	}
	for name, visit := range w.Visited {
		visit.Data = x.sceneData(visit.Data, process)
		w.Visited[name] = visit
	}
	for id, scene := range w.Tombstones {
		w.Tombstones[id] = x.scene(scene)
	}
	x.scenes(w.Loaded)
	w.Visited = renameKeys(w.Visited, x.scene)
}

func (x *Redactor) sceneData(data []byte, process string) []byte {
	return x.State(secret.Thing{Class: secret.Scene, Process: process}, data)
}

func (x *Redactor) timerName(name, topic string) string {
	if name == topic || isReserved(topic) {
		return name
	}
	return x.name("the name of a timer", name)
}

func (x *Redactor) timers(list []image.Timer) {
	for i := range list {
		t := &list[i]
		t.Name, t.Audience, t.Data = x.timerName(t.Name, t.Topic), x.audience(t.Audience), x.payload(bus.KindEvent, t.Topic, t.Data, "")
	}
}

func (x *Redactor) task(t *image.Task, process string) {
	if t.Name == fetchTask {
		t.Input = []byte(x.scene(string(t.Input)))
	} else {
		t.Input = x.State(secret.Thing{Class: secret.Input, Process: process, Name: t.Name}, t.Input)
	}
}

func (x *Redactor) letter(l *image.Letter, process string) {
	l.Audience, l.Data = x.audience(l.Audience), x.payload(l.Kind, l.Topic, l.Data, process)
}

func (x *Redactor) job(j *image.Job, process string) {
	const failed = "the error of a job"
	j.Slot, j.Meta, j.Records = x.name("the name of a slot", j.Slot), x.meta(j.Meta), x.records(j.Records, process)
	j.Result, j.Err, j.Trouble = x.result(j.Result, process), x.refusal(failed, j.Err), x.refusal(failed, j.Trouble)
	x.scenes(j.Scenes)
	x.scenes(j.Leaving)
	for scene, data := range j.Data {
		j.Data[scene] = x.sceneData(data, process)
	}
	j.Data = renameKeys(j.Data, x.scene)
	for i := range j.Leftovers {
		j.Leftovers[i].Cause = x.Text(failed, j.Leftovers[i].Cause, secret.InError)
	}
	if j.World != nil {
		x.world(j.World, process)
	}
	if j.Barrier != nil {
		j.Barrier.Err = x.refusal(failed, j.Barrier.Err)
	}
}
