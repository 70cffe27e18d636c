package viewer

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/testkit/processtest"
)

func TestATileIsFoundAmongAMillion(t *testing.T) {
	needBrowser(t)
	colony, dir := processtest.Build(t, "examples/colony"), t.TempDir()
	game := colony.StartNode(t, dir, "--side", "1024", "--seed", "1")
	var dug struct {
		Seq  uint64
		Data struct{ X, Y int }
	}
	game.Await("a rock to be dug", func() bool {
		first, _, found := strings.Cut(colony.Succeed(t, "replay", "cat", dir, "--json", "--subject", "app.colony.dug"), "\n")
		if found {
			require.NoError(t, json.Unmarshal([]byte(first), &dug))
		}
		return found
	})
	game.Quit()
	index := dug.Data.Y*1024 + dug.Data.X
	tile := fmt.Sprintf(".Tiles[%d]", index)
	p := openTab(t, fmt.Sprintf("%s#seq=%d", viewWith(t, colony, dir), dug.Seq))

	p.shows("#changes", tile+".Ground")
	assert.True(t, p.await(func() bool { return eval[int](p, `document.querySelector("#picture img")?.naturalWidth ?? 0`) > 0 }))

	p.click(`[data-path=".Tiles"] .twist`, "")
	p.shows(`[data-path=".Tiles"]`, "1,048,576 values")
	p.click(`[data-path=".Tiles"] .index`, "")
	p.press(fmt.Sprint(index) + kb.Enter)
	p.shows(fmt.Sprintf(".field.changed[data-path=%q]", tile), `"floor"`)
	assert.Equal(t, 100, p.count(`[data-path^=".Tiles["]`))

	p.click(valueOf("land", tile), "")
	p.shows("#history-count", "2 changes")
	p.shows("#history-rows", "floor")

	for _, path := range []string{".Colonists", ".Colonists[0]", ".Colonists[0].Items", ".Colonists[0].Items[0]"} {
		p.click(fmt.Sprintf("[data-path=%q] .twist", path), "")
	}
	p.shows(valueOf("colony", ".Colonists[0].Items[0].pick"), "Strokes")
}
