package machine

import (
	"bytes"
	"cmp"
	"container/heap"
	"encoding/binary"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/internal/order"
	"github.com/reprise/reprise/state"
)

// timers holds every timer that is set. Each clock has a queue, earliest first.
type timers struct {
	byOwner    owned[string, *timer]
	game, real timerQueue
	journal    *journal
}

type timer struct {
	image.Timer
	owner state.SaveID
	place int // one more than its index in its queue, or 0
}

func (ts *timers) count() int { return len(ts.game) + len(ts.real) }

// set replaces any timer of the same owner and name.
func (ts *timers) set(owner state.SaveID, when image.Timer) {
	ts.note(owner, when.Name)
	if old := ts.byOwner[owner][when.Name]; old != nil {
		ts.dequeue(old)
	}
	t := &timer{Timer: when, owner: owner}
	ts.byOwner.put(owner, t.Name, t)
	ts.enqueue(t)
}

func (ts *timers) cancel(owner state.SaveID, name string) (wasSet bool) {
	t := ts.byOwner[owner][name]
	if t != nil {
		ts.note(owner, name)
		ts.dequeue(t)
		ts.byOwner.remove(owner, name)
	}
	return t != nil
}

// note lets the journal bring back the timer of that name, or its absence.
func (ts *timers) note(owner state.SaveID, name string) {
	if !ts.journal.isOpen() {
		return
	}
	old := ts.byOwner[owner][name]
	queued := old != nil && old.place > 0 // a guest's timer is not, while it is on its way to the host
	ts.journal.note(func() {
		if ts.cancel(owner, name); old != nil {
			ts.byOwner.put(owner, name, old)
		}
		if queued {
			ts.enqueue(old)
		}
	})
}

func (ts *timers) cancelAll(owner state.SaveID) {
	for name := range ts.byOwner[owner] {
		ts.cancel(owner, name)
	}
}

// fire ends a timer, or moves it on to its first raising after now.
func (ts *timers) fire(t *timer, now time.Duration) {
	if t.Every <= 0 {
		ts.cancel(t.owner, t.Name)
	} else {
		ts.delay(t, (max(now-t.At, 0)/t.Every+1)*t.Every)
	}
}

func (ts *timers) delay(t *timer, by time.Duration) {
	ts.dequeue(t)
	t.At += by
	ts.enqueue(t)
}

// of returns copies of a component's timers, by name.
func (ts *timers) of(owner state.SaveID) (list []image.Timer) {
	for _, t := range ts.byOwner[owner] {
		list = append(list, t.Timer)
	}
	order.Stable(list, func(a, b image.Timer) int { return cmp.Compare(a.Name, b.Name) })
	return list
}

// input returns the timer's event. Its Blob marks which raising of which timer it is.
func (t *timer) input() bus.Message {
	return bus.Message{Kind: bus.KindEvent, Topic: t.Topic, Source: bus.SourceClock, To: t.owner, Audience: t.Audience, Data: t.Data, Blob: t.mark()}
}

const markHead = 16

func (t *timer) mark() []byte {
	mark := binary.BigEndian.AppendUint64(make([]byte, 0, markHead+len(t.Name)), uint64(t.At))
	return append(binary.BigEndian.AppendUint64(mark, t.Serial), t.Name...)
}

func markedAt(mark []byte) time.Duration { return time.Duration(binary.BigEndian.Uint64(mark)) }

// named returns the timer with the owner and name of the one that an input came from.
func (ts *timers) named(in *bus.Message) *timer {
	if len(in.Blob) < markHead {
		return nil
	}
	return ts.byOwner[in.To][string(in.Blob[markHead:])]
}

// behind returns the very timer that an input came from, unless it has been cancelled or replaced.
func (ts *timers) behind(in *bus.Message) *timer {
	if t := ts.named(in); t != nil && t.Topic == in.Topic && bytes.Equal(t.mark(), in.Blob) {
		return t
	}
	return nil
}

func (ts *timers) queueOf(t *timer) *timerQueue {
	if t.Real {
		return &ts.real
	}
	return &ts.game
}

func (ts *timers) enqueue(t *timer) {
	if t.place == 0 {
		heap.Push(ts.queueOf(t), t)
	}
}

func (ts *timers) dequeue(t *timer) {
	if t.place > 0 {
		heap.Remove(ts.queueOf(t), t.place-1)
	}
}

// timerQueue implements [heap.Interface].
type timerQueue []*timer

func (q timerQueue) Len() int { return len(q) }

func (q timerQueue) Less(i, j int) bool {
	a, b := q[i], q[j]
	if by := cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.Serial, b.Serial)); by != 0 {
		return by < 0
	}
	return cmp.Or(a.owner.Compare(b.owner), cmp.Compare(a.Name, b.Name)) < 0
}

func (q timerQueue) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].place, q[j].place = i+1, j+1
}

func (q *timerQueue) Push(t any) {
	*q = append(*q, t.(*timer))
	t.(*timer).place = len(*q)
}

func (q *timerQueue) Pop() any {
	last := len(*q) - 1
	t := (*q)[last]
	(*q)[last], *q, t.place = nil, (*q)[:last], 0
	return t
}
