package lifecycle

import (
	"bytes"
	"cmp"
	"container/heap"
	"encoding/binary"
	"slices"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/state"
)

// Timer says when a scheduled event is raised.
type Timer struct {
	// Name tells a component's timers apart; the default is the event's topic.
	// Scheduling a name again replaces its timer.
	Name string
	// After is the time until the first raising. If it is zero, Every is.
	After time.Duration
	// Every, if not zero, repeats the timer. Raisings missed in a stall are dropped.
	Every time.Duration
	// Real measures real time, which goes on during a pause, and not game time.
	Real bool
}

// Schedule sets a timer that raises an event for the running component alone.
// The timer is saved with the component, and ends with it.
func Schedule[P any](ctx *Context, event bus.Event[P], payload P, when Timer) {
	c, m := ctx.owner("set a timer"), ctx.m
	message, err := event.Message(payload)
	m.checkOutgoing(&message, err)
	switch {
	case when.After < 0 || when.After > maxTimerSpan || when.Every != 0 && (when.Every < minTimerRepeat || when.Every > maxTimerSpan):
		abort("a timer for %s needs After from 0 and Every from %v, up to %v", event.Topic(), minTimerRepeat, maxTimerSpan)
	case len(m.timers.game)+len(m.timers.real) >= maxTimers:
		abort("%d timers are already set", maxTimers)
	case !c.active():
		return
	}
	m.did("setting a timer")
	m.core.World.Timers++
	m.setTimer(c, timer{
		Name: cmp.Or(when.Name, message.Topic), Topic: message.Topic, Data: message.Data, Audience: message.Audience,
		At: m.clockOf(when.Real) + cmp.Or(when.After, when.Every), Every: when.Every, Real: when.Real, Serial: m.core.World.Timers,
	})
}

// CancelTimer stops the running component's timer of that name, if it has one.
func (ctx *Context) CancelTimer(name string) {
	if ctx.m.cancelTimer(ctx.owner("cancel a timer"), name) {
		ctx.m.did("cancelling a timer")
	}
}

// timer is one scheduled event.
type timer struct {
	Name     string
	Topic    string
	Data     []byte
	Audience string `cbor:",omitempty"`
	At       time.Duration
	Every    time.Duration `cbor:",omitempty"`
	Real     bool          `cbor:",omitempty"`
	Serial   uint64        // orders timers that are due together

	owner *component `reprise:"transient"`
	place int        `reprise:"transient"` // one more than its index in its queue, or 0
}

func (t *timer) compare(other *timer) int {
	if by := cmp.Or(cmp.Compare(t.At, other.At), cmp.Compare(t.Serial, other.Serial)); by != 0 {
		return by
	}
	return cmp.Or(t.owner.ID.Compare(other.owner.ID), cmp.Compare(t.Name, other.Name))
}

// input returns the timer's event. Its Blob says which raising of which timer it is.
func (t *timer) input() bus.Message {
	return bus.Message{Kind: bus.KindEvent, Topic: t.Topic, Source: bus.SourceClock, To: t.owner.ID, Audience: t.Audience, Data: t.Data, Blob: t.mark()}
}

const markHead = 16

func (t *timer) mark() []byte {
	mark := binary.BigEndian.AppendUint64(make([]byte, 0, markHead+len(t.Name)), uint64(t.At))
	return append(binary.BigEndian.AppendUint64(mark, t.Serial), t.Name...)
}

// timerOf returns the timer that an input came from, unless it has been cancelled or replaced.
func (m *Machine) timerOf(in *bus.Message) *timer {
	c := m.holder(in.To)
	if c == nil || c.holds == nil || len(in.Blob) < markHead {
		return nil
	}
	if t := c.holds.timers[string(in.Blob[markHead:])]; t != nil && t.Topic == in.Topic && bytes.Equal(t.mark(), in.Blob) {
		return t
	}
	return nil
}

// holder returns the component with an id, or the machine's own for the zero id.
func (m *Machine) holder(id state.SaveID) *component {
	if id.IsZero() {
		return &m.own
	}
	return m.byID[id]
}

func (m *Machine) setTimer(c *component, t timer) {
	m.cancelTimer(c, t.Name)
	t.owner, t.place = c, 0
	ensure(&c.holdings().timers)
	c.holds.timers[t.Name] = &t
	m.timers.add(&t)
}

func (m *Machine) cancelTimer(c *component, name string) (wasSet bool) {
	if wasSet = c.holds != nil && c.holds.timers[name] != nil; wasSet {
		m.timers.remove(c.holds.timers[name])
		delete(c.holds.timers, name)
	}
	return wasSet
}

func (m *Machine) cancelTimers(c *component) {
	for name := range c.holds.timers {
		m.cancelTimer(c, name)
	}
}

// fire ends a timer, or moves it on to its next raising.
func (m *Machine) fire(t *timer) {
	if t.Every <= 0 {
		m.cancelTimer(t.owner, t.Name)
		return
	}
	m.timers.remove(t)
	t.At += (max(m.clockOf(t.Real)-t.At, 0)/t.Every + 1) * t.Every
	m.timers.add(t)
}

// timersOf returns copies of a component's timers, by name.
func timersOf(c *component) []timer {
	var timers []timer
	for _, t := range c.holds.timers {
		timers = append(timers, *t)
	}
	slices.SortFunc(timers, func(a, b timer) int { return cmp.Compare(a.Name, b.Name) })
	return timers
}

func (m *Machine) remainingTimers(c *component) []timer {
	timers := timersOf(c)
	for i := range timers {
		timers[i].At -= m.clockOf(timers[i].Real)
	}
	return timers
}

// alarm is the event of the machine's own timers.
var alarm = bus.NewEvent[alarmCall]("lifecycle", "alarm")

type alarmCall struct {
	For string `json:"for"`
	Seq uint64 `json:"seq,omitzero"` // of the message that a reply is due for
}

const (
	forAutosave = "autosave"
	forBarrier  = "barrier"
	forReply    = "reply"
)

func (a alarmCall) name() string { return string(binary.AppendUvarint([]byte(a.For), a.Seq)) }

func (m *Machine) setAlarm(call alarmCall, after time.Duration) {
	message, realTime := driverInput(alarm, bus.SourceClock, call), call.For != forAutosave
	m.setTimer(&m.own, timer{Name: call.name(), Topic: message.Topic, Data: message.Data, At: m.clockOf(realTime) + after, Real: realTime})
}

func (m *Machine) cancelAlarm(call alarmCall) { m.cancelTimer(&m.own, call.name()) }

func (m *Machine) ring(call *alarmCall) error {
	switch call.For {
	case forAutosave:
		m.autosave()
	case forBarrier:
		m.missBarrier()
	case forReply:
		m.missReply(call.Seq)
	}
	return nil
}

// timerQueues holds the timers of each clock, earliest first.
type timerQueues struct{ game, real timerQueue }

func (q *timerQueues) of(t *timer) *timerQueue {
	if t.Real {
		return &q.real
	}
	return &q.game
}

func (q *timerQueues) add(t *timer) {
	if t.place == 0 {
		heap.Push(q.of(t), t)
	}
}

func (q *timerQueues) remove(t *timer) {
	if t.place > 0 {
		heap.Remove(q.of(t), t.place-1)
	}
}

// timerQueue implements [heap.Interface].
type timerQueue []*timer

func (q timerQueue) Len() int           { return len(q) }
func (q timerQueue) Less(i, j int) bool { return q[i].compare(q[j]) < 0 }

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
