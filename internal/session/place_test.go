//go:build unix

package session_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/block"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/session"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/savestore"
)

func TestASaveDoesNotGoToAFolderThatMovedAfterItsStep(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	var move atomic.Bool
	plan, err := session.NewPlan(session.Config{
		Game: &lifecycle.Game{Name: "empty"}, Logs: filepath.Join(dir, "sessions"), Store: savestore.New(dir), Logger: slog.New(slog.DiscardHandler),
		Log: logfile.Options{Committed: func(block.Block) {
			if move.Swap(false) {
				assert.NoError(t, os.Rename(dir, dir+"-moved"))
			}
		}},
	})
	require.NoError(t, err)
	live, err := session.NewLive(plan, session.Surroundings{NewLog: func() {}, Ended: func(error) {}})
	require.NoError(t, err)
	require.NoError(t, live.Boot(plan.First))

	move.Store(true)
	assert.Error(t, lifecycle.WriteSave.Call(t.Context(), live.Caller(bus.SourceOwner), lifecycle.SaveRequest{Slot: "one"}))
	live.Quit()
	assert.ErrorIs(t, live.Wait(), logfile.ErrDisplaced)
	assert.NoDirExists(t, dir)
}
