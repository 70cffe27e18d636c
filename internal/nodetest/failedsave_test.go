package nodetest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/internal/testkit/processtest"
	"github.com/reprise/reprise/savestore"
)

func TestASaveThatKeepsFailingBarsNoStartAndIsNoConflict(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, open(t, ledger, reprise.Options{Dir: dir, Offline: true}).Close())
	obstacle := filepath.Join(dir, "saves", ".save-new.tmp")
	require.NoError(t, os.MkdirAll(filepath.Join(obstacle, "in the way"), 0o700))
	require.ErrorContains(t, open(t, ledger, reprise.Options{Dir: dir, Offline: true, New: true}).Close(), "could not be saved")

	var log processtest.Output
	node := open(t, ledger, reprise.Options{Dir: dir, Offline: true, Logger: log.Logger()})
	require.NoError(t, os.RemoveAll(obstacle))
	require.NoError(t, node.Close())
	assert.Contains(t, log.String(), "recovered the last session")
	assert.NotContains(t, log.String(), "rolled-back")
	slots, err := savestore.New(dir).List()
	require.NoError(t, err)
	assert.Len(t, slots, 2, "the new game, and the one before it")
}
