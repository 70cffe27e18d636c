package released

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/bus"
	arena "github.com/reprise/reprise/examples/arena/game"
	sokoban "github.com/reprise/reprise/examples/sokoban/game"
	"github.com/reprise/reprise/examples/sokoban/level"
	"github.com/reprise/reprise/lifecycle"
)

func TestTheExamplesFoldersVerifyAndContinue(t *testing.T) {
	for name, game := range map[string]*lifecycle.Game{
		"sokoban-sealed":  sokoban.New(level.Builtin()),
		"sokoban-crashed": sokoban.New(level.Builtin()),
		"arena-sealed":    arena.New(&arena.Config{Monsters: 6}),
		"arena-crashed":   arena.New(&arena.Config{Monsters: 6}),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := unpack(t, name)
			requireVerifies(t, game, openLog(t, dir), false)

			node, err := reprise.Open(game, reprise.Options{Dir: dir, Adapters: []application.Adapter{&handClock{}}, Logger: logger(t)})
			require.NoError(t, err)
			defer node.Close()
			for _, code := range game.Guests {
				guest, err := reprise.Join(code, reprise.GuestOptions{Dir: dir, Logger: logger(t)})
				require.NoError(t, err)
				t.Cleanup(func() { assert.NoError(t, guest.Wait()) })
			}
			// Arena was paused when it gave its answers, and a quit forgets that.
			require.NoError(t, lifecycle.Pause.Call(t.Context(), node, lifecycle.PauseRequest{By: "menu", Paused: true}))
			for topic, want := range readJSON[map[string]json.RawMessage](t, filepath.Join("testdata", name+".json")) {
				reply, err := node.Call(t.Context(), bus.Message{Topic: topic})
				require.NoError(t, err)
				assert.JSONEq(t, string(want), string(reply.Data), topic)
			}
			require.NoError(t, lifecycle.LoadSave.Call(t.Context(), node, lifecycle.SlotRequest{Slot: "quick"}))
			require.NoError(t, node.Close())
			requireVerifies(t, game, openLog(t, dir), false)
		})
	}
}
