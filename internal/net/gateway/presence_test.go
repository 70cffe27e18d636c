package gateway_test

import (
	"bufio"
	"fmt"
	"net"
	"testing"

	natsgo "github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/testkit/hosttest"
	"github.com/reprise/reprise/lifecycle"
)

func TestAPlayersInputsLieBetweenItsArrivalAndItsDeparture(t *testing.T) {
	n := openNode(t, reprise.Options{})
	left := n.owner().Listen("app.lifecycle.player-left")
	var want []string
	for range 20 {
		first, second := n.player("ann"), n.player("ann")
		require.NoError(t, first.Publish(app.PlayerIn("ann")+deposit.Topic(), []byte("1")))
		second.Ask(app.PlayerIn("ann")+balance.Topic(), "")
		first.Close()
		require.NoError(t, second.Publish(app.PlayerIn("ann")+deposit.Topic(), []byte("1")))
		second.Close()
		assert.JSONEq(t, `{"player":"ann"}`, string(left().Data))
		want = append(want, lifecycle.PlayerArrived.Topic(), deposit.Topic(), deposit.Topic(), lifecycle.PlayerLeft.Topic())
	}
	var got []string
	n.readLog(func(step *bus.Step) {
		if topic := step.Input().Topic; topic == want[0] || topic == want[1] || topic == want[3] {
			got = append(got, topic)
		}
	})
	assert.Equal(t, want, got)
}

func TestNobodyButTheServerTellsOfPresence(t *testing.T) {
	n := openNode(t, reprise.Options{})
	assert.Equal(t, 403, hosttest.Code(n.player("ann").Ask(app.PlayerIn("ann")+lifecycle.PlayerLeft.Topic(), `{"player":"ann"}`)))
	assert.Equal(t, 403, hosttest.Code(n.owner().Ask("app."+lifecycle.PlayerLeft.Topic(), `{"player":"ann"}`)))
	assert.Equal(t, []string{"ann"}, n.Status().Players)
}

func TestASilentConnectionEndsAndAnIdleOneLivesOn(t *testing.T) {
	t.Parallel()
	n := openNode(t, reprise.Options{})
	left := n.owner().Listen("app.lifecycle.player-left")
	idle := n.player("bob")
	for range 8 {
		silent, err := net.Dial("tcp", n.url().Host)
		require.NoError(t, err)
		defer silent.Close()
		_, err = fmt.Fprintf(silent, "CONNECT {\"user\":\"ann\",\"pass\":%q,\"verbose\":false}\r\nPING\r\n", playerPassword)
		require.NoError(t, err)
		for lines := bufio.NewScanner(silent); lines.Text() != "PONG"; {
			require.True(t, lines.Scan())
		}
	}
	_, err := natsgo.Connect(n.url().Host, natsgo.UserInfo("ann", playerPassword))
	require.ErrorContains(t, err, "a player may have 8")

	assert.JSONEq(t, `{"player":"ann"}`, string(left().Data))
	assert.Zero(t, hosttest.Code(n.player("ann").Ask(app.PlayerIn("ann")+balance.Topic(), "")))
	assert.Zero(t, hosttest.Code(idle.Ask(app.PlayerIn("bob")+balance.Topic(), "")))
}
