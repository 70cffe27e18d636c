package machine

import (
	"encoding/json"
	"slices"

	"github.com/fxamacker/cbor/v2"
	"github.com/klauspost/compress/s2"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/delta"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/internal/secret"
	"github.com/reprise/reprise/state"
)

// guestBase is a guest's last whole keyframe, before and after it was edited.
type guestBase struct {
	seq         uint64 // that it was taken at
	was, edited []byte
}

// blob returns the edited Blob of a message.
func (x *Redactor) blob(m *bus.Message, process string) []byte {
	switch {
	case len(m.Blob) == 0:
		return m.Blob
	case m.Topic == guestKeyframe.Topic():
		base := guestBase{m.Cause, slices.Clone(m.Blob), slices.Clone(x.packed(m.Blob, process))}
		x.bases[m.Source] = base
		return base.edited
	case m.Topic == guestPoint.Topic():
		return x.point(m, process)
	case m.Topic == taskDone.Topic():
		return x.taskResult(m, process)
	case m.Topic == barrierRaised.Topic(): // each record names its process
		return x.packed(m.Blob, "")
	case m.Kind == bus.KindEvent && len(m.Blob) >= markHead && (m.Source == bus.SourceClock || !isReserved(m.Topic) || m.Topic == alarm.Topic()):
		return slices.Concat(m.Blob[:markHead], []byte(x.timerName(string(m.Blob[markHead:]), m.Topic)))
	}
	return x.packed(m.Blob, process)
}

// point edits the keyframe that a guest's difference stands for. Without its base, it is of no use.
func (x *Redactor) point(m *bus.Message, process string) []byte {
	base := x.bases[m.Source]
	if of, err := guestPoint.Payload(*m); err != nil || base.was == nil || of.Base != base.seq {
		return leftOut
	}
	whole, err := delta.Apply(nil, base.was, m.Blob, maxTaskResult)
	if err != nil {
		return leftOut
	}
	return delta.Diff(base.edited, x.packed(whole, process))
}

func (x *Redactor) taskResult(m *bus.Message, process string) []byte {
	report, err := taskDone.Payload(*m)
	if err != nil {
		return leftOut
	}
	switch report.Name {
	case fetchTask:
		return x.sceneData(m.Blob, process)
	case readTask, reliveTask, listTask:
		return x.result(m.Blob, process)
	case writeTask, deleteTask: // they give a lineage
		return m.Blob
	}
	return x.State(secret.Thing{Class: secret.Result, Process: process, Name: report.Name}, m.Blob)
}

// result edits what one of the machine's own tasks has given. A job does not say which that was.
func (x *Redactor) result(data []byte, process string) []byte {
	if _, err := unpackRecords(data, new(cbor.RawMessage)); err == nil {
		return x.packed(data, process)
	} else if json.Valid(data) {
		return x.Library(secret.Thing{Class: secret.Answer, Name: listTask}, data)
	}
	return x.sceneData(data, process)
}

// packed edits what [packRecords] has made, with any of its heads.
func (x *Redactor) packed(blob []byte, process string) []byte {
	var head map[string]cbor.RawMessage
	list, err := unpackRecords(blob, &head)
	if err != nil {
		return leftOut
	}
	for name, value := range head {
		switch name {
		case "Events", "Losses": // of a reading, and of what a guest has relived
			head[name] = editCBOR(value, func(list *[]bus.Message) { *list = x.messages(*list, process) })
		case "Scene":
			head[name] = editCBOR(value, func(scene *string) { *scene = x.scene(*scene) })
		case "Machine": // of a guestHead
			head[name] = editCBOR(value, func(data *[]byte) { *data = x.machine(*data, process) })
		}
	}
	if blob, err = packRecords(head, x.records(list, process)); err != nil {
		return leftOut
	}
	return blob
}

// excerpt returns the edited state of a record that stands for a guest. It is a log of its own.
func (x *Redactor) excerpt(r *state.Record) []byte {
	e, err := decodeExcerpt(r)
	if err != nil {
		return leftOut
	}
	inner := NewRedactor(x.Editor)
	if len(e.Steps) > 0 {
		inner.unseen = e.Steps[0].Messages[0].Seq - 1
	}
	for i := range e.Steps {
		e.Steps[i] = image.Moment{Time: e.Steps[i].Time, Messages: inner.messages(e.Steps[i].Messages, "")}
	}
	data, err := codec.Encode(e)
	if err == nil {
		data, err = codec.Encode(s2.Encode(nil, data))
	}
	if err != nil {
		return leftOut
	}
	return data
}
