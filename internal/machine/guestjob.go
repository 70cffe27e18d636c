package machine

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

// hearBarrier turns a barrier that names this guest into a job.
func (g *Guest) hearBarrier(event *bus.Message) error {
	call, err := barrierRaised.Payload(*event)
	if err != nil || !slices.Contains(call.Processes, g.process) {
		return err
	}
	call.Scenes, call.Leaving = renameAll(call.Scenes, g.changes.scene), renameAll(call.Leaving, g.changes.scene)
	j := &job{Kind: jobQuit, Reply: event.Seq}
	if call.Stage != stagePace {
		g.base = base{}
	}
	switch call.Stage {
	case stagePace:
		j.Kind = jobPace
	case stageBoot, stageLoad:
		j.Kind, j.Err = jobLoad, bus.AsError(g.takeWelcome(j, event))
		j.Scenes = call.Scenes
	case stageScene:
		j.Kind, j.Scenes, j.Fresh = jobScene, call.Scenes, call.Fresh
		j.Leaving = slices.DeleteFunc(g.scope.Scenes(), func(scene string) bool {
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
	g.jobs.add(j)
	return nil
}

// takeWelcome reads the guest's part of the world that the host has loaded.
func (g *Guest) takeWelcome(j *job, event *bus.Message) error {
	var w welcome
	records, err := unpackRecords(slices.Clone(event.Blob), &w)
	if err != nil || w.TickEvery <= 0 {
		return fmt.Errorf("the barrier at seq %d is malformed: %w", event.Seq, errors.Join(err, state.ErrDamaged))
	}
	c := &g.state
	if !c.Booted {
		c.Booted, c.Paused, c.Strict, c.Zero, c.TickEvery = true, w.Paused, w.Strict, w.Zero, w.TickEvery
	}
	g.own.Epoch, j.Meta.PlayTime = event.Seq, w.GameTime
	for _, r := range records {
		if r.Process == g.process {
			r.Process = ""
			j.Records = append(j.Records, r)
		}
	}
	if err := g.loader.findWorld(j, w.Seed^xxh3.HashString(g.process)); err != nil {
		return err
	}
	maps.Copy(j.World.Signals, renameKeys(w.Signals, g.changes.topic))
	return nil
}

// settleAccounts keeps messages in flight out of a leaving guest's last state:
// the host applies all that precedes its arrival.
func (g *Guest) settleAccounts(_ *job) error {
	g.own.Epoch = math.MaxUint64
	clear(g.state.Asked)
	return nil
}

func (g *Guest) packSnapshot(j *job) error {
	slot, err := g.snapshot(g.freeze(), "", state.Meta{})()
	if err == nil {
		j.Result, err = packRecords(struct{}{}, g.stamp(slot.Records))
	}
	return err
}

// arrive tells the host that a job is over.
func (g *Guest) arrive(j *job, outcome *bus.Error) {
	a := arrival{Process: g.process, Barrier: j.Reply}
	if outcome != nil {
		a.Error = outcome.Text
	}
	message := ownCommand(arrive, "", a)
	message.Cause = g.courier.cause()
	if j.Kind == jobSave || j.Kind == jobLeave {
		message.Blob = j.Result
	}
	g.courier.queue = append(g.courier.queue, message)
}
