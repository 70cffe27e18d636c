package machine

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/internal/order"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/state"
)

// Keyframe is [Recording.Records] for two keyframes. It also lists what differs in the rest of the machine.
func (r *Recording) Keyframe(recorded, replayed *records.Keyframe) (was, is []state.Record, changes []codec.Change, err error) {
	if bytes.Equal(recorded.Machine, replayed.Machine) && slices.EqualFunc(recorded.Records, replayed.Records, records.Same) || r.isHalfMigrated() {
		return nil, nil, nil, nil
	}
	one, errOne := decodeImage(recorded)
	other, errOther := decodeImage(replayed)
	if err := cmp.Or(errOne, errOther); err != nil {
		return nil, nil, nil, err
	}
	if len(one.Status) != len(recorded.Records) {
		return nil, nil, nil, damagedKeyframe(recorded, fmt.Errorf("it has %d records and %d statuses", len(recorded.Records), len(one.Status)))
	}
	updated, err := r.m.updateKeyframe(one, slices.Clone(recorded.Records))
	if err != nil {
		return recorded.Records, replayed.Records, nil, err
	}
	was, is, err = r.pair(recorded.Records, updated, replayed.Records)
	r.alignStatuses(one, other, updated, replayed.Records)
	r.alignImage(one, other)
	r.dropSecrets(one, other)
	changes, failed := image.Diff(one, other)
	return was, is, changes, cmp.Or(failed, err)
}

// alignStatuses leaves the statuses of the records that both sides have, in one order.
func (r *Recording) alignStatuses(was, is *image.Machine, recorded, replayed []state.Record) {
	mask, statuses := byte(0xff), make(map[state.SaveID]byte, len(recorded))
	if r.reshuffled { // what a migration puts in counts as restored and running
		mask = statusLive | statusFailed
	}
	for i := range recorded {
		statuses[recorded[i].ID] = was.Status[i]
	}
	var one, other []byte
	for i := range replayed {
		if status, ok := statuses[replayed[i].ID]; ok {
			one, other = append(one, status&mask), append(other, is.Status[i]&mask)
		}
	}
	was.Status, is.Status = one, other
}

func (r *Recording) alignImage(was, is *image.Machine) {
	was.Unweighed, is.Unweighed = 0, 0 // it follows from the sizes of states
	if r.Rearranged() {
		was.Unsaved, was.NextTick = is.Unsaved, is.NextTick
		dropAutosaveAlarm(was)
		dropAutosaveAlarm(is)
	}
	one, errOne := records.Parse(was.Unstarted)
	if other, errOther := records.Parse(is.Unstarted); errOne == nil && errOther == nil && (r.reshuffled || r.sameSlot(one, other)) {
		was.Unstarted = is.Unstarted
	}
	for id, name := range was.Kinds {
		if k := r.m.byName[name]; k != nil {
			was.Kinds[id] = k.Name
		}
	}
	r.alignWorld(&was.World, &is.World)
	for owner, timers := range was.Timers {
		r.alignTimers(timers, is.Timers[owner])
	}
	eachPair(was.Tasks, is.Tasks, func(a, b **image.Task) { r.alignTask(*a, *b) })
	eachPair(was.Asked, is.Asked, r.alignLetter)
	for _, p := range was.Processes {
		p.Handles = r.handles(p.Handles)
	}
	sideBySide(was.Jobs, is.Jobs, func(a, b **image.Job) { r.alignJob(*a, *b) })
	sideBySide(was.Overdue, is.Overdue, func(a, b *bus.Message) { *a = *r.Message(a, b) })
	sideBySide(was.Once.Recent, is.Once.Recent, func(a, b **image.Sending) {
		if one, other := *a, *b; one.Seq == other.Seq { // the replies have been compared as messages
			one.Answer, one.Err = other.Answer, r.refusal(one.Err, other.Err)
		}
	})
}

func dropAutosaveAlarm(im *image.Machine) {
	if own := slices.DeleteFunc(im.Timers[nobody], func(t image.Timer) bool { return t.Name == autosaveAlarm }); len(own) > 0 {
		im.Timers[nobody] = own
	} else {
		delete(im.Timers, nobody)
	}
}

func (r *Recording) alignWorld(was, is *image.World) {
	was.Migrated = is.Migrated
	if r.Rearranged() {
		was.Orders, was.Timers = is.Orders, is.Timers
		eachPair(was.Visited, is.Visited, func(a, b *image.Visit) { a.Order = b.Order })
	}
	if r.reshuffled { // a migration also bars what this build never registers
		maps.DeleteFunc(was.Tombstones, func(id state.SaveID, _ string) bool {
			_, barred := is.Tombstones[id]
			return !barred && r.m.table.byID[id] == nil
		})
	}
	alignParked := func(a, b *image.Parked) {
		r.alignTimers(a.Timers, b.Timers)
		sideBySide(a.Tasks, b.Tasks, r.alignTask)
	}
	eachPair(was.Parked, is.Parked, alignParked)
	eachPair(was.Kept, is.Kept, alignParked)
	sideBySide(was.Letters, is.Letters, r.alignLetter)
	sideBySide(was.KeptLetters, is.KeptLetters, r.alignLetter)
}

func (r *Recording) alignTimers(was, is []image.Timer) {
	for _, list := range [][]image.Timer{was, is} { // a timer may have been renamed with its topic
		order.Stable(list, func(a, b image.Timer) int { return cmp.Compare(a.Name, b.Name) })
	}
	sideBySide(was, is, func(a, b *image.Timer) {
		if a.Data, a.Heard = r.payload(a.Topic, bus.KindEvent, a.Data, b.Data), b.Heard; r.Rearranged() {
			a.Serial = b.Serial
		}
	})
}

func (r *Recording) alignTask(was, is *image.Task) {
	if code := r.m.taskCode[was.Name]; code != nil && was.Name == is.Name && was.Owner != nobody && !bytes.Equal(was.Input, is.Input) {
		if one, other, err := r.alignState(code.In, was.Input, is.Input, nil); err == nil {
			was.Input, is.Input = one, other
		}
	}
}

func (r *Recording) alignLetter(was, is *image.Letter) {
	was.Data, was.From, was.To = r.payload(was.Topic, was.Kind, was.Data, is.Data), r.party(was.From, is.From), r.party(was.To, is.To)
}

func (r *Recording) alignJob(was, is *image.Job) {
	was.Err, was.Trouble = r.refusal(was.Err, is.Err), r.refusal(was.Trouble, is.Trouble)
	eachPair(was.Absent, is.Absent, func(a, b *image.Process) { a.Handles, b.Handles = r.handles(a.Handles), r.handles(b.Handles) })
	switch {
	case was.World != nil && is.World != nil: // a load, whose records have been updated
		if r.alignWorld(was.World, is.World); noDifference(r.pair(was.Records, was.Records, is.Records)) {
			was.Records = is.Records
		}
	case r.sameSlot(was.Records, is.Records):
		was.Records = is.Records
	}
}

func sideBySide[T any](was, is []T, align func(a, b *T)) {
	for i := range min(len(was), len(is)) {
		align(&was[i], &is[i])
	}
}

func eachPair[K comparable, V any](was, is map[K]V, align func(a, b *V)) {
	for key, a := range was {
		if b, ok := is[key]; ok {
			align(&a, &b)
			was[key], is[key] = a, b
		}
	}
}
