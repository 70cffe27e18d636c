package machine

import (
	"fmt"
	"slices"

	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// Boot, a scene change and a lone spawn all start a component in the same way.
// Newcomers queue for each phase in turn, and go as far as the horizon lets them.

// advanceAll takes every newcomer as far as it may go, earliest phase first.
func (ca *cast) advanceAll() {
	farthest := ca.m.state.Horizon
	if ca.changingScenes() {
		farthest = image.PhaseSceneReady
	}
	for p, generations := image.PhaseProfile, 0; p <= farthest && !ca.m.halted(); {
		if len(ca.starting[p]) == 0 {
			p++
			continue
		}
		batch := ca.takeBatch(p)
		if p == image.PhaseProfile {
			generations++
		}
		for _, c := range batch {
			if c.active() && generations > maxSpawnDepth {
				ca.fail(c, "Init", fmt.Errorf("start-up hooks have spawned %d generations of components", maxSpawnDepth))
			}
			if c.active() && c.Next == p && !ca.m.halted() {
				ca.advance(c)
			}
		}
		clear(batch)
		ca.spareQueue, p = batch[:0], image.PhaseProfile
	}
}

// takeBatch empties a phase's queue, and returns in order those that may go through it.
func (ca *cast) takeBatch(p image.Phase) []*component {
	batch := ca.starting[p]
	ca.starting[p] = nil
	if ca.changingScenes() {
		batch = filter(batch, func(c *component) bool {
			if p > ca.horizonOf(c) {
				ca.behindHorizon = push(ca.behindHorizon, c)
				return false
			}
			return true
		})
	}
	if len(batch) > 0 {
		sortFor(hookOf(p, batch[0]), batch)
	}
	return batch
}

// horizonOf returns how far a newcomer may get. A scene change stops only
// the scenes that it enters, since the rest of the game plays on.
func (ca *cast) horizonOf(c *component) image.Phase {
	if ca.changingScenes() && !slices.Contains(ca.m.jobs.queue[0].Scenes, c.Scene) {
		return image.PhaseSceneReady
	}
	return ca.m.state.Horizon
}

// changingScenes reports whether a scene change has entered its scenes, and not yet announced them.
func (ca *cast) changingScenes() bool {
	return ca.m.state.Horizon < image.PhaseSceneReady && len(ca.m.jobs.queue) > 0 && ca.m.jobs.queue[0].Kind == jobScene
}

// setHorizon moves the horizon, and queues again those that it had stopped.
func (ca *cast) setHorizon(horizon image.Phase) {
	keep(&ca.m.journal, &ca.queues)
	ca.m.state.Horizon = horizon
	for _, c := range ca.behindHorizon {
		ca.queueUp(c)
	}
	ca.behindHorizon = ca.behindHorizon[:0]
}

// queueUp queues a newcomer for its next phase, if it has one.
func (ca *cast) queueUp(c *component) {
	if c.Next >= image.PhaseRunning {
		return
	}
	keep(&ca.m.journal, &ca.queues)
	if ca.starting[c.Next] == nil {
		ca.starting[c.Next], ca.spareQueue = ca.spareQueue, nil
	}
	ca.starting[c.Next] = push(ca.starting[c.Next], c)
}

// hookOf returns the hook whose priorities order the phase.
func hookOf(p image.Phase, c *component) lifecycle.Hook {
	switch {
	case p == image.PhaseInit:
		return lifecycle.HookInit
	case p == image.PhaseLoaded && c.Scene == "":
		return lifecycle.HookGlobalLoadCompleted
	case p == image.PhaseLoaded:
		return lifecycle.HookSceneRestoreCompleted
	case p == image.PhaseStart:
		return lifecycle.HookStart
	case p == image.PhaseSceneReady:
		return lifecycle.HookSceneReady
	}
	return lifecycle.HookRestored
}

// advance takes a component through its next phase.
func (ca *cast) advance(c *component) {
	m := ca.m
	p, heard := c.Next, c.hearsSignals()
	switch p {
	case image.PhaseProfile:
		if c.Flags&state.Profile != 0 || ca.horizonOf(c) >= image.PhaseRestore {
			ca.restore(c)
		}
	case image.PhaseInit, image.PhaseLoaded:
		m.scope.callHook(c, hookOf(p, c), "")
	case image.PhaseRestore:
		if c.blocked = m.tasks.inits[c.ID] != nil; c.blocked {
			return
		}
		ca.restore(c)
	case image.PhaseStart:
		ca.start(c)
	case image.PhaseSceneReady:
		ca.tellOfScenes(c)
	}
	if !c.active() {
		return
	}
	c.Next++
	ca.queueUp(c)
	switch {
	case p == image.PhaseRestore:
		ca.unpark(c)
	case p == image.PhaseStart && m.state.Paused:
		m.scope.callHook(c, lifecycle.HookPaused, "")
	}
	for _, signal := range c.kind.signals {
		missed := !heard && c.hearsSignals()
		if signal.Topic == lifecycle.SystemsReady.Topic() {
			missed = p == image.PhaseInit
		}
		if missed && c.active() && ca.latched(signal.Topic) {
			ca.wake(c, signal, m.scope.message)
		}
	}
}

// tellOfScenes runs a latecomer's SceneReady: for its own scene, or for
// every ready one if it is global.
func (ca *cast) tellOfScenes(c *component) {
	m := ca.m
	switch {
	case c.kind.Hooks[lifecycle.HookSceneReady] == nil:
	case c.Scene != "":
		m.scope.callHook(c, lifecycle.HookSceneReady, c.Scene)
	default:
		for _, scene := range m.scope.Scenes() {
			if c.active() && (!ca.changingScenes() || !slices.Contains(m.jobs.queue[0].Scenes, scene)) {
				m.scope.callHook(c, lifecycle.HookSceneReady, scene)
			}
		}
	}
}

// restore puts a component's saved state into it, if it has any that it has not had.
func (ca *cast) restore(c *component) {
	if c.Fresh || c.Restored {
		return
	}
	if !c.decoded {
		value, err := c.savedValue(c.kind)
		if c.Type != c.kind.Name && ca.m.byName[c.Type] != c.kind {
			err = fmt.Errorf("it was saved as a %s, and is registered as a %s", c.Type, c.kind.Name)
		}
		if err == nil {
			err = c.assume(value)
		}
		if err != nil {
			if ca.fail(c, "Restore", err); unknownCase(err) != "" {
				ca.reportAbsent([]absentee{{c, unknownCase(err)}})
			}
			return
		}
	}
	c.Restored = true
	ca.m.table.touch(c)
	ca.m.scope.callHook(c, lifecycle.HookRestored, "")
}

func (ca *cast) start(c *component) {
	for _, need := range c.kind.needs {
		if need.failed > 0 {
			ca.fail(c, "Start", fmt.Errorf("it comes after %q, which has failed", need.Name))
			return
		}
	}
	if ca.m.scope.callHook(c, lifecycle.HookStart, "") {
		c.Type, c.Version, c.State = c.kind.Name, c.kind.version(), nil
		ca.m.table.touch(c)
	}
}

// startBatch lets the waiting newcomers through to the end of Start. Messages
// are delivered between the phases.
func (ca *cast) startBatch() {
	for ca.m.state.Horizon < image.PhaseStart {
		ca.setHorizon(ca.m.state.Horizon + 1)
		ca.m.courier.settle()
	}
}

// announceScenes runs SceneReady on the batch that has just started, and on the
// components that were there before it.
func (ca *cast) announceScenes(scenes []string) {
	for _, c := range slices.Concat(ca.behindHorizon, ca.starting[image.PhaseSceneReady]) {
		if c.active() && c.Next == image.PhaseSceneReady {
			c.Next = image.PhaseRunning
		}
	}
	ca.starting[image.PhaseSceneReady] = nil
	for _, scene := range scenes {
		for _, c := range ca.rosters[lifecycle.HookSceneReady].inOrder() {
			if c.active() && c.Next == image.PhaseRunning && !ca.m.halted() {
				ca.m.scope.callHook(c, lifecycle.HookSceneReady, scene)
			}
		}
	}
	ca.setHorizon(image.PhaseSceneReady)
	ca.behindHorizon = nil
}
