package lifecycle

import (
	"cmp"
	"fmt"
)

// watch is what strict mode knows of the state before a handler ran.
type watch struct {
	before map[*component]uint64 // fingerprints
	did    string                // the first change that it made through its context
}

func (w *watch) add(c *component) {
	if _, seen := w.before[c]; !seen {
		w.before[c] = fingerprint(c)
	}
}

// did tells strict mode of a change that no fingerprint shows.
func (m *Machine) did(what string) {
	if m.watch != nil && m.watch.did == "" {
		m.watch.did = what
	}
}

// runWatched is run, and reports a query or a refusal that changed the game.
func (m *Machine) runWatched(f frame, topic string, code func() error) error {
	outer, w, generator := m.watch, &watch{before: map[*component]uint64{}}, *m.core.World.Rand
	m.watch = w
	err := m.run(f, code)
	if generator != *m.core.World.Rand {
		m.did("drawing a random number")
	}
	if m.watch = outer; isPanic(err) || err == nil && !f.readOnly {
		return err
	}
	var first *component
	for c, before := range w.before {
		if fingerprint(c) != before && (first == nil || c.ID.Compare(first.ID) < 0) {
			first = c
		}
	}
	if first != nil {
		w.did = cmp.Or(w.did, "changing "+first.String())
	}
	switch {
	case first != nil && f.readOnly:
		m.report(f.self, topic, fmt.Errorf("the query changed %v", first))
	case w.did != "":
		m.report(f.self, topic, fmt.Errorf("the handler refused its message after %s: check first, change after", w.did))
	}
	return err
}

// fingerprint changes when a component's state does.
func fingerprint(c *component) uint64 {
	records, err := encodeAll([]*component{c}, (*component).current)
	if err != nil {
		return 0
	}
	return hashOf(&records[0])
}
