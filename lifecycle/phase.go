package lifecycle

import (
	"fmt"
	"slices"

	"github.com/reprise/reprise/state"
)

// phase is one stage of a component's start-up. Boot, a scene change and a lone
// spawn all take the same path: newcomers queue for each phase in turn, and go
// as far as the machine's horizon lets them.
type phase uint8

const (
	phaseProfile phase = iota // the profile, and latecomers, get their saved state first
	phaseInit
	phaseRestore
	phaseLoaded
	phaseStart
	phaseSceneReady
	phaseCount

	phaseRunning = phaseCount
	phaseEnded   = phaseCount + 1
)

// catchUp takes every newcomer as far as it may go, earliest phase first.
func (m *Machine) catchUp() {
	farthest := m.core.Horizon
	if m.changingScenes() {
		farthest = phaseSceneReady
	}
	for p, generations := phaseProfile, 0; p <= farthest && m.core.Fatal == ""; {
		if len(m.starting[p]) == 0 {
			p++
			continue
		}
		batch := m.takeBatch(p)
		if p == phaseProfile {
			generations++
		}
		for _, c := range batch {
			if c.active() && generations > maxSpawnDepth {
				m.fail(c, "Init", fmt.Errorf("start-up hooks have spawned %d generations of components", maxSpawnDepth))
			}
			if c.active() && c.Next == p && m.core.Fatal == "" {
				m.advance(c)
			}
		}
		clear(batch)
		m.spareQueue, p = batch[:0], phaseProfile
	}
}

// takeBatch empties a phase's queue, and returns in order those that may go through it.
func (m *Machine) takeBatch(p phase) []*component {
	batch := m.starting[p]
	m.starting[p] = nil
	if m.changingScenes() {
		batch = filter(batch, func(c *component) bool {
			if p > m.horizonOf(c) {
				m.held = push(m.held, c)
				return false
			}
			return true
		})
	}
	if len(batch) > 0 {
		sortFor(p.hook(batch[0]), batch)
	}
	return batch
}

// horizonOf returns how far a newcomer may get. A scene change holds back only
// the scenes that it enters, since the rest of the game plays on.
func (m *Machine) horizonOf(c *component) phase {
	if m.changingScenes() && !slices.Contains(m.core.Jobs[0].Scenes, c.Scene) {
		return phaseSceneReady
	}
	return m.core.Horizon
}

// changingScenes reports whether a scene change has entered its scenes, and not yet announced them.
func (m *Machine) changingScenes() bool {
	return m.core.Horizon < phaseSceneReady && len(m.core.Jobs) > 0 && m.core.Jobs[0].Kind == jobScene
}

// setHorizon moves the horizon, and queues again those whom it held back.
func (m *Machine) setHorizon(horizon phase) {
	m.core.Horizon = horizon
	for _, c := range m.held {
		m.queueUp(c)
	}
	m.held = m.held[:0]
}

// queueUp queues a newcomer for its next phase, if it has one.
func (m *Machine) queueUp(c *component) {
	if c.Next >= phaseCount {
		return
	}
	if m.starting[c.Next] == nil {
		m.starting[c.Next], m.spareQueue = m.spareQueue, nil
	}
	m.starting[c.Next] = push(m.starting[c.Next], c)
}

// hook returns the hook whose priorities order the phase.
func (p phase) hook(c *component) Hook {
	switch {
	case p == phaseInit:
		return HookInit
	case p == phaseLoaded && c.Scene == "":
		return HookGlobalLoadCompleted
	case p == phaseLoaded:
		return HookSceneRestoreCompleted
	case p == phaseStart:
		return HookStart
	case p == phaseSceneReady:
		return HookSceneReady
	}
	return HookRestored
}

// advance takes a component through its next phase.
func (m *Machine) advance(c *component) {
	p, heard := c.Next, c.hearsSignals()
	switch p {
	case phaseProfile:
		if c.Flags&state.Profile != 0 || m.horizonOf(c) >= phaseRestore {
			m.restore(c)
		}
	case phaseInit, phaseLoaded:
		m.callHook(c, p.hook(c), "")
	case phaseRestore:
		if c.blocked = c.holds != nil && c.holds.initTasks > 0; c.blocked {
			return
		}
		m.restore(c)
	case phaseStart:
		m.start(c)
	case phaseSceneReady:
		m.catchUpOnScenes(c)
	}
	if !c.active() {
		return
	}
	c.Next++
	m.queueUp(c)
	switch {
	case p == phaseRestore:
		m.unpark(c)
	case p == phaseStart && m.core.Paused:
		m.callHook(c, HookPaused, "")
	}
	for _, signal := range c.kind.signals {
		missed := !heard && c.hearsSignals()
		if signal.Topic == SystemsReady.Topic() {
			missed = p == phaseInit
		}
		if missed && c.active() && m.latched(signal.Topic) {
			m.wake(c, signal, m.ctx.message)
		}
	}
}

// catchUpOnScenes runs a latecomer's SceneReady: for its own scene, or for
// every ready one if it is global.
func (m *Machine) catchUpOnScenes(c *component) {
	switch {
	case !c.kind.has[HookSceneReady]:
	case c.Scene != "":
		m.callHook(c, HookSceneReady, c.Scene)
	default:
		for _, scene := range m.ctx.Scenes() {
			if c.active() && (!m.changingScenes() || !slices.Contains(m.core.Jobs[0].Scenes, scene)) {
				m.callHook(c, HookSceneReady, scene)
			}
		}
	}
}

// restore puts a component's saved state into it, if it has any that it has not had.
func (m *Machine) restore(c *component) {
	if c.Fresh || c.Restored {
		return
	}
	if !c.decoded {
		value, err := c.savedValue(c.kind)
		if c.Type != c.kind.name && m.byName[c.Type] != c.kind {
			err = fmt.Errorf("it was saved as a %s, and is registered as a %s", c.Type, c.kind.name)
		}
		if err != nil {
			m.fail(c, "Restore", err)
			return
		}
		c.become(value)
	}
	c.Restored = true
	m.touch(c)
	m.callHook(c, HookRestored, "")
}

func (m *Machine) start(c *component) {
	for _, need := range c.kind.needs {
		if need.failed > 0 {
			m.fail(c, "Start", fmt.Errorf("it comes after %q, which has failed", need.name))
			return
		}
	}
	if m.callHook(c, HookStart, "") {
		c.Type, c.Version, c.State = c.kind.name, c.kind.version(), nil
		m.touch(c)
	}
}

// startBatch lets the waiting newcomers through to the end of Start. Messages
// are delivered between the phases.
func (m *Machine) startBatch() {
	for m.core.Horizon < phaseStart {
		m.setHorizon(m.core.Horizon + 1)
		m.settle()
	}
}

// announceScenes runs SceneReady on the batch that has just started, and on the
// components that were there before it.
func (m *Machine) announceScenes(scenes []string) {
	for _, c := range slices.Concat(m.held, m.starting[phaseSceneReady]) {
		if c.active() && c.Next == phaseSceneReady {
			c.Next = phaseRunning
		}
	}
	m.starting[phaseSceneReady] = nil
	for _, scene := range scenes {
		for _, c := range m.rosters[HookSceneReady].inOrder() {
			if c.active() && c.Next == phaseRunning && m.core.Fatal == "" {
				m.callHook(c, HookSceneReady, scene)
			}
		}
	}
	m.setHorizon(phaseSceneReady)
	m.held = nil
}
