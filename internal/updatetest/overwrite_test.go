package updatetest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/lifecycle"
)

func TestABuildNeverOverwritesASlotThatHasBeenThroughMoreMigrations(t *testing.T) {
	newer := slotBytes(t, play(t, Build{Release: ComponentMoved}).Dir(), "early")
	for _, older := range []Release{ComponentSplit - 1, ComponentsMerged} {
		g := gametest.Start(t, Build{Release: older}.Game())
		g.Save("mine")
		require.NoError(t, os.WriteFile(filepath.Join(g.Dir(), "saves", "early.db"), newer, 0o600))
		require.ErrorContains(t, gametest.Try(g, lifecycle.WriteSave, lifecycle.SaveRequest{Slot: "early"}), "newer")
	}
}
