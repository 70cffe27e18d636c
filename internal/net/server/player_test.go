package server_test

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	natsgo "github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/net/gateway"
	"github.com/reprise/reprise/internal/net/protocol"
	"github.com/reprise/reprise/internal/net/server"
	"github.com/reprise/reprise/internal/testkit/hosttest"
)

func TestPlayerSeesOnlyPublicEventsAndItsOwn(t *testing.T) {
	g := hosttest.Start(t)
	s := g.Subjects
	ann := g.Player(t, "ann")
	public, own := ann.Listen(s.Public()+">"), ann.Listen(s.PlayerEvents("ann")+">")
	for _, subject := range []string{
		">", "app.>", "*.*.*", "_INBOX.>", s.In() + ">", s.Players() + ">", s.PlayerEvents("bob") + ">", s.PlayerEvents("*") + ">",
		s.PlayerInbox("bob") + ".>", s.PlayerIn("bob") + ">", s.Feed(), s.Batch(),
	} {
		ann.Listen(subject)
		ann.Denied(subject)
	}

	owner := g.Owner(t)
	for _, audience := range []string{`""`, `"bob"`, `"ann.events.x"`, `">"`, `"ann"`, `"*"`} {
		owner.Ask("app.test.tell", audience)
	}
	assert.Equal(t, `"ann"`, string(own().Data))
	assert.Equal(t, `"*"`, string(public().Data))
	require.NoError(t, ann.FlushTimeout(hosttest.Timeout))
	assert.EqualValues(t, 2, ann.Stats().InMsgs)
}

func TestPlayerCannotPoseAsAnother(t *testing.T) {
	g := hosttest.Start(t)
	s := g.Subjects
	ann, bob := g.Player(t, "ann"), g.Player(t, "bob")
	bob.Listen(s.PlayerInbox("bob") + ".>")
	for _, subject := range []string{
		"app.test.x", s.In() + "test.x", s.Out() + "test.x", s.PlayerIn("bob") + "test.x", s.PlayerIn("*") + "test.x", s.Public() + "test.x",
		s.PlayerEvents("bob") + "test.x", s.PlayerInbox("bob") + ".1", s.Feed(), s.Batch(), s.Status(), s.Started(),
	} {
		require.NoError(t, ann.Publish(subject, nil))
		ann.Denied(subject)
	}
	for _, reply := range []string{s.PlayerInbox("bob") + ".1", s.PlayerIn("bob") + "test.x", s.Public() + "test.x", "app.test.x", "_INBOX.1"} {
		require.NoError(t, ann.PublishRequest(s.PlayerIn("ann")+"test.echo", reply, nil))
	}
	assert.Equal(t, 400, hosttest.Code(ann.Ask(s.PlayerIn("ann")+"bob.in.test.x", "")))
	ann.Ask(s.PlayerIn("ann")+"test.x", "", protocol.HeaderSource, "client:bob")
	require.NoError(t, ann.PublishMsg(&natsgo.Msg{Subject: s.PlayerIn("ann") + "x", Header: natsgo.Header{"Nats-Trace-Dest": {s.PlayerInbox("bob") + ".1"}}}))
	ann.Denied("a trace")

	inputs := g.Inputs()
	require.Len(t, inputs, 1)
	assert.Equal(t, "player:ann", inputs[0].Source)
	require.NoError(t, bob.FlushTimeout(hosttest.Timeout))
	assert.Zero(t, bob.Stats().InMsgs)
}

func TestConnectionCannotChangeWhoItIs(t *testing.T) {
	g := hosttest.Start(t)
	wire := dial(t, g, "ann", g.Password("ann"))
	wire.send(connectLine("bob", g.Password("bob")) + "PUB " + g.Subjects.PlayerIn("bob") + "test.x 0\r\n\r\n")
	wire.awaitClose()
	g.Owner(t).Ask("app.test.x", "")
	assert.EqualValues(t, 1, g.Seq())
}

func TestEachPlayerHasItsOwnRateLimit(t *testing.T) {
	g := hosttest.On(t, hosttest.Server(t, server.Options{}), gateway.Options{PlayerRate: 0.001, PlayerBurst: 3})
	ask := func(c *hosttest.Conn, name string) int {
		return hosttest.Code(c.Ask(g.Subjects.PlayerIn(name)+"test.x", ""))
	}
	ann := g.Player(t, "ann")
	assert.Equal(t, []int{0, 0, 0, 429}, []int{ask(ann, "ann"), ask(ann, "ann"), ask(ann, "ann"), ask(ann, "ann")})
	for i := range 20 {
		name := fmt.Sprint("other", i)
		assert.Zero(t, ask(g.Player(t, name), name))
	}
	ann.Close()
	assert.Equal(t, 429, ask(g.Player(t, "ann"), "ann"), "a new connection is no new allowance")
}

func TestPlayersConnectionsAndSubscriptionsAreLimited(t *testing.T) {
	g := hosttest.Start(t)
	var ann *hosttest.Conn
	for range 8 {
		ann = g.Player(t, "ann")
	}
	require.Error(t, tryConnect(g.Addr(), g.As("ann")))

	closed := ann.StatusChanged(natsgo.CLOSED)
	for i := range 64 {
		ann.Listen(fmt.Sprint(g.Subjects.Public(), "test.", i))
	}
	_, err := ann.SubscribeSync(g.Subjects.Public() + "one.more")
	require.NoError(t, err)
	<-closed
	assert.Eventually(t, func() bool { return tryConnect(g.Addr(), g.As("ann")) == nil }, hosttest.Timeout, poll)
}

// The server would hold every copy, and slow the host once they near its own limit.
func TestPlayerCannotPileUpRepliesThoughItKeepsReading(t *testing.T) {
	g := hosttest.Start(t)
	w, inbox := dial(t, g, "ann", g.Password("ann")), g.Subjects.PlayerInbox("ann")+".1"
	const copies, size = 60, 900_000
	for i := range copies {
		w.send(fmt.Sprintf("SUB %s %d\r\n", inbox, i))
	}
	w.send(fmt.Sprintf("PUB %stest.echo %s %d\r\n\"%s\"\r\n", g.Subjects.PlayerIn("ann"), inbox, size, strings.Repeat("x", size-2)))
	_, err := io.CopyN(io.Discard, w.lines, copies*size)
	require.Error(t, err, "it got them all")
	require.NotErrorIs(t, err, os.ErrDeadlineExceeded)
	assert.Zero(t, hosttest.Code(g.Player(t, "bob").Ask(g.Subjects.PlayerIn("bob")+"test.x", "")))
}
