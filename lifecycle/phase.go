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
	for p, generations := phaseProfile, 0; p <= m.core.Horizon && m.core.Fatal == ""; {
		batch := m.starting[p]
		if len(batch) == 0 {
			p++
			continue
		}
		m.starting[p] = nil
		if p == phaseProfile {
			generations++
		}
		sortFor(p.hook(batch[0]), batch)
		for _, c := range batch {
			if c.active() && generations > maxSpawnDepth {
				m.fail(c, "Init", fmt.Errorf("start-up hooks have spawned %d generations of components", maxSpawnDepth))
			}
			if c.active() && c.Next == p && m.core.Fatal == "" {
				m.advance(c)
			}
		}
		p = phaseProfile
	}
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
	p := c.Next
	switch p {
	case phaseProfile:
		if c.Flags&state.Profile != 0 || m.core.Horizon >= phaseRestore {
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
		for _, scene := range slices.Clone(m.core.World.Loaded) {
			if c.active() && (c.Scene == "" || c.Scene == scene) {
				m.callHook(c, HookSceneReady, scene)
			}
		}
	}
	if !c.active() {
		return
	}
	if c.Next++; c.Next < phaseCount {
		m.starting[c.Next] = append(m.starting[c.Next], c)
	}
	switch {
	case p == phaseInit:
		m.wakeForLatched(c)
	case p == phaseRestore:
		m.unpark(c)
	case p == phaseStart && m.core.Paused:
		m.callHook(c, HookPaused, "")
	}
}

// restore puts a component's saved state into it, if it has any that it has not had.
func (m *Machine) restore(c *component) {
	if c.Fresh || c.Restored {
		return
	}
	if !c.decoded {
		value, err := c.savedValue(c.kind)
		if m.byName[c.Type] != c.kind {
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
		m.core.Horizon++
		m.settle()
	}
}

// announceScenes runs SceneReady on the batch that has just started, and on the
// components that were there before it.
func (m *Machine) announceScenes(scenes []string) {
	for _, c := range m.starting[phaseSceneReady] {
		if c.active() {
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
	m.core.Horizon = phaseSceneReady
}

func (m *Machine) latched(topic string) bool {
	if topic == SystemsReady.Topic() {
		return m.core.SystemsReady
	}
	return m.core.World.Signals[topic]
}

func (m *Machine) latch(topic string) {
	if topic == SystemsReady.Topic() {
		m.core.SystemsReady = true
	} else {
		m.core.World.Signals[topic] = true
	}
}

// wakeForLatched tells a newcomer of the signals that it has missed.
func (m *Machine) wakeForLatched(c *component) {
	for _, r := range c.kind.routes {
		if r.Latches && m.latched(r.Topic) && c.active() {
			m.wake(c, r)
		}
	}
}

func (m *Machine) wake(c *component, signal *route) {
	payload, _ := signal.decode(nil)
	if _, refusal := m.invoke(frame{self: c, message: m.ctx.message}, signal, payload); refusal != nil {
		m.fail(c, signal.Topic, refusal)
	}
}
