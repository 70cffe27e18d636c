package nodetest

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/savestore"
	"github.com/reprise/reprise/state"
)

// trail is a game that remembers all its play, so a test can tell by itself
// whether one save is a later moment of another: its path is then a prefix.
type trail struct {
	Path string
	Load cargo
}

// cargo cannot be encoded while it is spoilt.
type cargo struct{ spoilt bool }

func (c cargo) MarshalBinary() ([]byte, error) {
	if c.spoilt {
		return nil, errors.New("the cargo is spoilt")
	}
	return nil, nil
}

func (*cargo) UnmarshalBinary([]byte) error { return nil }

type titleScreen struct{}

func (*titleScreen) VetoAutosave() bool { return true }

var (
	walk    = bus.NewCommand[string]("trail", "walk")
	spoil   = bus.NewCommand[bus.None]("trail", "spoil")
	stumble = bus.NewEvent[bus.None]("trail", "stumble", bus.Open)
)

func trailGame(version string) *lifecycle.Game {
	nothing := func(*lifecycle.Context) error { return nil }
	return &lifecycle.Game{
		Name: "trail", Version: version, FirstScene: "field",
		Types: []lifecycle.Type{
			lifecycle.Define[trail]("trail",
				lifecycle.Handle(walk, func(t *trail, _ *lifecycle.Context, to string) error { t.Path += to; return nil }),
				lifecycle.Handle(spoil, func(t *trail, _ *lifecycle.Context, _ bus.None) error { t.Load.spoilt = true; return nil }),
				lifecycle.On(stumble, func(t *trail, _ *lifecycle.Context, _ bus.None) error { t.Path += "!"; panic("stumbled") }),
				lifecycle.On(lifecycle.SceneLeft, func(t *trail, _ *lifecycle.Context, _ lifecycle.SceneChange) error { t.Path += "/"; return nil })),
			lifecycle.Define[titleScreen]("title"),
		},
		Setup: func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, state.IDFor("trail"), &trail{})
			return nil
		},
		Scenes: lifecycle.NamedScenes(map[string]func(*lifecycle.Context) error{
			"field": nothing, "wood": nothing,
			"title": func(ctx *lifecycle.Context) error {
				lifecycle.Register(ctx, state.IDFor("title"), &titleScreen{})
				return nil
			},
		}),
	}
}

var trailV1 = trailGame("1")

// startTrail starts the game in a folder, and takes a step for each letter.
func startTrail(t *testing.T, dir, steps string, options ...gametest.Option) *gametest.Game {
	t.Helper()
	g := gametest.Start(t, trailV1, append(options, gametest.Dir(dir), gametest.Lenient())...)
	walkOn(g, steps)
	return g
}

func walkOn(g *gametest.Game, steps string) {
	for _, step := range steps {
		gametest.Send(g, walk, string(step))
	}
}

// quit ends a session and closes its log.
func quit(g *gametest.Game) {
	g.Quit()
	g.Crash()
}

func pathOf(g *gametest.Game) string { return gametest.Only[trail](g).Path }

// trails returns the path in each slot of a folder.
func trails(t *testing.T, dir string) map[string]string {
	t.Helper()
	store, paths := savestore.New(dir), map[string]string{}
	metas, err := store.List()
	require.NoError(t, err)
	for _, meta := range metas {
		slot, err := store.Read(meta.Slot)
		require.NoError(t, err)
		for _, r := range slot.Records {
			if r.Type == "trail" {
				var saved trail
				require.NoError(t, state.Decode(r.State, &saved))
				paths[meta.Slot] = saved.Path
			}
		}
	}
	return paths
}

func isHeld(path string, slots map[string]string) bool {
	for _, saved := range slots {
		if strings.HasPrefix(saved, path) {
			return true
		}
	}
	return path == ""
}

// syncFile puts a copy of one folder's slot in another, as a sync client does.
func syncFile(t *testing.T, from, to, file string) {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(from, "saves", file))
	require.NoError(t, err)
	require.NoError(t, os.MkdirAll(filepath.Join(to, "saves"), 0o700))
	temp := filepath.Join(to, "saves", ".sync")
	require.NoError(t, os.WriteFile(temp, data, 0o600))
	require.NoError(t, os.Rename(temp, filepath.Join(to, "saves", file)))
}
