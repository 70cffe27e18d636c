package machine

import (
	"sync/atomic"

	"github.com/reprise/reprise/internal/erased"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/internal/parallel"
	"github.com/reprise/reprise/state"
)

// The machine refuses a component, timer or task that would make the game too
// large to log, save and load. Weighing a game means encoding all of it, so that
// is done only once enough has been added. The sum of what has is part of a
// keyframe, which makes a replay refuse at the very same place.

// What a record, timer or task takes at most, beside its names and its data.
const (
	recordWeight  = 48
	holdingWeight = 128
)

// budget is how many bytes a game may weigh.
type budget struct {
	// No component is added during play past full. Builders, timers and tasks
	// may go on to brim, so that a full game still loads and runs.
	full, brim int
	// slack is how much may be added before the game is weighed again. So what
	// is added never takes it past brim + slack.
	slack int
}

// roomToSpawn ends the running code unless the game has room for another component.
func (m *Machine) roomToSpawn(size int) {
	m.makeRoom(size, m.budget.slack, m.budget.full, "another component")
}

// roomFor is roomToSpawn for all else.
func (m *Machine) roomFor(size int, what string) {
	m.makeRoom(size, 2*m.budget.slack, m.budget.brim, what)
}

func (m *Machine) makeRoom(size, unweighed, limit int, what string) {
	if m.state.Unweighed+size <= unweighed {
		m.state.Unweighed += size
		return
	}
	switch total := m.weight() + size; {
	case total > limit:
		erased.Abort("%s would bring the game's state to %d MiB, and the limit is %d MiB: destroy components, or keep bulk data out of them", what, total>>20, limit>>20)
	case total > m.budget.full:
		m.state.Unweighed = m.budget.slack // so that the next spawn is weighed too
	default:
		m.state.Unweighed = 0
	}
	m.command.before.unweighed = m.state.Unweighed // a refusal does not take the weighing back
}

// countLoaded counts the records that a load has brought as added.
func (m *Machine) countLoaded() {
	for _, scene := range m.table.byScene {
		for _, c := range scene {
			m.state.Unweighed += weightOf(&c.Record)
		}
	}
}

// weight returns at least how many bytes the game takes in a slot.
func (m *Machine) weight() int {
	var total atomic.Int64
	all := m.table.all()
	_ = parallel.Shares(len(all), shareOfWork, func(from, to int) error {
		var buf []byte
		sum := 0
		for _, c := range all[from:to] {
			r, live := c.current()
			if live {
				buf, _ = c.kind.appendState(buf[:0], c.value) // state that cannot be encoded is reported at the next capture
				r.State = buf
			}
			sum += weightOf(&r)
		}
		total.Add(int64(sum))
		return nil
	})
	sum := int(total.Load())
	for _, timers := range m.timers.byOwner {
		for _, t := range timers {
			sum += timerWeight(&t.Timer)
		}
	}
	for _, t := range m.tasks.pending {
		sum += taskWeight(t)
	}
	for _, parked := range m.state.World.Parked {
		for i := range parked.Timers {
			sum += timerWeight(&parked.Timers[i])
		}
		for i := range parked.Tasks {
			sum += taskWeight(&parked.Tasks[i])
		}
	}
	return sum
}

// weigh returns the weight of the component that r would add to a scene.
func (ca *cast) weigh(r registration, scene string) int {
	data, _ := r.kind.appendState(ca.scratch[:0], r.value)
	if cap(data) <= arenaSize {
		ca.scratch = data
	}
	return weightOf(&state.Record{Type: r.kind.Name, Scene: scene, State: data})
}

func weightOf(r *state.Record) int {
	return recordWeight + len(r.Type) + len(r.Scene) + len(r.Process) + len(r.State)
}

func timerWeight(t *image.Timer) int {
	return holdingWeight + len(t.Name) + len(t.Topic) + len(t.Audience) + len(t.Data)
}

func taskWeight(t *image.Task) int { return holdingWeight + len(t.Name) + len(t.Input) }
