package updatetest

import (
	"context"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus/nats/embedded"
	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/internal/testkit/processtest"
)

func TestClientsOfEveryReleaseGoOnSending(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), processtest.Patience)
	defer cancel()
	server, err := embedded.Start(embedded.Options{Listen: "127.0.0.1:0", PublicListen: "127.0.0.1:0"})
	require.NoError(t, err)
	defer server.Close()
	game, dir := Build{Release: Releases - 1}.Game(), t.TempDir()
	node, err := reprise.Open(game, reprise.Options{Dir: dir, Server: server, Logger: logger(t), Authorize: func(user, _ string) bool { return user == "ann" }})
	require.NoError(t, err)
	defer node.Close()
	r := &running{Node: node, t: t, ctx: ctx}

	goClient, err := client.Connect(node.URL(), client.Options{Patience: processtest.Patience})
	require.NoError(t, err)
	defer goClient.Close()
	owner, err := nats.Connect(node.URL(), nats.Timeout(processtest.Patience))
	require.NoError(t, err)
	defer owner.Close()
	player, err := nats.Connect(server.PublicURL(), nats.Timeout(processtest.Patience), nats.UserInfo("ann", "secret"), nats.CustomInboxPrefix("_reprise.app.player.ann.inbox"))
	require.NoError(t, err)
	defer player.Close()
	prefixes := map[*nats.Conn]string{owner: "app.", player: "_reprise.app.player.ann.in."}
	code := func(conn *nats.Conn, topic string, data []byte) string {
		reply, err := conn.RequestWithContext(ctx, prefixes[conn]+topic, data)
		require.NoError(t, err)
		return reply.Header.Get("Nats-Service-Error-Code")
	}

	balance := 0
	for _, release := range []Release{First, TopicsRenamed, PayloadConverted} {
		sent := Build{Release: release}.Deposit()
		_, err := goClient.Call(ctx, sent)
		require.NoError(t, err)
		balance += 50
		r.awaitNumber("bank", balance)
		for conn := range prefixes {
			require.Empty(t, code(conn, sent.Topic, sent.Data))
			balance += 50
			r.awaitNumber("bank", balance)
			assert.Equal(t, "400", code(conn, sent.Topic, []byte(`{"shells":3}`)))
		}
	}
	assert.Equal(t, "403", code(player, "bank.due", []byte(`{"gold":9}`)), "a former name opens nothing")
	assert.Equal(t, "403", code(owner, "bank.due", []byte(`{"gold":9}`)))
	require.NoError(t, node.Close())
	gametest.VerifyLogs(t, game, dir)
}
