package reprise

import (
	"log/slog"
	"strings"
	"testing"

	natsgo "github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/net/server"
	"github.com/reprise/reprise/lifecycle"
)

func TestAHostThatItsServerCutsOffStopsAndRecovers(t *testing.T) {
	game, o := &lifecycle.Game{Name: "empty"}, Options{Dir: t.TempDir(), Logger: slog.New(slog.DiscardHandler)}
	o.Authorize = func(_, _ string) bool { return false }
	for _, conn := range []func(*server.Mount) *natsgo.Conn{(*server.Mount).Conn, (*server.Mount).PlayersConn} {
		node, err := Open(game, o)
		require.NoError(t, err)
		_ = conn(node.wire.mount).Publish(strings.Repeat("x", 100<<10), nil) // no server takes so long a subject
		require.ErrorContains(t, node.Wait(), "cut the host off")
	}

	node, err := Open(game, o)
	require.NoError(t, err)
	require.NoError(t, node.Close())
}
