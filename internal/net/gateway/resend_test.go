package gateway_test

import (
	"strconv"
	"testing"

	natsgo "github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/net/gateway"
	"github.com/reprise/reprise/internal/net/protocol"
	"github.com/reprise/reprise/internal/testkit/hosttest"
	"github.com/reprise/reprise/lifecycle"
)

func TestAMessageForAnotherHostIsNotApplied(t *testing.T) {
	n := openNode(t, reprise.Options{})
	for prefix, conn := range map[string]*hosttest.Conn{app.Game(): n.owner(), app.PlayerIn("ann"): n.player("ann")} {
		host := conn.Ask(prefix+protocol.Here, "").Header.Get(gateway.HeaderHost)
		require.NotEmpty(t, host)
		refusal := conn.Ask(prefix+deposit.Topic(), "1", gateway.HeaderHost, "another")
		assert.Equal(t, 421, hosttest.Code(refusal))
		assert.Equal(t, host, refusal.Header.Get(gateway.HeaderHost))
		conn.Ask(prefix+deposit.Topic(), "2", gateway.HeaderHost, host)
		assert.Equal(t, "2", string(conn.Ask(prefix+balance.Topic(), "").Data))
	}
}

func TestAMessageMayWaitForThePlayersRate(t *testing.T) {
	n := openNode(t, reprise.Options{PlayerRate: 1e-6, PlayerBurst: 2})
	ann := n.player("ann")
	inbox := ann.NewInbox()
	next := ann.Listen(inbox + ".*")
	send := func(i int, header natsgo.Header) {
		require.NoError(t, ann.PublishMsg(&natsgo.Msg{Subject: app.PlayerIn("ann") + deposit.Topic(), Reply: inbox + "." + strconv.Itoa(i), Data: []byte("1"), Header: header}))
	}
	for i := range 5 {
		send(i, natsgo.Header{protocol.HeaderWait: {"1"}})
	}
	assert.Zero(t, hosttest.Code(next()))
	assert.Zero(t, hosttest.Code(next()))
	send(5, nil)
	refusal := next()
	assert.Equal(t, inbox+".5", refusal.Subject, "the others are neither refused nor applied")
	assert.Equal(t, 429, hosttest.Code(refusal))
	assert.Zero(t, hosttest.Code(ann.Ask(app.PlayerIn("ann")+balance.Topic(), "", protocol.HeaderWatch, protocol.WatchNew)), "they hold up no watch")

	deposits := 0
	n.readLog(func(step *bus.Step) {
		if step.Input().Topic == deposit.Topic() {
			deposits++
		}
	})
	assert.Equal(t, 2, deposits)
}

func TestCopiesOfAWaitingMessageHaveOneTurn(t *testing.T) {
	n := openNode(t, reprise.Options{})
	ann := n.player("ann")
	inbox := ann.NewInbox()
	next := ann.Listen(inbox + ".*")
	send := func(id, replyTo string) {
		header := natsgo.Header{protocol.HeaderWait: {"1"}, protocol.HeaderID: {id}}
		require.NoError(t, ann.PublishMsg(&natsgo.Msg{Subject: app.PlayerIn("ann") + deposit.Topic(), Reply: inbox + "." + replyTo, Data: []byte("1"), Header: header}))
	}
	require.NoError(t, n.View(func(*lifecycle.Context) { // the game stands still meanwhile
		send("a", "a")
		for i := range 5 {
			send("b", "b"+strconv.Itoa(i))
		}
		send("c", "c")
		ann.Ask(app.PlayerIn("ann")+protocol.Here, "")
	}))
	for _, want := range []string{"a", "b4", "c"} {
		assert.Equal(t, inbox+"."+want, next().Subject)
	}
	assert.Equal(t, "3", string(ann.Ask(app.PlayerIn("ann")+balance.Topic(), "").Data))
}

// stoppedHost has stopped, and does not know what has become of its inputs.
type stoppedHost struct{ *hosttest.Host }

func (stoppedHost) Request(_ bus.Message, reply func(bus.Reply)) {
	reply(bus.Reply{Err: machine.ErrStopped})
}

func TestAHostThatHasStoppedLeavesTheReplyToTheNext(t *testing.T) {
	g := hosttest.Start(t)
	require.NoError(t, g.Gateway().Close())
	stopped, err := gateway.Serve(g.Mount.Conn(), stoppedHost{hosttest.New()}, gateway.Options{})
	require.NoError(t, err)
	defer stopped.Close()

	owner := g.Owner(t)
	inbox := owner.NewInbox()
	next := owner.Listen(inbox + ".*")
	named := owner.Ask(app.Game()+protocol.Here, "").Header
	require.NoError(t, owner.PublishMsg(&natsgo.Msg{Subject: "app.bank.wipe", Reply: inbox + ".named", Header: named}))
	require.NoError(t, owner.PublishRequest("app.bank.wipe", inbox+".plain", nil))
	assert.Equal(t, inbox+".plain", next().Subject)
}
