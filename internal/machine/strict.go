package machine

import (
	"cmp"
	"fmt"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/codec"
)

// witness is what strict mode knows of the state before a handler ran.
type witness struct {
	before map[*component]*codec.Still
	did    string // the first change that it made through its context
	spare  *stills
}

// stills keeps strict mode's copies for their next use. To bring one up to date costs
// little more than a comparison, however large the component is.
type stills map[*kind][]*codec.Still

// take is [component.still], in memory that has been used before if there is any.
func (ss *stills) take(c *component) *codec.Still {
	free := (*ss)[c.kind]
	if len(free) == 0 {
		return c.still()
	}
	s := free[len(free)-1]
	(*ss)[c.kind] = free[:len(free)-1]
	_ = c.take(s)
	return s
}

func (ss *stills) put(k *kind, s *codec.Still) {
	if *ss == nil {
		*ss = stills{}
	}
	if k != nil {
		(*ss)[k] = append((*ss)[k], s)
	}
}

func (s *scope) newWitness() *witness {
	return &witness{before: map[*component]*codec.Still{}, spare: &s.peeks.spare}
}

func (w *witness) release() {
	for c, still := range w.before {
		w.spare.put(c.kind, still)
	}
}

// firstChanged returns, of the components that have changed, the one with the least SaveID, or nil.
func (w *witness) firstChanged() (first *component) {
	for c, before := range w.before {
		if !c.isAs(before) && (first == nil || c.ID.Compare(first.ID) < 0) {
			first = c
		}
	}
	return first
}

func (w *witness) add(c *component) {
	if _, seen := w.before[c]; !seen {
		w.before[c] = w.spare.take(c)
	}
}

// did tells strict mode of a change that no component's state shows.
func (s *scope) did(what string) {
	if s.witness != nil && s.witness.did == "" {
		s.witness.did = what
	}
}

// runWatched is run, and reports a query that changed the game, or a listener that did and then refused.
func (s *scope) runWatched(f frame, topic string, code func() error) error {
	world := &s.m.state.World
	outer, w, generator := s.witness, s.newWitness(), *world.Rand
	defer w.release()
	s.witness = w
	err := s.run(f, code)
	if generator != *world.Rand {
		s.did("drawing a random number")
	}
	if s.witness = outer; isPanic(err) || err == nil && !f.readOnly {
		return err
	}
	first := w.firstChanged()
	if first != nil {
		w.did = cmp.Or(w.did, "changing "+first.String())
	}
	if f.unlogged && w.did != "" { // it is watched, so there is no step to report it in
		return bus.ErrFailed.Withf("the query %s may change nothing, and is %s", topic, w.did)
	}
	switch {
	case first != nil && f.readOnly:
		s.m.report(f.self, topic, fmt.Errorf("the query changed %v", first))
	case w.did != "":
		s.m.report(f.self, topic, fmt.Errorf("the handler refused its message after %s: check first, change after", w.did))
	}
	return err
}
