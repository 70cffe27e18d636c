package machine

import (
	"errors"

	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// tasks holds the tasks that have been started and have not reported their end.
type tasks struct {
	last    uint64 // the id of the newest
	pending map[uint64]*image.Task
	byOwner owned[uint64, bool]
	inits   owned[uint64, bool] // those that their owner waits for
	awaited int                 // how many the running job waits for

	// What this step has started, and what it has lost interest in.
	begun, dropped []uint64

	journal *journal // start and drop write to it
}

func (ts *tasks) start(t image.Task) uint64 {
	if ts.journal.isOpen() {
		ts.journal.note(func() {
			ts.end(ts.last)
			ts.last, ts.begun = ts.last-1, ts.begun[:len(ts.begun)-1]
		})
	}
	ts.last++
	ts.put(ts.last, &t)
	ts.begun = append(ts.begun, ts.last)
	return ts.last
}

func (ts *tasks) put(id uint64, t *image.Task) {
	ts.pending[id] = t
	ts.byOwner.put(t.Owner, id, true)
	if t.Init {
		ts.inits.put(t.Owner, id, true)
	}
	if t.Awaited {
		ts.awaited++
	}
}

func (ts *tasks) end(id uint64) {
	t := ts.pending[id]
	delete(ts.pending, id)
	ts.byOwner.remove(t.Owner, id)
	ts.inits.remove(t.Owner, id)
	if t.Awaited {
		ts.awaited--
	}
}

// drop ends all of a component's tasks, whose results are not wanted any more.
func (ts *tasks) drop(owner state.SaveID) {
	for id := range ts.byOwner[owner] {
		if t := ts.pending[id]; ts.journal.isOpen() {
			ts.journal.note(func() {
				ts.put(id, t)
				ts.dropped = ts.dropped[:len(ts.dropped)-1]
			})
		}
		ts.end(id)
		ts.dropped = append(ts.dropped, id)
	}
}

// savedOf returns the tasks of a component that a save keeps, oldest first. Init starts the others again.
func (ts *tasks) savedOf(owner state.SaveID) (list []image.Task) {
	for _, id := range sortedKeys(ts.byOwner[owner]) {
		if t := ts.pending[id]; !t.Init {
			list = append(list, *t)
		}
	}
	return list
}

// reported returns the task that the running report is about, if it is this machine's.
func (m *Machine) reported(report *lifecycle.TaskReport) *image.Task {
	if m.scope.source != m.taskSource {
		return nil
	}
	return m.tasks.pending[report.Task]
}

func (m *Machine) taskProgress(report *lifecycle.TaskReport) error {
	if t := m.reported(report); t != nil && t.Name == fetchTask {
		tell(m, lifecycle.SceneProgress, lifecycle.SceneLoading{Scene: string(t.Input), Fraction: report.Fraction})
	}
	return nil
}

func (m *Machine) taskDone(report *lifecycle.TaskReport) error {
	t, output := m.reported(report), m.courier.handling().Blob
	if t == nil {
		return nil
	}
	if m.tasks.end(report.Task); t.Owner == nobody {
		j := m.jobs.queue[0]
		j.Task, j.Result, j.Err, j.Damaged = 0, append([]byte{}, output...), m.role.taskError(report.Error), report.Damaged
		if t.Name == fetchTask {
			j.Err = m.loader.explainMissing(j, string(t.Input), j.Err)
		}
		return nil
	}
	c, s := m.table.byID[t.Owner], &m.scope
	err := errors.New("its type has no OnDone for it")
	if take := c.kind.Results[t.Name]; take != nil {
		err = s.run(frame{self: c, code: &take.Name, message: s.message, source: s.source}, func() error {
			if report.Error != nil {
				return take.Call(c.value, &s.ctx, m.types, nil, report.Error)
			}
			return take.Call(c.value, &s.ctx, m.types, output, nil)
		})
	}
	switch {
	case err != nil && t.Init:
		m.cast.fail(c, "task "+t.Name, err)
	case err != nil:
		m.report(c, "task "+t.Name, err)
	case c.blocked && m.tasks.inits[c.ID] == nil:
		c.blocked = false
		m.cast.queueUp(c)
	}
	return nil
}
