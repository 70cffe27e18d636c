package machine

import (
	"fmt"
	"slices"

	"github.com/reprise/reprise/internal/codec"
)

// peeks is how strict mode catches a write through a pointer from Peek. It
// copies a component when that is first peeked at, and compares when the step
// ends, or as soon as some code is given the component to change.
type peeks struct {
	list    []*component // oldest first
	watched map[*component]peek
	// call counts the outermost calls of the game's code. The running one may
	// change each component whose givenIn is this.
	call uint32

	spare stills
}

type peek struct {
	kind   *kind
	value  any
	before *codec.Still
}

// look notes that the running code has been given c only to read it.
func (s *scope) look(c *component) {
	p := &s.peeks
	switch {
	case s.readOnly:
		s.use(c) // a query may change nothing anyway, and is watched for that
	case s.m.state.Strict && c.givenIn != p.call && p.watched[c].value == nil:
		if p.watched == nil {
			p.watched = map[*component]peek{}
		}
		p.watched[c], p.list = peek{c.kind, c.value, p.spare.take(c)}, append(p.list, c)
	}
}

// give notes that the running call may change c.
func (s *scope) give(c *component) {
	if c.givenIn = s.peeks.call; len(s.peeks.watched) > 0 {
		s.checkPeek(c)
	}
}

// checkPeeks checks all that is still watched.
func (s *scope) checkPeeks() {
	for _, c := range s.peeks.list {
		s.checkPeek(c)
	}
	s.peeks.list = slices.Delete(s.peeks.list, 0, len(s.peeks.list))
}

func (s *scope) checkPeek(c *component) {
	p, watched := s.peeks.watched[c]
	if !watched {
		return
	}
	defer s.peeks.spare.put(p.kind, p.before)
	if delete(s.peeks.watched, c); c.live() && c.value == p.value && !c.isAs(p.before) {
		s.m.report(c, "Peek", fmt.Errorf("it was changed through a pointer from Peek or PeekAll, in the step of %s: use Get or All", s.m.courier.step.Input().Topic))
	}
}
