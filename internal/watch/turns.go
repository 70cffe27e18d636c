package watch

import "slices"

// turns is the queries that are due. Their sources take turns, so that nobody's watches hold up another's.
type turns struct {
	sources  []string // each that is in bySource, the next first
	bySource map[string][]*query
}

func (t *turns) add(q *query) {
	if _, waits := t.bySource[q.source]; !waits {
		t.sources = append(t.sources, q.source)
	}
	t.bySource[q.source] = append(t.bySource[q.source], q)
}

func (t *turns) remove(q *query) {
	if queue, waits := t.bySource[q.source]; waits && q.due {
		t.bySource[q.source] = slices.DeleteFunc(queue, func(other *query) bool { return other == q })
	}
}

// take returns nil if none is due.
func (t *turns) take() *query {
	for len(t.sources) > 0 {
		source := t.sources[0]
		queue := t.bySource[source]
		if t.sources = t.sources[1:]; len(queue) == 0 {
			delete(t.bySource, source)
			continue
		}
		t.sources, t.bySource[source] = append(t.sources, source), queue[1:]
		return queue[0]
	}
	return nil
}
