package machine

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/erased"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// catchUp takes a changed build from a keyframe to the end of the log. A load is
// the only way in which state crosses builds, so it begins with a load of the
// keyframe's own saved part. It then applies the logged inputs under the new rules.
//
// History stands. Timers fire where the log has them, whatever their new length. Tasks get their logged
// results, and an input that was refused stays refused. What the game raises
// meanwhile reaches its own components and nobody else, since other processes
// have heard the logged messages already.
//
// This file has what the host and a guest do alike. hostcatchup.go and guestcatchup.go have the rest.
type catchUp struct {
	m     *Machine
	run   Runner
	ran   func()   // is called after each step that is not in the log
	stale bool     // the components are still as the old build left them
	heard []string // the topics that the old build received

	reloaded bool

	// The load starts tasks, so their ids drift from those in the log.
	renumbered      map[uint64]uint64 // by the old id, for those that were pending at the load
	lastOld, passed uint64            // later ones have ids past lastOld, which are higher by passed

	unapplied lifecycle.UnappliedInputs
	leftovers []image.Leftover // of the load
}

// ErrUnfit is wrapped by the error of a build that cannot take up a crashed game.
var ErrUnfit = errors.New("this build cannot take up the crashed game")

func newCatchUp(m *Machine, saved []state.Record, run Runner) (*catchUp, error) {
	if err := m.loader.checkVersions(m.state.Types, saved); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnfit, err)
	}
	m.state.Strict = false
	if m.state.Ready {
		m.state.Fatal = ""
	}
	for _, j := range m.jobs.queue {
		if j.World != nil { // the old build has sorted it out
			j.Leftovers = m.sortOut(j.World, j.Records).found
		}
	}
	heard := renameAll(m.state.Topics, m.changes.topic)
	slices.Sort(heard)
	return &catchUp{m: m, run: run, ran: func() {}, stale: m.state.Booted, heard: heard}, nil
}

// swapping reports whether a boot, load or scene change has yet to start its components.
func (c *catchUp) swapping() bool {
	return (c.m.BetweenWorlds() || c.m.state.Horizon < image.PhaseSceneReady) && !c.m.Done()
}

// reload puts the game through a load of its own saved part, ahead of any job
// that waits. Every component starts again, since each was set up by the old code.
func (c *catchUp) reload() error {
	m, before := c.m, c.m.state
	list, errSaved := m.freeze().saved()
	world, err := m.worldRecord(nil)
	list = append(list, world)
	for i := range list {
		if list[i].Process == m.process {
			list[i].Process = ""
		}
	}
	j := &job{Kind: jobReload, Records: list, Meta: state.Meta{PlayTime: before.GameTime}}
	if errSaved != nil {
		return fmt.Errorf("%w: %w", ErrUnsaveable, errSaved)
	}
	if err := cmp.Or(err, m.loader.findWorld(j, 0)); err != nil {
		return fmt.Errorf("%w: %w", ErrUnfit, err)
	}
	// The logged inputs name spawned components by SaveID, so start-up hooks draw theirs elsewhere.
	j.World.IDs = rand.NewPCG(before.World.Seed, 3+before.Seq)
	ids, asked, pending := *before.World.IDs, maps.Clone(before.Asked), maps.Clone(m.tasks.pending)
	c.leftovers = j.Leftovers
	c.stale, c.reloaded, c.lastOld, m.state.SystemsReady = false, true, m.tasks.last, false

	m.jobs.queue = slices.Insert(m.jobs.queue, 0, j)
	for c.absorb(bus.Message{Kind: bus.KindEvent, Topic: "lifecycle.reload"}); m.jobs.current() == j && c.runAwaited(); {
		continue
	}
	if j.Err != nil {
		return fmt.Errorf("%w: %w", ErrUnfit, j.Err)
	}
	*m.state.World.IDs, m.state.Asked, m.state.FromAuto, m.state.NextTick = ids, asked, before.FromAuto, before.NextTick
	c.renumber(pending)
	return c.failed()
}

// failed returns why the machine has halted, if it has.
func (c *catchUp) failed() error {
	if c.m.halted() {
		return fmt.Errorf("%w: %w", ErrUnfit, c.m.Err())
	}
	return nil
}

// renumber finds the tasks that the load has started again.
func (c *catchUp) renumber(before map[uint64]*image.Task) {
	c.renumbered, c.passed = map[uint64]uint64{}, c.m.tasks.last-c.lastOld
	taken := map[uint64]bool{}
	for _, old := range sortedKeys(before) {
		was := before[old]
		for _, id := range sortedKeys(c.m.tasks.byOwner[was.Owner]) {
			if t := c.m.tasks.pending[id]; !taken[id] && t.Name == was.Name && bytes.Equal(t.Input, was.Input) {
				c.renumbered[old], taken[id] = id, true
				break
			}
		}
	}
}

// absorb runs a step that is not in the log.
func (c *catchUp) absorb(in bus.Message) {
	m := c.m
	in.Source = m.taskSource
	m.begin(m.state.Now)
	m.courier.deliver(m.courier.record(in), m.routes[in.Topic], nil)
	m.finish()
	c.ran()
}

// runAwaited runs a task that the current job waits for, and reports whether
// there was one. It never writes a slot, which might hold a later moment by now.
func (c *catchUp) runAwaited() bool {
	m, j := c.m, c.m.jobs.current()
	if j == nil || m.Done() {
		return false
	}
	ids := []uint64{j.Task}
	if j.Task == 0 {
		ids = slices.DeleteFunc(sortedKeys(m.tasks.pending), func(id uint64) bool { return !m.tasks.pending[id].Awaited })
	}
	for _, id := range ids {
		for _, work := range m.workFor([]uint64{id}) {
			if work.Name == writeTask || work.Name == deleteTask {
				c.absorb(work.Fail(errors.New("a recovery writes no slot that the crashed game did not")))
			} else {
				c.absorb(c.run(work))
			}
		}
	}
	return len(ids) > 0
}

