package explore

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

const (
	// maxAtOnce is how many ticks and timers may fire while no time passes.
	maxAtOnce = 200_000
	// maxInWait is how many may fire in one wait, which then ends early.
	maxInWait = 10_000_000
	// As a measure of work, so many messages count as one more step.
	messagesPerStep = 4
)

// rig plays moves on a host, with a fake clock, saves in memory and no log. It stops at the first fault.
type rig struct {
	*Origin
	host    *machine.Host
	now     time.Duration
	store   store
	pending []*machine.Work
	aim     aim

	stateType reflect.Type // of the last value of Explore.State, which can be encoded whole

	fault   *fault
	stopped bool   // it has a fault, or a step must not run
	steps   int    // since it was made, as a measure of work
	begun   int    // moves of a script, since it last went anywhere
	stack   []byte // of a panic in the step under way
	// before, if set, is asked ahead of each step whether to run it. after is shown each step that has run.
	before func(in *bus.Message) bool
	after  func(*bus.Step)
	// checking, if set, is told when the checks of the invariants begin and end.
	checking func(bool)
	pulse    pulse
}

// newRig returns a rig that must yet be put somewhere.
func (o *Origin) newRig(d *desk) *rig {
	r := &rig{Origin: o}
	r.host, _ = machine.NewHost(o.game, machine.Options{OnPanic: func(_ string, stack []byte) { r.stack = stack }}) // the origin has made one before
	d.watch(r)
	return r
}

// checkpoint is a moment that a rig can return to.
type checkpoint struct {
	keyframe *records.Keyframe
	now      time.Duration
	store    store
	path     *path // that leads to it
	size     int
	stamp    int32 // see [archive.weigh]
}

// canStop reports whether a checkpoint would hold all that goes on. A save that is under way has a moment of its own.
func (r *rig) canStop() bool {
	return !r.host.Busy() && !slices.ContainsFunc(r.pending, func(w *machine.Work) bool { return !machine.RunsGameCode(w.About) })
}

// checkpoint returns nil, and stops the rig, if the game's state cannot be encoded.
func (r *rig) checkpoint(p *path) *checkpoint {
	defer r.enterGame().leave()
	keyframe, err := r.host.Moment()
	if err != nil {
		r.stop(unsavable(err))
		return nil
	}
	c := &checkpoint{keyframe: keyframe, now: r.now, store: r.store, path: p, size: len(keyframe.Machine) + sizeOf(keyframe.Records)}
	for _, slot := range r.store.slots {
		c.size += sizeOf(slot.Records) + len(slot.Meta.Thumbnail)
	}
	return c
}

// recordSize is what a record takes in memory, without its state.
const recordSize = 112

func sizeOf(list []state.Record) (size int) {
	for i := range list {
		size += recordSize + len(list[i].State)
	}
	return size
}

func (r *rig) rewind(c *checkpoint, a aim) {
	defer r.enterGame().leave()
	r.now, r.store, r.aim, r.fault, r.stopped, r.stack, r.begun = c.now, c.store, a, nil, false, nil, 0
	var err error
	if r.pending, err = r.host.Rewind(c.keyframe); err != nil {
		r.stop(unsavable(err))
	}
	if a.Strict {
		r.host.SetStrict()
	}
}

// reset goes to the origin, before its first input.
func (r *rig) reset(a aim) {
	r.rewind(&checkpoint{keyframe: r.keyframe, now: r.keyframe.Time, store: r.Origin.store}, a)
}

// open plays up to where a script begins: it takes the origin's first input, and lets go of the processes that are not here.
func (r *rig) open(s script) {
	switch {
	case r.boot != nil:
		boot := *r.boot
		boot.Strict = r.aim.Strict
		r.step(new(machine.BootInput(boot)))
	case r.first != nil:
		r.pending = nil // a resume starts them again
		r.step(r.first)
	}
	for _, name := range r.host.Status().Processes {
		r.send(owners(lifecycle.Leave.Message(lifecycle.Departure{Name: name, Gone: true})))
	}
	if len(s) == 0 || !s[0].Late { // or else the script says when the first tasks end
		r.play(move{})
	}
}

