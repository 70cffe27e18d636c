package viewer

import (
	"slices"
	"strings"
	"time"

	"github.com/reprise/reprise/bus"
)

const (
	// maxLanes is how many processes, or domains, get a lane of their own.
	maxLanes  = 24
	otherLane = "(others)"
	// maxKnownKeys is how many sources, or topics, a grouping remembers the lane of.
	maxKnownKeys = 4096
)

// tally counts messages by process and by domain, along both axes.
type tally struct{ processes, domains grouping }

// grouping sorts messages into lanes, in order of first appearance.
type grouping struct {
	nameOf func(key string) string
	names  []string
	known  map[string]int
	along  [axisCount]histogram
}

// newTally returns a tally for messages from the given seq and time on.
func newTally(seq uint64, at time.Duration, buckets int) *tally {
	group := func(nameOf func(string) string) grouping {
		g := grouping{nameOf: nameOf, known: map[string]int{}}
		for a := range axisCount {
			g.along[a] = histogram{origin: a.of(seq, at), buckets: buckets}
		}
		return g
	}
	return &tally{group(processOf), group(domainOf)}
}

func processOf(source string) string {
	if source == bus.SourceClock || source == bus.SourceTask {
		return bus.SourceHost
	}
	return source
}

func domainOf(topic string) string {
	domain, _, _ := strings.Cut(topic, ".")
	return domain
}

func (t *tally) add(m *bus.Message, at time.Duration) {
	t.processes.add(m.Source, m.Seq, at)
	t.domains.add(m.Topic, m.Seq, at)
}

// by returns the grouping that the page calls "process" or "domain".
func (t *tally) by(lanes string) *grouping {
	if lanes == "domain" {
		return &t.domains
	}
	return &t.processes
}

func (g *grouping) add(key string, seq uint64, at time.Duration) {
	lane, known := g.known[key]
	if !known {
		lane = g.laneOf(clip(g.nameOf(key), shortText))
		if len(g.known) < maxKnownKeys && len(key) <= shortText {
			g.known[key] = lane
		}
	}
	for a := range axisCount {
		g.along[a].add(lane, a.of(seq, at))
	}
}

func (g *grouping) laneOf(name string) int {
	if i := slices.Index(g.names, name); i >= 0 {
		return i
	}
	switch {
	case len(g.names) < maxLanes:
		g.names = append(g.names, name)
	case len(g.names) == maxLanes:
		g.names = append(g.names, otherLane)
	}
	return len(g.names) - 1
}
