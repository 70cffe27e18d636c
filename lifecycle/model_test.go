package lifecycle_test

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// model is what a game of probes should be, worked out with none of the machine's code.
type model struct {
	things  map[string]thing
	gone    map[string]string // authored things that were destroyed or moved, and from which scene
	loaded  []string
	visited map[string]int // each scene's place in registration order
	places  int
	pausers map[string]bool
}

type thing struct {
	scene    string
	n        int
	priority int
	place    [2]int
	spawned  bool
	running  bool
	fuse     time.Duration // of its timer, or 0
}

// authored is what Setup, under "", and each scene register. Names that start with e are early.
var authored = map[string][]string{"": {"g1", "e1"}, "hall": {"h1", "e2", "h2"}, "lab": {"l1", "l2"}, "attic": {"e3"}}

func newModel() *model {
	m := &model{things: map[string]thing{}, gone: map[string]string{}, visited: map[string]int{"": 0}, loaded: []string{"hall"}}
	return m.reloaded()
}

// reloaded returns what saving and loading gives.
func (m *model) reloaded() *model {
	next := &model{maps.Clone(m.things), maps.Clone(m.gone), nil, maps.Clone(m.visited), m.places, map[string]bool{}}
	for _, scene := range append([]string{""}, m.loaded...) {
		next.leave(scene)
		next.enter(scene)
	}
	return next
}

func (m *model) nextPlace() int {
	m.places++
	return m.places
}

func (m *model) enter(scene string) {
	if _, seen := m.visited[scene]; !seen {
		m.visited[scene] = m.nextPlace()
	}
	if scene != "" {
		m.loaded = append(m.loaded, scene)
	}
	for i, name := range authored[scene] {
		if _, gone := m.gone[name]; !gone {
			t := m.things[name]
			t.scene, t.place, t.running, t.priority = scene, [2]int{m.visited[scene], i}, true, 100
			if name[0] == 'e' {
				t.priority = 1
			}
			m.things[name] = t
		}
	}
	for name, t := range m.things {
		if t.scene == scene && t.spawned {
			t.running = true
			m.things[name] = t
		}
	}
}

func (m *model) leave(scene string) {
	m.loaded = slices.DeleteFunc(m.loaded, func(s string) bool { return s == scene })
	for name, t := range m.things {
		if t.scene == scene {
			t.running = false
			m.things[name] = t
			delete(m.pausers, name)
		}
	}
}

func (m *model) forget(scene string) {
	maps.DeleteFunc(m.things, func(_ string, t thing) bool { return t.scene == scene })
	maps.DeleteFunc(m.gone, func(name, from string) bool {
		_, elsewhere := m.things[name]
		return from == scene && !elsewhere
	})
}

func (m *model) edit(name string, change func(*thing)) {
	t := m.things[name]
	change(&t)
	m.things[name] = t
}

func (m *model) unauthor(name string) {
	if t := m.things[name]; !t.spawned {
		m.gone[name] = t.scene
	}
}

// running returns the things that hear a broadcast, in order.
func (m *model) running() []string {
	names := slices.DeleteFunc(slices.Collect(maps.Keys(m.things)), func(name string) bool { return !m.things[name].running })
	slices.SortFunc(names, func(x, y string) int {
		a, b := m.things[x], m.things[y]
		return cmp.Or(a.priority-b.priority, slices.Compare(a.place[:], b.place[:]))
	})
	return names
}

// advance returns whose timers ring.
func (m *model) advance(d time.Duration) (rung []string) {
	for _, name := range m.running() {
		if m.things[name].fuse > 0 && len(m.pausers) == 0 {
			m.edit(name, func(t *thing) { t.fuse = max(t.fuse-d, 0) })
			if m.things[name].fuse == 0 {
				rung = append(rung, name)
			}
		}
	}
	return rung
}
