package machine

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// SameMessage reports whether a replayed message is the recorded one, but for harmless changes.
func (r *Recording) SameMessage(recorded, replayed *bus.Message) bool {
	return SameMessage(recorded, replayed) || SameMessage(r.Message(recorded, replayed), replayed)
}

// Message returns a recorded message as it is to be compared with a replayed one. Either may be nil.
func (r *Recording) Message(recorded, replayed *bus.Message) *bus.Message {
	if recorded == nil {
		return nil
	}
	was := *recorded
	if replayed == nil || was.Topic != replayed.Topic { // a guest's message keeps the name that it was sent by
		r.m.renameTopic(&was)
	}
	if replayed == nil || was.Topic != replayed.Topic || was.Kind != replayed.Kind {
		r.renameInOwn(&was)
		was.Data = r.payload(was.Topic, was.Kind, was.Data, nil)
		return &was
	}
	if isReserved(was.Topic) {
		was.Data, was.Blob = r.ownPayload(was, replayed), r.ownBlob(&was, replayed.Blob)
	} else {
		was.Data = r.payload(was.Topic, was.Kind, was.Data, replayed.Data)
	}
	if isTimer(replayed) { // Input has matched the two
		was.Blob = replayed.Blob
	}
	was.Err, was.From, was.To = r.refusal(was.Err, replayed.Err), r.party(was.From, replayed.From), r.party(was.To, replayed.To)
	r.alignSecrets(&was, replayed)
	return &was
}

// party returns the component that a message is from or for. A migration may have given its part to another type.
func (r *Recording) party(was, is state.SaveID) state.SaveID {
	one, other := r.m.table.byID[was], r.m.table.byID[is]
	if r.reshuffled && was != nobody && (one == nil || other == nil || one.kind != other.kind) {
		return is
	}
	return was
}

func (r *Recording) refusal(was, is *bus.Error) *bus.Error {
	if was != nil && is != nil && was.Code == is.Code && r.retold(was.Text, is.Text) {
		return is
	}
	return was
}

// retold reports whether two texts are the same, but that the first has former names where the second has the present ones.
func (r *Recording) retold(was, is string) bool {
	for ; was != is; was, is = was[1:], is[1:] {
		for _, n := range r.renamings {
			if strings.HasPrefix(was, n.former) && strings.HasPrefix(is, n.now) && r.retold(was[len(n.former):], is[len(n.now):]) {
				return true
			}
		}
		if was == "" || is == "" || was[0] != is[0] {
			return false
		}
	}
	return true
}

// payload is [Recording.Message] for the payload of one of the game's topics.
func (r *Recording) payload(topic string, kind bus.Kind, recorded, replayed []byte) []byte {
	topic = r.m.changes.topic(topic)
	t, update := r.m.payloadType(topic), func(data []byte) ([]byte, error) { return r.m.updatePayload(topic, data, false) }
	if kind == bus.KindAnswer {
		t = r.m.answerType(topic)
		update = func(data []byte) (updated []byte, err error) {
			_, updated, err = r.m.types.Payload(t).ReadOld(data, false)
			return updated, err
		}
	}
	if t == nil || isReserved(topic) || bytes.Equal(recorded, replayed) {
		return recorded
	}
	pl := r.m.types.Payload(t)
	was, err := update(recorded)
	if err != nil {
		was = pl.Respell(recorded)
	}
	if len(replayed) == 0 {
		return was
	}
	is, err := update(replayed) // it may have come from an old input, or an old slot
	if err != nil {
		is = replayed
	}
	aligned := pl.Align(was, is, nil)
	if !SameJSON(aligned, is) && !bytes.Equal(was, pl.Respell(recorded)) {
		aligned = pl.Align(was, is, r.originOfPayload(topic, recorded, was))
	}
	if SameJSON(aligned, is) {
		return replayed
	}
	return aligned
}

// ownPayload is [Recording.Message] for the payload of one of the library's topics.
func (r *Recording) ownPayload(was bus.Message, is *bus.Message) []byte {
	switch r.renameInOwn(&was); {
	case was.Topic == respond.Topic() && r.answered[is.N] != "":
		var one, other response
		if json.Unmarshal(was.Data, &one) == nil && json.Unmarshal(is.Data, &other) == nil {
			one.Answer, one.Error = r.payload(r.answered[is.N], bus.KindAnswer, one.Answer, other.Answer), r.refusal(one.Error, other.Error)
			was.Data = one.message(r.m.types).Data
		}
	case was.Topic == lifecycle.GetStatus.Topic() && was.Kind == bus.KindAnswer && r.Rearranged():
		var one, other lifecycle.Status
		if json.Unmarshal(was.Data, &one) == nil && json.Unmarshal(is.Data, &other) == nil {
			one.Components = other.Components
			was.Data, _ = encodeAnswer(r.m.types, was.Topic, one) // it has just been decoded
		}
	}
	if r.retold(string(Canonical(was.Data)), string(Canonical(is.Data))) {
		return is.Data
	}
	return was.Data
}

// ownBlob is [Recording.Message] for the records that a host and a guest send each other.
func (r *Recording) ownBlob(was *bus.Message, is []byte) []byte {
	if bytes.Equal(was.Blob, is) || was.Topic != barrierRaised.Topic() && was.Topic != arrive.Topic() {
		return was.Blob
	}
	var heads [2]welcome // which is empty in an arrival
	one, errOne := unpackRecords(was.Blob, &heads[0])
	other, errOther := unpackRecords(is, &heads[1])
	heads[0].Signals = renameKeys(heads[0].Signals, r.m.changes.topic)
	head, _ := codec.Encode(heads[0]) // it has just been decoded
	otherHead, _ := codec.Encode(heads[1])
	if errOne == nil && errOther == nil && bytes.Equal(head, otherHead) && r.sameSlot(one, other) {
		return is
	}
	return was.Blob
}

// sameSlot compares two lists of records, which may have the record of this machine's world among them.
func (r *Recording) sameSlot(recorded, replayed []state.Record) bool {
	isOwnWorld := func(record state.Record) bool { return isWorld(record) && record.Process == r.m.process }
	i, j := slices.IndexFunc(recorded, isOwnWorld), slices.IndexFunc(replayed, isOwnWorld)
	world := r.world(recorded)
	var other image.World
	if i >= 0 && j >= 0 {
		var errOne, errOther error
		*world, errOne = image.DecodeWorld(&recorded[i])
		if other, errOther = image.DecodeWorld(&replayed[j]); errOne != nil || errOther != nil {
			return false
		}
		recorded, replayed = slices.Delete(slices.Clone(recorded), i, i+1), slices.Delete(slices.Clone(replayed), j, j+1)
	}
	updated, err := r.update(recorded, world)
	if err != nil {
		return false
	}
	if i >= 0 && j >= 0 {
		r.alignWorld(world, &other)
		one, _ := codec.Encode(world) // they have just been decoded
		if two, _ := codec.Encode(&other); !bytes.Equal(one, two) {
			return false
		}
	}
	return noDifference(r.pair(recorded, updated, replayed))
}

func noDifference(was, is []state.Record, err error) bool {
	if err != nil {
		return false
	}
	differences, err := records.Diff(was, is)
	return err == nil && len(differences) == 0
}
