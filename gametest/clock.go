package gametest

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/internal/machine"
)

// maxInputs stops a game that keeps itself busy for ever at one instant.
const maxInputs = 200_000

// The machine's own tasks, for [Game.Hold] and [Game.Fail].
const (
	SceneLoader = "scene.fetch"
	SaveReader  = "save.read" // boot reads the profile and the autosave with it
	SaveWriter  = "save.write"
)

// pendingTask is a task that has been started and has not run yet.
type pendingTask struct {
	*machine.Work
	store   machine.Store
	expires time.Duration
}

// Now returns the real time on the logged clock, which starts at boot.
func (g *Game) Now() time.Duration { return g.now }

// Advance lets real time pass. Each tick and timer fires at its exact moment,
// and a held task whose deadline passes times out.
func (g *Game) Advance(d time.Duration) {
	g.t.Helper()
	if d < 0 || d > math.MaxInt64-g.now {
		g.t.Fatalf("time cannot advance by %v", d)
	}
	for end, hasty := g.now+d, 0; g.now < end; g.hop(end) {
		if g.machine.Speed() < image.Full.Factor() {
			continue
		}
		if hasty++; hasty > maxInputs {
			g.t.Fatalf("the game is at full speed, and has run %d ticks and timers in this Advance: use Tick, which counts game time", maxInputs)
		}
	}
}

// hop lets time pass until something is due, or until end.
func (g *Game) hop(end time.Duration) {
	g.t.Helper()
	if at, ok := g.machine.NextDue(); ok {
		end = min(end, at)
	}
	for _, task := range g.tasks {
		end = min(end, task.expires)
	}
	g.now = max(g.now, end)
	g.settle()
}

// Tick advances time by as much as n ticks take at the game's speed.
func (g *Game) Tick(n int) {
	g.t.Helper()
	length := time.Second / time.Duration(cmp.Or(g.game.TickRate, 60))
	if n < 0 || time.Duration(n) > math.MaxInt64/max(length, 1) {
		g.t.Fatalf("time cannot advance by %d ticks", n)
	}
	for g.owed += time.Duration(n) * length; g.owed > 0; {
		from, speed, wait := g.now, g.machine.Speed(), g.owed
		if speed != 1 {
			wait = time.Duration(min(math.Ceil(float64(wait)/speed), math.MaxInt64/2))
		}
		if wait > math.MaxInt64-from {
			g.t.Fatalf("time cannot advance by %d ticks", n)
		}
		g.hop(from + wait)
		g.owed -= time.Duration(math.Round(float64(g.now-from) * speed))
	}
}

// Hold keeps the tasks of these names from running, until [Game.Release].
func (g *Game) Hold(tasks ...string) { g.hold = append(g.hold, tasks...) }

// Release runs the held tasks of these names, oldest first, and stops holding
// them. With no names it releases all.
func (g *Game) Release(tasks ...string) {
	g.t.Helper()
	g.hold = slices.DeleteFunc(g.hold, func(name string) bool { return len(tasks) == 0 || slices.Contains(tasks, name) })
	g.settle()
}

// Held returns the names of the tasks that wait to be released, oldest first.
func (g *Game) Held() []string {
	var names []string
	for _, task := range g.tasks {
		names = append(names, task.Name)
	}
	return names
}

// Fail ends the oldest held task of a name with an error, without running it.
func (g *Game) Fail(task string, err error) {
	g.t.Helper()
	g.endTask(task, func(work *pendingTask) { g.step(work.Fail(err), nil) })
}

// settle runs the game until it needs more time, or the test.
func (r *run) settle() {
	r.t.Helper()
	for r.stepOnce() {
		continue
	}
	r.inputs = 0
}

func (r *run) stepOnce() bool {
	r.t.Helper()
	if len(r.unsent) > 0 && !r.machine.Busy() {
		request := r.unsent[0]
		r.unsent = r.unsent[1:]
		r.step(request.input, request)
	} else if work := r.takeTask(func(p pendingTask) bool { return !r.holds(p) }); work != nil {
		r.runTask(work)
	} else if work := r.takeTask(func(p pendingTask) bool { return p.expires <= r.now }); work != nil {
		r.step(work.Fail(context.DeadlineExceeded), nil)
	} else if due, ok := r.machine.Due(r.now); ok {
		r.step(due, nil)
	} else {
		return false
	}
	return true
}

func (r *run) runTask(work *pendingTask) {
	r.t.Helper()
	var inputs []bus.Message
	result := work.Run(context.Background(), work.store, func(progress bus.Message) { inputs = append(inputs, progress) })
	for _, in := range append(inputs, result) {
		r.step(in, nil)
	}
}

// takeTask removes and returns the oldest task that is wanted, or nil.
func (r *run) takeTask(wanted func(pendingTask) bool) *pendingTask {
	i := slices.IndexFunc(r.tasks, wanted)
	if i < 0 {
		return nil
	}
	work := r.tasks[i]
	copy(r.tasks[1:], r.tasks[:i]) // costs no more than the search did
	r.tasks = r.tasks[1:]
	return &work
}

// changeTasks notes what a step that is now in the log has started and dropped.
func (l *life) changeTasks(start []*machine.Work, drop []uint64, store machine.Store) {
	l.changes = append(l.changes, func() {
		for _, work := range start {
			expires := l.now + work.Deadline
			if l.scripted {
				expires = math.MaxInt64
			}
			l.tasks = append(l.tasks, pendingTask{work, store, expires})
		}
		if slices.Sort(drop); len(drop) > 0 {
			l.tasks = slices.DeleteFunc(l.tasks, func(p pendingTask) bool { _, found := slices.BinarySearch(drop, p.ID); return found })
		}
	})
}

// takeWork waits for the log, if the last step has changed the tasks, and makes those changes.
func (r *run) takeWork() {
	r.t.Helper()
	if r.working {
		r.must(r.session.Sync())
		for _, change := range r.changes {
			change()
		}
		r.working, r.changes = false, nil
	}
	if r.machine.Done() {
		r.tasks = nil
	}
}
