package nodetest

import (
	"testing"
	"time"

	natsgo "github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/net/protocol"
	"github.com/reprise/reprise/internal/testkit/hazardtest"
	"github.com/reprise/reprise/internal/testkit/processtest"
)

func watchOf(topic, payload string) *natsgo.Msg {
	return &natsgo.Msg{Subject: "app." + topic, Reply: natsgo.NewInbox(), Data: []byte(payload), Header: natsgo.Header{protocol.HeaderWatch: {protocol.WatchNew}}}
}

func TestAWatchedQueryThatKillsTheProcessIsShutOut(t *testing.T) {
	t.Parallel()
	e, watch := newExpedition(t), watchOf(hazardtest.InQuery.Topic(), quoted(hazardtest.Overflow))
	for range 2 {
		e.enter()
		conn := e.dial()
		_, err := conn.SubscribeSync(watch.Reply)
		require.NoError(t, err)
		require.NoError(t, conn.PublishMsg(watch))
		require.Contains(t, e.node.Wait().Stderr, "stack overflow")
	}
	e.enter()
	reply, err := e.dial().RequestMsg(watch, processtest.Patience)
	require.NoError(t, err)
	assert.Contains(t, reply.Header.Get(protocol.HeaderError), "is not tried again")
}

func TestAnIdleGameThatIsWatchedIsNotStuck(t *testing.T) {
	t.Parallel()
	e, watch := newExpedition(t), watchOf(hazardtest.Get.Topic(), "")
	e.enter()
	conn := e.dial()
	updates, err := conn.SubscribeSync(watch.Reply)
	require.NoError(t, err)
	watch.Header.Set(protocol.HeaderWindow, "3")
	require.NoError(t, conn.PublishMsg(watch))
	for range 3 { // the answer and two pulses, which outlast the watchdog's patience
		_, err := updates.NextMsg(time.Minute)
		require.NoError(t, err)
	}
	assert.NotContains(t, e.node.Kill().Stderr, "stuck")
}