// finishSwap runs the tasks that keep a boot, load or scene change from starting its components.
func (c *catchUp) finishSwap() {
	for c.swapping() && c.runAwaited() {
		continue
	}
}

// timerFor returns this build's timer for a logged firing, or nil. It has the
// same name, or failing that the same topic and moment.
func (c *catchUp) timerFor(in *bus.Message) *timer {
	ts := &c.m.timers
	if t := ts.named(in); t != nil || len(in.Blob) < markHead {
		return t
	}
	for _, name := range sortedKeys(ts.byOwner[in.To]) {
		if t := ts.byOwner[in.To][name]; t.Topic == in.Topic && t.At == markedAt(in.Blob) {
			return t
		}
	}
	if owner := c.m.table.byID[in.To]; !c.m.loader.upheaval.moved || owner != nil && (owner.kind == nil || owner.kind.declares(in.Topic)) {
		return nil
	}
	var heir *timer // a migration may have given it to another component
	for _, t := range slices.Concat(ts.game, ts.real) {
		if t.Topic == in.Topic && t.At == markedAt(in.Blob) && (heir == nil || t.Serial < heir.Serial) {
			heir = t
		}
	}
	return heir
}

// retarget gives a logged report the id of this build's task, and reports whether there is such a task.
func (c *catchUp) retarget(in *bus.Message) (report lifecycle.TaskReport, found bool) {
	report, err := taskDone.Payload(*in)
	if err != nil {
		return report, false
	}
	report.Name = c.m.changes.task(report.Name)
	if report.Task = c.taskFor(&report); report.Task != 0 {
		in.Data = ownInput(taskDone, "", report).Data
	}
	return report, report.Task != 0
}

// taskFor returns the pending task that a logged report is most likely about, or 0.
// It has the same name and owner, and if possible the same input and the same place in line.
func (c *catchUp) taskFor(report *lifecycle.TaskReport) (oldest uint64) {
	tasks, expected := &c.m.tasks, report.Task+c.passed
	if report.Task <= c.lastOld {
		expected = c.renumbered[report.Task]
	}
	told := report.Input != 0 // a log of format 1 names neither owner nor input
	alike := func(t *image.Task) bool {
		return t != nil && t.Name == report.Name && (!told || t.Owner == report.Owner)
	}
	same := func(t *image.Task) bool { return alike(t) && (!told || c.m.hashInput(t) == report.Input) }
	// A migration may have given it to another component.
	if t := tasks.pending[expected]; same(t) || c.m.loader.upheaval.moved && t != nil && t.Name == report.Name && c.m.hashInput(t) == report.Input {
		return expected
	}
	ids := sortedKeys(tasks.byOwner[report.Owner])
	if !told {
		ids = sortedKeys(tasks.pending)
	}
	for _, id := range ids {
		if t := tasks.pending[id]; same(t) {
			return id
		} else if alike(t) && t.Owner != nobody {
			oldest = cmp.Or(oldest, id)
		}
	}
	return oldest
}

// checkReport notes a task's result that was dropped because this build has no such task.
func (c *catchUp) checkReport(in *bus.Message, report *lifecycle.TaskReport) {
	if in.Topic == taskDone.Topic() && !isReserved(report.Name) && c.m.taskCode[report.Name] == nil && !c.m.changes.isRemoved(erased.ThingTask, report.Name) {
		c.lose(in, fmt.Errorf("this build has no task %q", report.Name))
	}
}

// checkHeard returns an error for a topic that the old build received, and this one does not.
func (c *catchUp) checkHeard(topic string) *bus.Error {
	topic = c.m.changes.topic(topic)
	_, was := slices.BinarySearch(c.heard, topic)
	if r := c.m.routes[topic]; was && (r == nil || r.handlers == nil && r.builtin == nil && !r.foreign) {
		return bus.ErrNoHandler.Withf("nothing in this build receives %s", topic)
	}
	return nil
}

// lose notes an input that the old build accepted, and this one cannot apply.
func (c *catchUp) lose(in *bus.Message, cause error) {
	if c.m.changes.isRemoved(erased.ThingTopic, in.Topic) {
		return
	}
	if u := &c.unapplied; len(u.Inputs) < maxUnapplied {
		u.Inputs = append(u.Inputs, lifecycle.UnappliedInput{Seq: in.Seq, Topic: in.Topic, Cause: fmt.Sprintf("%.300s", cause)})
	} else {
		u.More++
	}
}

// losses returns the events that tell the game of those inputs, and of what the load has kept and not used.
func (c *catchUp) losses() (events []bus.Message) {
	const perEvent = 250 // so many fit in a payload, whatever their causes
	for rest := c.unapplied.Inputs; len(rest) > 0; rest = rest[min(perEvent, len(rest)):] {
		part := lifecycle.UnappliedInputs{Inputs: rest[:min(perEvent, len(rest))]}
		if len(rest) <= perEvent {
			part.More = c.unapplied.More
		}
		events = append(events, ownInput(lifecycle.Unapplied, bus.SourceHost, part))
	}
	for _, report := range reportsOf(c.leftovers) {
		events = append(events, ownInput(lifecycle.Absent, bus.SourceHost, report))
	}
	return events
}
