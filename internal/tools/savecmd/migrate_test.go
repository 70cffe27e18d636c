package savecmd_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/tools/savecmd"
	"github.com/reprise/reprise/lifecycle"
)

type crate struct{ Column, Row int }

func migrate(t *testing.T, wantStatus int, game *lifecycle.Game, line string) string {
	t.Helper()
	out, status := execute(savecmd.Command(savecmd.Migrate(game)), strings.Fields("save migrate "+line)...)
	require.Equal(t, wantStatus, status, out)
	return out
}

func TestMigrate(t *testing.T) {
	original := setUp(t)
	game := &lifecycle.Game{Name: "demo", Types: []lifecycle.Type{
		lifecycle.Define[hero]("hero"),
		lifecycle.Define[crate]("box", lifecycle.Migrate(func(b box) (crate, error) { return crate{b.At.X, b.At.Y}, nil })),
	}}
	out := migrate(t, 0, game, "auto --dry-run")
	assert.Regexp(t, `b0c50000-aaaa +box +cellar +version +1 → 2`, out)
	assert.Regexp(t, `b0c50000-aaab +box +cellar +\.Row +absent → 4`, out)
	assert.Equal(t, original, read(t, "auto"))

	assert.Contains(t, migrate(t, 0, game, "auto"), "migrated auto\nthe old file is kept as")
	assert.Equal(t, 2, read(t, "auto").Meta.Types["box"])
	assert.Contains(t, save(t, 0, "show auto --json"), `"version":2,"state":{"Row":2,"Column":1}`)
	assert.Equal(t, "auto is up to date: its 3 records would load\n", migrate(t, 0, game, "auto"))

	older := &lifecycle.Game{Name: "demo", Types: []lifecycle.Type{lifecycle.Define[hero]("hero"), lifecycle.Define[box]("box")}}
	assert.Contains(t, migrate(t, 1, older, "auto"), "saved at version 2, and this build has version 1")
}

func TestFailedMigrationWritesNothing(t *testing.T) {
	original := setUp(t)
	game := &lifecycle.Game{Name: "demo", Types: []lifecycle.Type{lifecycle.Define[hero]("hero"), lifecycle.Define[crate]("box")}}
	assert.Contains(t, migrate(t, 1, game, "auto"), "the stored field .At is not a field of")
	assert.Contains(t, migrate(t, 1, game, "auto --json"), `"ok":false`)
	assert.Contains(t, migrate(t, 2, &lifecycle.Game{Name: "other"}, "auto"), `saved by the game "demo"`)
	assert.Equal(t, original, read(t, "auto"))
}
