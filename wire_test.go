package reprise

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/lifecycle"
)

func TestAHostThatItsServerCutsOffStopsAndRecovers(t *testing.T) {
	game, o := &lifecycle.Game{Name: "empty"}, Options{Dir: t.TempDir(), Logger: slog.New(slog.DiscardHandler)}
	node, err := Open(game, o)
	require.NoError(t, err)
	_ = node.wire.mount.Conn().Publish(strings.Repeat("x", 100<<10), nil) // no server takes so long a subject
	require.ErrorContains(t, node.Wait(), "cut the host off")

	node, err = Open(game, o)
	require.NoError(t, err)
	require.NoError(t, node.Close())
}
