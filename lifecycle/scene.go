package lifecycle

import (
	"fmt"
	"maps"
	"slices"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/state"
)

// Each of these commands replies when the change is complete. One that is sent
// during another change, a save or a load waits its turn.
var (
	// LoadScene leaves every loaded scene and enters one, even if it is among them.
	LoadScene = bus.NewCommand[SceneRequest]("scene", "load")
	// AddScene enters a scene beside those that are loaded.
	AddScene = bus.NewCommand[SceneRequest]("scene", "add")
	// RemoveScene leaves one loaded scene.
	RemoveScene = bus.NewCommand[SceneRequest]("scene", "remove")
)

// The events of a scene change.
var (
	SceneProgress = bus.NewEvent[SceneLoading]("scene", "progress")
	SceneLeft     = bus.NewEvent[SceneChange]("scene", "left")
	SceneReady    = bus.NewEvent[SceneChange]("scene", "ready")
	SceneFailed   = bus.NewEvent[SceneFailure]("scene", "failed")
)

// SceneRequest names a scene.
type SceneRequest struct {
	Scene string `json:"scene"`
	// Fresh forgets the state that the scene was left with, to start it over.
	Fresh bool `json:"fresh,omitzero"`
}

// SceneLoading says how far a scene's loader has got, from 0 to 1.
type SceneLoading struct {
	Scene    string  `json:"scene"`
	Fraction float64 `json:"fraction"`
}

// SceneChange names a scene that was left or is ready, and all that are now loaded.
type SceneChange struct {
	Scene  string   `json:"scene"`
	Loaded []string `json:"loaded"`
}

// SceneFailure says why a change did not happen.
type SceneFailure struct {
	Scene string `json:"scene"`
	Cause string `json:"cause"`
}

func (m *Machine) loadScene(r *SceneRequest) error {
	return m.requestScene(r, &job{Scenes: []string{r.Scene}, Replace: true})
}

func (m *Machine) addScene(r *SceneRequest) error {
	return m.requestScene(r, &job{Scenes: []string{r.Scene}})
}

func (m *Machine) removeScene(r *SceneRequest) error {
	return m.requestScene(r, &job{Leaving: []string{r.Scene}})
}

func (m *Machine) requestScene(r *SceneRequest, j *job) error {
	if err := checkSceneName(r.Scene); err != nil {
		return err
	}
	j.Kind, j.Fresh = jobScene, r.Fresh
	return m.request(j)
}

func checkSceneName(scene string) error {
	if scene == "" || len(scene) > maxSceneName {
		return bus.ErrBadPayload.Withf(`"scene" must be a name of 1 to %d bytes`, maxSceneName)
	}
	return nil
}

