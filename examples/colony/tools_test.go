package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/internal/testkit/processtest"
)

func TestTheToolsHandleAMillionTiles(t *testing.T) {
	const tile = ".Tiles[524805]" // at 517,512
	g := gametest.Start(t, newGame(new(1024)), gametest.Seed(1), gametest.NoReplay())
	g.Save("start")
	gametest.Send(g, Dig, Point{517, 512})
	g.Tick(1)
	g.Save("marked")
	g.Tick(10)
	g.Save("dug")
	g.Quit()

	colony, dir := processtest.Build(t, "examples/colony"), g.Dir()
	save := func(args ...string) processtest.Result {
		return colony.Run(t, append(append([]string{"save"}, args...), "--dir", dir)...)
	}
	replay := func(command string, args ...string) string {
		return colony.Succeed(t, append([]string{"replay", command, dir}, args...)...)
	}
	var shown struct {
		Records []struct{ State struct{ Tiles []Tile } }
	}

	t.Run("show", func(t *testing.T) {
		assert.Contains(t, save("show", "dug", "--id", "land").Stdout, "(1048576 items)")
		assert.Regexp(t, `\.Tiles\[524805\]\.Ground +"floor"`, save("show", "dug", "--id", "land", "--field", tile).Stdout)
		assert.Contains(t, save("show", "dug", "--field", ".Tiles").Stdout, "and 1048476 more")
		assert.Contains(t, save("show", "dug", "--field", ".Tiles[1048576]").Stderr, "no record that was picked has .Tiles[1048576]")
		assert.Less(t, len(replay("state", "--id", "land")), 100<<10)

		require.NoError(t, json.Unmarshal([]byte(save("show", "dug", "--id", "land", "--json").Stdout), &shown))
		require.Len(t, shown.Records[0].State.Tiles, 1<<20)
		assert.Equal(t, Floor, shown.Records[0].State.Tiles[524805].Ground)
	})

	t.Run("diff", func(t *testing.T) {
		assert.Regexp(t, `\.Tiles\[524805\]\.Ground +"rock" → "floor"`, save("diff", "start", "dug").Stdout)
		assert.Contains(t, save("diff", "start", "dug", "--json").Stdout, `{"field":".Tiles[524805].Ground","from":"rock","to":"floor"}`)
		assert.Regexp(t, `\.Colonists\[0\]\.Items\[0\]\.pick\.Strokes +200 → 19`, save("diff", "start", "dug").Stdout)
	})

	t.Run("blame", func(t *testing.T) {
		for _, field := range []string{"", ".Tiles", tile + ".Ground"} {
			lines := replay("blame", "--id", "land", "--field", field)
			assert.Regexp(t, `app.lifecycle.tick .* \.Tiles\[524805\]\.Ground +"rock" → "floor"`, lines, field)
			assert.Less(t, len(lines), 100<<10, field)
		}
		var first struct{ To struct{ Tiles []Tile } }
		require.NoError(t, json.NewDecoder(strings.NewReader(replay("blame", "--id", "land", "--json"))).Decode(&first))
		assert.Len(t, first.To.Tiles, 1<<20)
	})

	t.Run("set", func(t *testing.T) {
		require.Contains(t, save("set", "marked", "--id", "land", "--field", ".Tiles[1000000].Ground", "--value", "floor").Stdout, `→ "floor"`)
		require.Contains(t, save("set", "marked", "--id", "colony", "--field", ".Colonists[1].Job.Left", "--value", "777").Stdout, "30 → 777")
		info, err := os.Stat(filepath.Join(dir, "saves", "marked.db"))
		require.NoError(t, err)
		assert.Less(t, info.Size(), int64(1e6))

		g.Restart(newGame(new(1024)), gametest.Load("marked"), gametest.NoReplay())
		assert.Equal(t, Floor, gametest.Only[Land](g).Tiles[1_000_000].Ground)
		assert.Equal(t, 777, gametest.Only[Colony](g).Colonists[0].Job.Left)
	})
}
