package replay_test

import (
	"errors"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	cave "github.com/reprise/reprise/internal/testkit/replaytest"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
	"github.com/reprise/reprise/state"
)

type healer struct{ Healed int }

var heal = bus.NewCommand[bus.None]("healer", "heal")

// withHealer returns the game with a guest, whose setup ends with the given error.
func withHealer(setup error) *lifecycle.Game {
	game := cave.Rules{}.Game()
	game.Guests = []*lifecycle.Game{{
		Name: "healer",
		Types: []lifecycle.Type{lifecycle.Define[healer]("healer", lifecycle.Handle(heal, func(h *healer, _ *lifecycle.Context, _ bus.None) error {
			h.Healed++
			return nil
		}))},
		Setup: func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, state.IDFor("healer"), &healer{})
			return setup
		},
	}}
	return game
}

func startWithGuest(t *testing.T, game *lifecycle.Game, dir string) (*reprise.Node, *reprise.Guest) {
	t.Helper()
	quiet := slog.New(slog.DiscardHandler)
	node, err := reprise.Open(game, reprise.Options{Dir: dir, NoSync: true, Logger: quiet})
	require.NoError(t, err)
	t.Cleanup(func() { node.Close() })
	guest, err := reprise.Join(game.Guests[0], reprise.GuestOptions{Dir: dir, Logger: quiet})
	require.NoError(t, err)
	t.Cleanup(func() { guest.Close() })
	return node, guest
}

func TestAGuestThatStopsWhereTheRecordedOneWentOnDiverges(t *testing.T) {
	game, dir := withHealer(nil), t.TempDir()
	node, guest := startWithGuest(t, game, dir)
	require.NoError(t, heal.Call(t.Context(), node, bus.None{}))
	require.NoError(t, node.Close())
	require.NoError(t, guest.Wait())
	require.True(t, verify(t, game, dir, replay.VerifyOptions{}).OK)

	d := diverged(t, withHealer(errors.New("out of herbs")), dir, replay.VerifyOptions{})
	assert.Equal(t, "healer", d.Process)
	assert.Contains(t, d.Error(), "out of herbs")
}
