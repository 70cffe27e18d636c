package lifecycle

import "github.com/reprise/reprise/bus"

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
