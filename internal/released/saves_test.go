package released

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
)

func TestASealedFolderThatHasLostItsAutosaveContinuesFromItsLog(t *testing.T) {
	s := samples[0]
	dir := unpack(t, s.name)
	require.NoError(t, os.Remove(filepath.Join(dir, "saves", "auto.db")))
	continueGame(t, s, s.sameBuild(), reprise.Options{Dir: dir})
}