// chooseScenes checks a request against the scenes that are loaded when its turn comes.
func chooseScenes(m *Machine, j *job) error {
	loaded := m.core.World.Loaded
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
func fetchScenes(m *Machine, j *job) error {
	ensure(&j.Data)
	w := &m.core.World
	if j.World != nil {
		w = j.World
	}
	for _, scene := range j.Scenes[len(j.Data):] {
		data, fetched := j.takeResult()
		if !fetched {
			data = w.Visited[scene].Data
		}
		if !fetched && data == nil && m.game.Scenes.load != nil {
			m.startJobTask(j, fetchTask, scene)
			return errWait
		}
		j.Data[scene] = data
	}
	return nil
}

func (m *Machine) drawScene(scene string, data []byte) (*blueprint, error) {
	b, err := m.draw(scene, func(ctx *Context) error {
		if len(data) == 0 || m.game.Scenes.build == nil {
			return nil
		}
		return m.game.Scenes.build(ctx, scene, data)
	})
	if err != nil {
		return b, fmt.Errorf("scene %q: %w", scene, err)
	}
	return b, nil
}

// swapScenes leaves and enters scenes. All that can fail comes before the first teardown.
func swapScenes(m *Machine, j *job) error {
	var blueprints []*blueprint
	for _, scene := range j.Scenes {
		b, err := m.drawScene(scene, j.Data[scene])
		if err != nil {
			return err
		}
		blueprints = append(blueprints, b)
	}
	kept, err := m.keepScenes(j.Leaving)
	if err != nil {
		return err
	}
	m.raiseBarrier(j, barrierCall{Stage: stageScene, Scenes: j.Scenes, Leaving: j.Leaving, Fresh: j.Fresh})
	m.core.Rebuilding = j.Replace
	m.leaveScenes(j.Leaving, kept)
	if j.Fresh {
		m.forgetScene(slices.Concat(j.Scenes, j.Leaving)[0])
	}
	m.enterScenes(j, blueprints)
	return nil
}

// keepScenes runs BeforeSave in the scenes about to be left, and encodes their components.
func (m *Machine) keepScenes(scenes []string) (map[*component]state.Record, error) {
	for _, c := range m.running(scenes, HookBeforeSave) {
		if c.started() {
			m.callHook(c, HookBeforeSave, "")
		}
	}
	m.settle()
	var saved []*component
	for _, scene := range scenes {
		saved = append(saved, m.in(scene, func(c *component) bool { return c.live() && c.inSaves() })...)
	}
	records, err := encodeAll(saved, (*component).saved)
	if err != nil {
		return nil, bus.ErrFailed.Withf("%v", err)
	}
	kept := make(map[*component]state.Record, len(saved))
	for i, c := range saved {
		kept[c] = records[i]
		if c.active() {
			m.park(c)
		}
	}
	return kept, nil
}

// running returns the active components of some scenes, in the order of a hook.
func (m *Machine) running(scenes []string, hook Hook) []*component {
	var components []*component
	for _, scene := range scenes {
		components = append(components, m.in(scene, func(c *component) bool { return c.active() })...)
	}
	sortFor(hook, components)
	return components
}

// leaveScenes tears scenes down, and leaves the kept records in their place.
func (m *Machine) leaveScenes(scenes []string, kept map[*component]state.Record) {
	m.unload(scenes)
	for _, scene := range scenes {
		for _, c := range m.in(scene, func(c *component) bool { return c.kind != nil }) {
			m.retire(c)
			if r, saved := kept[c]; saved && c.Scene == r.Scene {
				m.put(&component{Record: r})
			} else if !c.gone {
				m.discard(c)
			}
		}
		tell(m, SceneLeft, SceneChange{scene, m.core.World.Loaded})
	}
	m.settle()
}

// unload runs SceneUnloading and then Destroy in some scenes, both in reverse.
func (m *Machine) unload(scenes []string) {
	m.unloading = make(map[string]bool, len(scenes))
	defer func() { m.unloading = nil }()
	for _, scene := range scenes {
		m.unloading[scene] = true
	}
	m.core.World.Loaded = slices.DeleteFunc(m.ctx.Scenes(), func(scene string) bool { return m.unloading[scene] })
	for _, c := range slices.Backward(m.running(scenes, HookSceneUnloading)) {
		if c.started() {
			m.callHook(c, HookSceneUnloading, c.Scene)
		}
	}
	m.settle()
	m.retireAll(m.running(scenes, HookDestroy))
}

func (m *Machine) retireAll(inOrder []*component) {
	for _, c := range slices.Backward(inOrder) {
		m.retire(c)
	}
	m.settle()
}

// forgetScene drops what a scene that is not loaded was left with. A component
// that moved out of it stays moved.
func (m *Machine) forgetScene(scene string) {
	for _, c := range m.in(scene, func(c *component) bool { return c.Process == "" || !m.hasGuest(c.Process) }) {
		m.discard(c)
	}
	maps.DeleteFunc(m.core.World.Tombstones, func(id state.SaveID, from string) bool { return from == scene && m.byID[id] == nil })
}

// enterScenes registers the components of scenes as one batch, which goes as far as Init.
func (m *Machine) enterScenes(j *job, blueprints []*blueprint) {
	w := &m.core.World
	m.setHorizon(phaseInit)
	for _, b := range blueprints {
		v, visited := w.Visited[b.scene]
		if !visited {
			v.Order = w.nextOrder()
		}
		if m.game.Scenes.remember && len(j.Data[b.scene]) > 0 {
			v.Data = j.Data[b.scene]
		}
		w.Visited[b.scene], w.Loaded = v, append(w.Loaded, b.scene)
		m.raise(b, v.Order)
	}
	j.Data = nil
}

func startScenes(m *Machine, j *job) error {
	m.startBatch()
	if m.core.Fatal != "" {
		return errWait // a recovery goes on from here
	}
	m.announceScenes(j.Scenes)
	m.core.Rebuilding = false
	for _, scene := range j.Scenes {
		tell(m, SceneReady, SceneChange{scene, m.core.World.Loaded})
	}
	return nil
}