// over reports whether no move can do anything more.
func (r *rig) over() bool { return r.stopped || r.host.Done() }

func (r *rig) stop(f *fault) { r.fault, r.stopped = cmp.Or(r.fault, f), true }

// play makes a move. It returns false if the game is as it would have been without it.
func (r *rig) play(m move) (counts bool) {
	before, idle := r.steps, 0
	if m.Late {
		r.now += m.Wait
	} else {
		if m.Tasks == finish {
			r.settle(finish)
		}
		r.pass(m.Wait, m.Tasks)
	}
	if m.Input != nil {
		if step := r.send(m.Input); step != nil && r.fault == nil && refused(step) {
			idle++
		}
	}
	if r.settle(m.Tasks); !m.Late {
		r.pass(0, m.Tasks)
	}
	return m.Wait > 0 || r.steps > before+idle
}

func refused(step *bus.Step) bool {
	return step.Input().Kind == bus.KindCommand && step.Input().Err != nil && len(step.Messages) == 1
}

// pass lets time pass. Each tick and timer fires at its exact moment.
func (r *rig) pass(wait time.Duration, tasks fate) {
	end, atOnce := r.now+wait, 0
	for fired := 0; !r.over(); fired++ {
		at, ok := r.host.NextDue()
		switch atOnce++; {
		case !ok || at > end:
			r.now = end
			return
		case fired == maxInWait:
			return
		case at > r.now:
			r.now, atOnce = at, 0
		}
		in, _ := r.host.Due(r.now)
		if atOnce > maxAtOnce {
			r.stop(endless(in.Topic))
		}
		r.step(&in)
		r.settle(tasks)
	}
}

// send gives the game an input, as far as that can still happen. It returns its step, or nil.
func (r *rig) send(in *bus.Message) *bus.Step {
	switch in.Source {
	case bus.SourceTask:
		return r.sendReport(in)
	case bus.SourceClock:
		return r.sendDue(in)
	}
	if machine.IsResume(in) {
		inputs := r.host.CrashInputs(r.now)
		r.pending = nil
		r.step(&inputs[0])
		return r.step(&inputs[1])
	}
	if r.host.Busy() {
		r.settle(finish)
	}
	if player, ok := strings.CutPrefix(in.Source, bus.PlayerPrefix); ok && !r.host.Present(player) {
		r.step(new(machine.PresenceInput(player, true)))
	}
	return r.step(in)
}

// sendDue takes a recorded tick or timer. After a change to the script, another timer may be due in its place.
func (r *rig) sendDue(in *bus.Message) *bus.Step {
	isTick := in.Topic == lifecycle.Tick.Topic()
	if _, ticks := r.host.NextTick(); ticks || !isTick {
		if step := r.step(in); step != nil {
			return step
		}
	}
	if due, ok := r.host.Due(r.now); ok && isTick == (due.Topic == lifecycle.Tick.Topic()) {
		return r.step(&due)
	}
	return nil
}

// step is the one way into the host. It returns nil if the input was turned away.
func (r *rig) step(in *bus.Message) *bus.Step {
	if r.over() {
		return nil
	}
	if r.before != nil && !r.before(in) {
		r.stopped = true
		return nil
	}
	defer r.enterGame().leave()
	out, err := r.host.Step(r.now, in)
	if err != nil {
		return nil
	}
	r.steps += 1 + len(out.Step.Messages)/messagesPerStep
	if r.pending = append(r.pending, out.Start...); len(out.Drop) > 0 {
		r.pending = slices.DeleteFunc(r.pending, func(w *machine.Work) bool { return slices.Contains(out.Drop, w.ID) })
	}
	if r.after != nil {
		r.after(out.Step)
	}
	if f := r.inspect(out.Step); f != nil {
		r.stop(f)
	}
	r.stack = nil
	return out.Step
}

// owners makes a message of a built-in topic into the owner's input.
func owners(m bus.Message, err error) *bus.Message {
	if err != nil {
		panic(err) // the payloads of those topics always encode
	}
	m.Source = bus.SourceOwner
	return &m
}
