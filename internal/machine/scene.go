package machine

import (
	"fmt"
	"maps"
	"slices"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

func checkSceneName(scene string) error {
	if scene == "" || len(scene) > maxSceneName {
		return bus.ErrBadPayload.Withf(`"scene" must be a name of 1 to %d bytes`, maxSceneName)
	}
	return nil
}

// chooseScenes checks a request against the scenes that are loaded when its turn comes.
func (l *loader) chooseScenes(j *job) error {
	loaded := l.m.state.World.Loaded
	switch {
	case j.Replace:
		j.Leaving = slices.Clone(loaded)
	case len(j.Leaving) > 0 && !slices.Contains(loaded, j.Leaving[0]):
		return fmt.Errorf("scene %q is not loaded", j.Leaving[0])
	case len(j.Scenes) > 0 && slices.Contains(loaded, j.Scenes[0]):
		return fmt.Errorf("scene %q is already loaded", j.Scenes[0])
	case len(j.Scenes) > 0:
		return checkLoaded(slices.Concat(loaded, j.Scenes))
	}
	return nil
}

func checkLoaded(scenes []string) error {
	if names, err := bus.Encode(scenes); err != nil || len(scenes) > maxLoadedScenes || len(names) > maxLoadedNames {
		return bus.ErrOverloaded.Withf("at most %d scenes, with %d bytes of names, can be loaded at once", maxLoadedScenes, maxLoadedNames)
	}
	return nil
}

// fetchScenes gets the data of each scene to enter, by a task unless it is remembered.
func (l *loader) fetchScenes(j *job) error {
	if j.Data == nil {
		j.Data = map[string][]byte{}
	}
	w := &l.m.state.World
	if j.World != nil {
		w = j.World
	}
	for _, scene := range j.Scenes[len(j.Data):] {
		data, fetched := takeResult(j)
		if !fetched {
			data = w.Visited[scene].Data
		}
		if !fetched && data == nil && l.m.scenes.Load != nil {
			l.m.startTask(j, fetchTask, scene)
			return errWait
		}
		if l.m.lacksScene(scene) && l.m.process == "" && len(data) > 0 && !fetched { // it is remembered, and has no builder
			return l.explainMissing(j, scene, bus.ErrNoHandler.Withf("the game has no scene %q", scene))
		}
		j.Data[scene] = data
	}
	return nil
}

// explainMissing adds to the error for a scene's data what to declare, if a saved game is in that scene and the build lacks it.
func (l *loader) explainMissing(j *job, scene string, err *bus.Error) *bus.Error {
	if err == nil || err.Code != bus.ErrNoHandler.Code || j.Kind == jobScene || j.Rand == nil || l.m.format1 {
		return err
	}
	return err.Withf("%v. The saved game is in that scene: if an update has renamed or removed it, add lifecycle.RenamedScene(%q, NAME) or lifecycle.RemovedScene(%[2]q) to the game's Changes", err, scene)
}

func (l *loader) drawScene(scene string, data []byte) (*blueprint, error) {
	m := l.m
	b, err := m.cast.draw(scene, m.scenes.Build.Name, func(ctx *lifecycle.Context) error {
		if len(data) == 0 || m.scenes.Build.Call == nil {
			return nil
		}
		return m.scenes.Build.Call(ctx, m.types, scene, data)
	})
	if err != nil {
		return b, fmt.Errorf("scene %q: %w", scene, err)
	}
	return b, nil
}

// swapScenes leaves and enters scenes. All that can fail comes before the first teardown.
func (l *loader) swapScenes(j *job) error {
	var blueprints []*blueprint
	for _, scene := range j.Scenes {
		b, err := l.drawScene(scene, j.Data[scene])
		if err != nil {
			return err
		}
		blueprints = append(blueprints, b)
	}
	kept, err := l.keepScenes(j.Leaving)
	if err != nil {
		return err
	}
	l.m.role.tearingDown(j)
	l.m.state.Swapping = j.Replace
	l.leaveScenes(j.Leaving, kept)
	if j.Fresh {
		l.forgetScene(slices.Concat(j.Scenes, j.Leaving)[0])
	}
	l.enterScenes(j, blueprints)
	return nil
}

// keepScenes runs BeforeSave in the scenes about to be left, and encodes their components.
func (l *loader) keepScenes(scenes []string) (map[*component]state.Record, error) {
	m := l.m
	for _, c := range l.running(scenes, lifecycle.HookBeforeSave) {
		if c.started() {
			m.scope.callHook(c, lifecycle.HookBeforeSave, "")
		}
	}
	m.courier.settle()
	var saved []*component
	for _, scene := range scenes {
		saved = append(saved, m.table.in(scene, func(c *component) bool { return c.live() && c.inSaves() })...)
	}
	records, err := encodeAll(saved, (*component).saved)
	if err != nil {
		return nil, bus.ErrFailed.Withf("%v", err)
	}
	kept := make(map[*component]state.Record, len(saved))
	for i, c := range saved {
		kept[c] = records[i]
		if c.active() {
			m.cast.park(c)
		}
	}
	return kept, nil
}

// running returns the active components of some scenes, in the order of a hook.
func (l *loader) running(scenes []string, hook lifecycle.Hook) []*component {
	var components []*component
	for _, scene := range scenes {
		components = append(components, l.m.table.in(scene, func(c *component) bool { return c.active() })...)
	}
	sortFor(hook, components)
	return components
}

// leaveScenes tears scenes down, and leaves the kept records in their place.
func (l *loader) leaveScenes(scenes []string, kept map[*component]state.Record) {
	m := l.m
	l.unload(scenes)
	for _, scene := range scenes {
		for _, c := range m.table.in(scene, func(c *component) bool { return c.kind != nil }) {
			m.cast.retire(c)
			if r, saved := kept[c]; saved && c.Scene == r.Scene {
				m.table.put(&component{Record: r})
			} else if !c.gone {
				m.cast.discard(c)
			}
		}
		tell(m, lifecycle.SceneLeft, lifecycle.SceneChange{Scene: scene, Loaded: m.state.World.Loaded})
	}
	m.courier.settle()
}

// unload runs SceneUnloading and then Destroy in some scenes, both in reverse.
func (l *loader) unload(scenes []string) {
	m := l.m
	l.unloading = make(map[string]bool, len(scenes))
	defer func() { l.unloading = nil }()
	for _, scene := range scenes {
		l.unloading[scene] = true
	}
	m.state.World.Loaded = slices.DeleteFunc(m.scope.Scenes(), func(scene string) bool { return l.unloading[scene] })
	for _, c := range slices.Backward(l.running(scenes, lifecycle.HookSceneUnloading)) {
		if c.started() {
			m.scope.callHook(c, lifecycle.HookSceneUnloading, c.Scene)
		}
	}
	m.courier.settle()
	l.retireAll(l.running(scenes, lifecycle.HookDestroy))
}

func (l *loader) retireAll(inOrder []*component) {
	for _, c := range slices.Backward(inOrder) {
		if l.unloading == nil || l.unloading[c.Scene] { // an earlier Destroy hook may have moved it to safety
			l.m.cast.retire(c)
		}
	}
	l.m.courier.settle()
}

// forgetScene drops what a scene that is not loaded was left with. A component
// that moved out of it stays moved.
func (l *loader) forgetScene(scene string) {
	m := l.m
	for _, c := range m.table.in(scene, func(c *component) bool { return c.Process == "" || !hasGuest(&m.state, c.Process) }) {
		m.cast.discard(c)
	}
	maps.DeleteFunc(m.state.World.Tombstones, func(id state.SaveID, from string) bool { return from == scene && m.table.byID[id] == nil })
}

// enterScenes registers the components of scenes as one batch, which goes as far as Init.
func (l *loader) enterScenes(j *job, blueprints []*blueprint) {
	m := l.m
	w := &m.state.World
	m.cast.setHorizon(image.PhaseInit)
	for _, b := range blueprints {
		v, visited := w.Visited[b.scene]
		if !visited {
			v.Order = m.cast.nextOrder()
		}
		if m.scenes.Remember && len(j.Data[b.scene]) > 0 {
			v.Data = j.Data[b.scene]
		}
		w.Visited[b.scene], w.Loaded = v, append(w.Loaded, b.scene)
		m.cast.raise(b, v.Order)
	}
	j.Data = nil
}

func (l *loader) startScenes(j *job) error {
	m := l.m
	m.cast.startBatch()
	if m.halted() {
		return errWait // a recovery goes on from here
	}
	m.cast.announceScenes(j.Scenes)
	m.state.Swapping = false
	for _, scene := range j.Scenes {
		tell(m, lifecycle.SceneReady, lifecycle.SceneChange{Scene: scene, Loaded: m.state.World.Loaded})
	}
	return nil
}
