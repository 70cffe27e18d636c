package machine

import (
	"slices"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/watch"
)

// This file notes what a watched query reads, and ends its reading when that may have changed.
// A step pays for the readings that it ends, and for no others.

// readers is the readings that depend on one thing.
type readers []*watch.Reading

// add does nothing for a nil reading, which is that of any code but a watched query.
func (rs *readers) add(r *watch.Reading) {
	if r == nil || len(*rs) > 0 && (*rs)[len(*rs)-1] == r {
		return
	}
	if len(*rs) == cap(*rs) {
		*rs = slices.DeleteFunc(*rs, (*watch.Reading).Over)
		*rs = slices.Grow(*rs, len(*rs)) // so that the next look is as far off as this one was long
	}
	*rs = append(*rs, r)
}

func (rs *readers) end() {
	if rs != nil && len(*rs) > 0 {
		for _, r := range *rs {
			r.End()
		}
		*rs = slices.Delete(*rs, 0, len(*rs))
	}
}

// watchers has the readings of what belongs to no component.
type watchers struct {
	everything readers // each step ends these
	setting    readers // they have read one of the two below, or which players and processes are present
	paused     bool
	scenes     []string
}

// kindReaders has the readings of a type as a whole.
type kindReaders struct {
	roll  readers // of which components it has
	state readers // of that, and of all their state
}

func (k *kind) rollChanged() {
	k.readers.roll.end()
	k.readers.state.end()
}

func (c *component) changing() {
	if c.readers.end(); c.kind != nil {
		c.kind.readers.state.end()
	}
}

func (s *scope) readComponent(c *component) {
	if s.reading != nil && c != nil {
		if c.readers == nil {
			c.readers = new(readers)
		}
		c.readers.add(s.reading)
	}
}

func (s *scope) readEverything() { s.m.watchers.everything.add(s.reading) }

func (s *scope) readSetting() {
	if w := &s.m.watchers; s.reading != nil {
		w.paused, w.scenes = s.m.state.Paused, slices.Clone(s.m.state.World.Loaded)
		w.setting.add(s.reading)
	}
}

// readRoute notes that the answer depends on who answers on a route.
func (s *scope) readRoute(r *route) {
	switch {
	case s.reading == nil:
	case r == nil || r.handlers == nil:
		s.readEverything()
	default:
		for _, k := range s.m.kinds {
			if r.handlers[k.index] != nil {
				k.readers.roll.add(s.reading)
			}
		}
	}
}

// stepped ends the readings that the last step has outdated without touching a component.
func (w *watchers) stepped(m *Machine) {
	if w.everything.end(); len(w.setting) > 0 && (w.paused != m.state.Paused || !slices.Equal(w.scenes, m.state.World.Loaded)) {
		w.setting.end()
	}
}

// Watch is [Host.Ask] for a [watch.Game]. The reading may be nil.
func (h *Host) Watch(query bus.Message, reading *watch.Reading) (bus.Reply, error) {
	defer h.read(reading)()
	r, payload, refusal := h.address(&query)
	switch {
	case refusal != nil && (r == nil || r.Kind != bus.KindQuery):
		return bus.Reply{}, refusal
	case r == nil || r.Kind != bus.KindQuery:
		return bus.Reply{}, bus.ErrBadPayload.Withf("%s is not a query", query.Topic)
	case r.process != "" && (reading == nil || !hasGuest(&h.state, r.process)):
		return bus.Reply{}, bus.ErrNoHandler.Withf("%s is answered by the process %q, which can be asked only in a step: send it as a request to the running game", query.Topic, r.process)
	case refusal != nil: // nobody is there to answer yet
		h.scope.readEverything()
		return bus.Reply{Seq: h.Seq(), Err: refusal}, nil
	case r.process != "":
		h.scope.readSetting()
		return bus.Reply{Seq: h.Seq()}, watch.ForGuest(r.process)
	}
	return h.answerUnlogged(&query, r, payload), nil
}

// Watch answers a query that the host has left to a settled guest, as of the last step that the guest has followed.
func (g *Guest) Watch(query bus.Message, reading *watch.Reading) bus.Reply {
	defer g.read(reading)()
	g.renameTopic(&query)
	return g.answerUnlogged(&query, g.routes[query.Topic], nil)
}

// read notes what is read from now on, and returns what ends that.
func (m *Machine) read(reading *watch.Reading) func() {
	m.table.watched, m.scope.reading = m.table.watched || reading != nil, reading
	return func() {
		m.scope.reading = nil
		m.scope.rest()
	}
}

// answerUnlogged answers a query between two steps, and leaves the game as it was.
func (m *Machine) answerUnlogged(query *bus.Message, r *route, payload any) bus.Reply {
	defer m.scope.enter(frame{message: noMessage, unlogged: true})()
	reply := bus.Reply{Seq: m.Seq()}
	if err := m.command.runUnlogged(func() { reply.Data, reply.Err = m.courier.answer(query, noMessage, r, payload) }); err != nil {
		reply.Data, reply.Err = nil, bus.ErrFailed.Withf("the query %s may change nothing, and its change could not be undone: %v", query.Topic, err)
	}
	return reply
}
