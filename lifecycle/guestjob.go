package lifecycle

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/state"
)

// ErrReplaced says that another process has joined under a guest's name.
var ErrReplaced = errors.New("another process has joined in its place")

// guestPlan returns the stages with which a guest meets a barrier.
func guestPlan(kind jobKind) []stage {
	switch kind {
	case jobLoad:
		return []stage{fetchScenes, replaceWorld, awaitInits, raiseSystemsReady, awaitInits, startGlobals,
			enterWorld, awaitInits, startScenes, resumeWorld, sendLetters}
	case jobScene:
		return []stage{fetchScenes, swapScenes, awaitInits, startScenes}
	case jobSave:
		return []stage{runSaveHooks, packSnapshot}
	case jobLeave:
		return []stage{runSaveHooks, settleAccounts, packSnapshot, stop}
	}
	return []stage{stop}
}

// hearBarrier turns a barrier that names this guest into a job.
func (m *Machine) hearBarrier(event *bus.Message) error {
	call, err := barrierRaised.Payload(*event)
	if err != nil || !slices.Contains(call.Processes, m.process()) {
		return err
	}
	j := &job{Kind: jobQuit, Reply: event.Seq}
	m.core.Guest.keyframeAt = 0
	switch call.Stage {
	case stageBoot, stageLoad:
		j.Kind, j.Err = jobLoad, bus.AsError(m.takeWelcome(j, event))
		j.Scenes = call.Scenes
	case stageScene:
		j.Kind, j.Scenes, j.Fresh = jobScene, call.Scenes, call.Fresh
		j.Leaving = slices.DeleteFunc(m.ctx.Scenes(), func(scene string) bool {
			return !slices.Contains(call.Leaving, scene) && !slices.Contains(call.Scenes, scene)
		})
		if len(j.Scenes)+len(j.Leaving) == 0 {
			j.Leaving = call.Leaving
		}
	case stageCut:
		j.Kind = jobSave
	case stageLeave:
		j.Kind = jobLeave
	}
	m.core.Jobs = append(m.core.Jobs, j)
	return nil
}

// takeWelcome reads the guest's part of the world that the host has loaded.
func (m *Machine) takeWelcome(j *job, event *bus.Message) error {
	var w welcome
	records, err := unpackRecords(slices.Clone(event.Blob), &w)
	if err != nil || w.TickEvery <= 0 {
		return fmt.Errorf("the barrier at seq %d is malformed: %w", event.Seq, errors.Join(err, state.ErrDamaged))
	}
	c := &m.core
	if !c.Booted {
		c.Booted, c.Paused, c.Strict, c.Zero, c.TickEvery = true, w.Paused, w.Strict, w.Zero, w.TickEvery
	}
	c.Guest.Epoch, j.Meta.PlayTime = event.Seq, w.GameTime
	for _, r := range records {
		if r.Process == m.process() {
			r.Process = ""
			j.Records = append(j.Records, r)
		}
	}
	if err := m.findWorld(j, w.Seed^xxh3.HashString(m.process())); err != nil {
		return err
	}
	maps.Copy(j.World.Signals, w.Signals)
	return nil
}

// settleAccounts keeps messages in flight out of a leaving guest's last state:
// the host applies all that precedes its arrival.
func settleAccounts(m *Machine, _ *job) error {
	m.core.Guest.Epoch = math.MaxUint64
	clear(m.core.Asked)
	return nil
}

func packSnapshot(m *Machine, j *job) error {
	slot, err := m.snapshot("", state.Meta{})
	if err == nil {
		j.Result, err = packRecords(struct{}{}, m.stamp(slot.Records))
	}
	return err
}

// arriveFor tells the host that a job is over.
func (m *Machine) arriveFor(j *job, outcome error) {
	a := arrival{Process: m.process(), Barrier: j.Reply}
	if outcome != nil {
		a.Error = bus.AsError(outcome).Text
	}
	message := driverInput(arrive, "", a)
	message.Cause = m.cause()
	if j.Kind == jobSave || j.Kind == jobLeave {
		message.Blob = j.Result
	}
	m.queue = append(m.queue, message)
}
