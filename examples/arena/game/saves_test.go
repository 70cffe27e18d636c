package game

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/lifecycle"
)

var rewrite = flag.Bool("rewrite", false, "write testdata/saves anew")

func TestSaveWithAVersionOneHeroLoads(t *testing.T) {
	if *rewrite {
		writeOldSave(t)
	}
	arena := New(&Config{Monsters: 3})
	gametest.CheckSaves(t, arena, "testdata/saves")

	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata")))
	g := gametest.Start(t, arena, gametest.Dir(dir), gametest.Load("hearts"))
	assert.Equal(t, Hero{Scene: Pit, At: Vec{200, 120}, Health: 60, Kills: 41}, gametest.Only[Hero](g))
	assert.Len(t, gametest.All[Monster](g), 3)
}

func writeOldSave(t *testing.T) {
	old := New(&Config{Monsters: 3})
	old.Version = "1.0.0"
	old.Types = []lifecycle.Type{lifecycle.Define[heroV1]("hero"), groundsType, hordeType, monsterType, itemType}
	old.Setup = func(ctx *lifecycle.Context) error {
		lifecycle.Register(ctx, TheHero.SaveID, &heroV1{Scene: Pit, At: Vec{200, 120}, Hearts: 3, Kills: 41})
		return nil
	}
	g := gametest.Start(t, old)
	g.Save("hearts")
	slot, err := os.ReadFile(filepath.Join(g.Dir(), "saves", "hearts.db"))
	require.NoError(t, err)
	require.NoError(t, os.MkdirAll("testdata/saves", 0o755))
	require.NoError(t, os.WriteFile("testdata/saves/hearts.db", slot, 0o644))
}
