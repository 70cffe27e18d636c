package nodetest

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
)

// testdata/format1 is the folder of a host and a guest that were killed after
// five entries, with a save after the third. It is never regenerated: later
// releases must read the machine's part of its keyframes, and its world records.
func TestAFolderOfTheFirstFormatReplaysRecoversAndLoads(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/format1")))
	result := verify(t, ledger, dir)
	require.True(t, result.OK, result.String())
	assert.Empty(t, result.Unverified)

	node := open(t, ledger, reprise.Options{Dir: dir})
	join(t, dir)
	assert.Equal(t, 5, requireBalanced(t, node))
	require.NoError(t, node.Close())

	node = open(t, ledger, reprise.Options{Dir: dir, Load: "three"})
	join(t, dir)
	assert.Equal(t, 3, requireBalanced(t, node))
}
