package machine

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/secret"
	"github.com/reprise/reprise/internal/shape"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// Redactor takes an editor of secrets to every place in a log or a slot that holds a
// game's data. It changes nothing that it is given. Steps and keyframes must come in order.
//
// This file has the messages, redactstate.go the records and keyframes, and redactblob.go
// what one of those holds of the other.
type Redactor struct {
	*secret.Editor

	// A response does not name its topic. These are the requests whose answers are marked.
	asked map[uint64]string
	// Nothing is known of the requests up to this seq, unless they were still pending there.
	unseen uint64
	last   uint64 // that it has been through

	bases  map[string]guestBase         // by source
	states map[state.SaveID]editedState // most are the same from one keyframe to the next
}

// NewRedactor begins one pass over some logs.
func NewRedactor(e *secret.Editor) *Redactor {
	return &Redactor{Editor: e, asked: map[uint64]string{}, bases: map[string]guestBase{}, states: map[state.SaveID]editedState{}}
}

// JoiningMarks returns the marks of secrets that a guest has sent, if the input is its joining.
func JoiningMarks(in *bus.Message) string {
	if in.Topic != join.Topic() || !isGuest(in.Source) {
		return ""
	}
	request, _ := join.Payload(*in)
	return request.Secrets
}

// Step returns an edited step.
func (x *Redactor) Step(step *bus.Step) *bus.Step {
	edited := *step
	x.Seq, x.last = step.Input().Seq, step.LastSeq()
	edited.Messages, edited.Capture = x.messages(step.Messages, ""), x.records(step.Capture, "")
	return &edited
}

func (x *Redactor) messages(list []bus.Message, process string) []bus.Message {
	list = slices.Clone(list)
	for i := range list {
		list[i] = x.message(list[i], process)
	}
	return list
}

// message edits a message. process is the guest whose keyframe holds it, if one does.
func (x *Redactor) message(m bus.Message, process string) bus.Message {
	if name, ok := strings.CutPrefix(m.Source, bus.GuestPrefix); ok {
		process = name
	}
	if m.Deferred {
		x.request(m.Seq, m.Topic)
	}
	m.Blob = x.blob(&m, process)
	m.Data, m.Err = x.payload(m.Kind, m.Topic, m.Data, process), x.refusal("the error of "+m.Topic, m.Err)
	m.Source, m.Audience, m.ID = x.source(m.Source), x.audience(m.Audience), x.name("the id of a message", m.ID)
	m.Stream = x.Text("the name of a stream", m.Stream, secret.InLibrary)
	return m
}

func (x *Redactor) request(seq uint64, topic string) {
	if seq <= x.unseen || x.Has(secret.Thing{Class: secret.Answer, Name: topic}) {
		x.asked[seq] = topic
	}
}

func (x *Redactor) name(where, name string) string { return x.Text(where, name, secret.InData) }

func (x *Redactor) audience(user string) string { return x.name("the user name of a player", user) }

func (x *Redactor) source(source string) string {
	if user, ok := strings.CutPrefix(source, bus.PlayerPrefix); ok {
		return bus.PlayerPrefix + x.audience(user)
	}
	return source
}

// badPayloadText stands for the words with which a payload was refused. They may quote what
// was sent, which was never logged and so cannot be looked for. No replay compares them.
const badPayloadText = "bad payload (the reason is left out, since it may quote a secret)"

func (x *Redactor) refusal(where string, e *bus.Error) *bus.Error {
	switch {
	case e == nil:
		return nil
	case e.Code == bus.ErrBadPayload.Code:
		return &bus.Error{Code: e.Code, Text: badPayloadText}
	}
	return &bus.Error{Code: e.Code, Text: x.Text(where, e.Text, secret.InError)}
}

func (x *Redactor) payload(kind bus.Kind, topic string, data []byte, process string) []byte {
	thing := secret.Thing{Class: secret.Payload, Name: topic}
	if kind == bus.KindAnswer {
		thing.Class = secret.Answer
	}
	switch isAnswer := kind == bus.KindAnswer; {
	case !isReserved(topic):
		return x.JSON(thing, data)
	case topic == join.Topic(), topic == lifecycle.Tick.Topic(): // they have only names from the code
		return data
	case topic == respond.Topic() && !isAnswer:
		return x.response(thing, data)
	case topic == putRecord.Topic() && !isAnswer, topic == getRecord.Topic() && isAnswer:
		return editJSON(x, thing, data, x.clientRecord)
	case topic == listRecords.Topic() && isAnswer:
		return editJSON(x, thing, data, func(page *recordPage) {
			for i := range page.Records {
				x.clientRecord(&page.Records[i])
			}
		})
	case topic == taskDone.Topic(), topic == lifecycle.TaskProgress.Topic():
		return editJSON(x, thing, data, func(report *lifecycle.TaskReport) {
			if x.Has(secret.Thing{Class: secret.Input, Process: process, Name: report.Name}) {
				report.Input = 0 // a short secret could be guessed from its hash
			}
			if report.Error != nil {
				report.Error.Text = x.Text("the error of the task "+report.Name, report.Error.Text, secret.InError)
			}
		})
	}
	return x.Library(thing, data)
}

// editJSON edits one of the library's payloads as its Go type. One that does not fit that is secret as a whole.
func editJSON[P any](x *Redactor, thing secret.Thing, data []byte, edit func(*P)) []byte {
	var payload P
	if len(data) == 0 {
		return data
	} else if bus.Decode(data, &payload) != nil {
		return x.Unknown(thing, data)
	}
	was, _ := json.Marshal(&payload) // it has just been decoded
	edit(&payload)
	is, err := json.Marshal(&payload)
	switch {
	case err != nil:
		return x.Unknown(thing, data)
	case bytes.Equal(was, is):
		return data
	}
	return is
}

func (x *Redactor) response(thing secret.Thing, data []byte) []byte {
	return editJSON(x, thing, data, func(r *response) {
		topic, known := x.asked[r.Seq]
		if answer := (secret.Thing{Class: secret.Answer, Name: topic}); known || r.Seq > x.unseen {
			r.Answer = x.JSON(answer, r.Answer)
		} else {
			r.Answer = x.Unknown(answer, r.Answer)
		}
		r.Error = x.refusal("the error in another process's response", r.Error)
	})
}

func (x *Redactor) clientRecord(r *clientRecord) {
	if thing := (secret.Thing{Class: secret.Type, Process: r.Process, Name: r.Type}); x.Has(thing) || shape.IsBuiltIn(r.Type) {
		r.State = x.Drop(thing, r.State) // as plain JSON, it has lost what the marks go by
	} else {
		r.State = x.JSON(thing, r.State)
	}
	r.Key, r.Scene = x.name("the key of a client's record", r.Key), x.scene(r.Scene)
}
