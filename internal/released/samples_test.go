package released

import (
	"archive/zip"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// sample is a data folder of the orchard. README.md describes each.
type sample struct {
	name string
	// builds has the build that recorded each session, oldest first.
	builds []build
	sealed bool
	// oldRule marks a last session that relies on a rule which has changed since.
	// It must open and continue, but verify may name that rule as a divergence.
	oldRule bool
	// diedIn is the topic of the input that was running when the process was killed.
	diedIn string
}

var (
	oneSession  = []build{{}}
	twoSessions = []build{{}, {}}
	updated     = []build{{}, {Updates: 1}}
)

var samples = []sample{
	{name: "sealed", builds: twoSessions, sealed: true},
	{name: "crashed", builds: oneSession},
	{name: "paused", builds: oneSession},
	{name: "keyframe", builds: oneSession},
	{name: "keyframe-in-save", builds: oneSession},
	{name: "keyframe-in-scene", builds: oneSession},
	{name: "save-barrier", builds: oneSession},
	{name: "save-writing", builds: oneSession},
	{name: "scene-loader", builds: oneSession},
	{name: "scene-init", builds: oneSession},
	{name: "scene-init-twice", builds: twoSessions},
	{name: "load-loader", builds: oneSession},
	{name: "load-init", builds: oneSession},
	{name: "load-init-twice", builds: twoSessions},
	{name: "handler", builds: oneSession, diedIn: "farm.dig"},
	{name: "strict", builds: oneSession},
	{name: "refused", builds: oneSession, oldRule: true},
	{name: "rebuilt-sealed", builds: updated, sealed: true, oldRule: true},
	{name: "rebuilt-crashed", builds: updated, oldRule: true},
	{name: "other-topics", builds: []build{{OtherTopics: true}}, oldRule: true},
}

// sameBuild returns the build that recorded the last session.
func (s sample) sameBuild() build { return s.builds[len(s.builds)-1] }

// changedBuild returns the update after that.
func (s sample) changedBuild() build {
	b := s.sameBuild()
	b.Updates++
	return b
}

// recorded is what the release answered, as a sample's JSON file has it.
type recorded struct {
	// Acknowledged is the game as it was last seen before the session ended.
	Acknowledged view
	// Requests were answered in the sample. Unanswered were still under way, and
	// have the replies that the release gave after it had recovered.
	Requests, Unanswered []request
	// Slots says how much fruit had been picked when each named slot was saved.
	Slots map[string]int
	// Resumed is the game once the unanswered requests were done, if there are any.
	Resumed *view
	// Later is the game after [running.playOn].
	Later view
}

func readJSON[T any](t *testing.T, path string) (value T) {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &value))
	return value
}

func (s sample) recorded(t *testing.T) recorded {
	t.Helper()
	return readJSON[recorded](t, filepath.Join("testdata", s.name+".json"))
}

// unpack returns a fresh copy of a sample's folder.
func unpack(t *testing.T, name string) string {
	t.Helper()
	archive, err := zip.OpenReader(filepath.Join("testdata", name+".zip"))
	require.NoError(t, err)
	defer archive.Close()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, archive))
	return dir
}

// logsIn returns the paths of a folder's logs, oldest first.
func logsIn(t *testing.T, dir string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, "sessions", "*.rlog"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	return paths
}

// forSamples runs a parallel subtest for each sample that passes only, or for all if it is nil.
func forSamples(t *testing.T, only func(sample) bool, test func(*testing.T, sample)) {
	for _, s := range samples {
		if only == nil || only(s) {
			t.Run(s.name, func(t *testing.T) {
				t.Parallel()
				test(t, s)
			})
		}
	}
}
