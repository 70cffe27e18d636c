package machine

import (
	"slices"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/image"
)

// A fast game must not outrun its guests, or they would miss every barrier. So the
// host now and then calls them to one that asks for nothing, and if they are slow to
// arrive, it goes on in real time until they have.

// countLead notes a step, and queues the job that calls the guests if that is due.
func (ps *peers) countLead(in *bus.Message) (queued bool) {
	h, s := ps.h, &ps.h.state
	if s.Speed <= image.RealTime || len(s.Processes) == 0 || len(ps.followers()) == 0 {
		s.Lead = 0
		return false
	}
	if in.Source == bus.SourceClock {
		s.Lead++
	}
	if s.Lead < maxLead/2 || s.Closing || slices.ContainsFunc(h.jobs.queue, func(j *job) bool { return j.Kind == jobPace }) {
		return false
	}
	h.jobs.add(&job{Kind: jobPace})
	return true
}

// followers returns the guests that are not lost.
func (ps *peers) followers() []string {
	s := &ps.h.state
	return slices.DeleteFunc(sortedKeys(s.Processes), func(name string) bool { return !hasGuest(s, name) || s.Processes[name].Lost })
}

// callFollowers and endLead are the stages around the barrier.
func (ps *peers) callFollowers(j *job) error {
	if names := ps.followers(); len(names) > 0 {
		j.Barrier = &image.Barrier{Stage: stagePace, Waiting: names, Seq: ps.callBarrier(barrierCall{Stage: stagePace, Processes: names})}
	}
	j.Cut = ps.h.state.Lead
	return nil
}

func (ps *peers) endLead(j *job) error {
	ps.h.state.Lead -= min(j.Cut, ps.h.state.Lead)
	return nil
}

// lagging reports whether a guest is too far behind, or is building a world or
// scene. Its game time stands still for that, and should lose no more than in a normal game.
func (ps *peers) lagging() bool {
	s, j := &ps.h.state, ps.h.jobs.current()
	building := j != nil && (j.Kind == jobLoad || j.Kind == jobScene)
	for _, p := range s.Processes {
		if p.Guest && !p.Lost && (building || p.Booting != 0 || s.Lead >= maxLead) {
			return true
		}
	}
	return false
}
