package server_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	natsgo "github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/reprise/reprise/internal/net/gateway"
	"github.com/reprise/reprise/internal/net/protocol"
	"github.com/reprise/reprise/internal/net/server"
	"github.com/reprise/reprise/internal/testkit/hosttest"
	"github.com/reprise/reprise/internal/testkit/processtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// tryConnect returns why a connection is refused, or nil.
func tryConnect(url string, options ...natsgo.Option) error {
	conn, err := natsgo.Connect(url, append(options, natsgo.Timeout(hosttest.Timeout))...)
	conn.Close()
	return err
}

func TestOnlyTheRightPasswordGetsIn(t *testing.T) {
	g := hosttest.Start(t)
	address := g.Addr()
	assert.True(t, netip.MustParseAddrPort(address).Addr().IsLoopback())
	assert.NoError(t, tryConnect(g.Mount.URL()))
	assert.NoError(t, tryConnect(address, g.As("ann")))

	for name, credential := range map[string]natsgo.Option{
		"none":                      nil,
		"no password":               natsgo.UserInfo("owner", ""),
		"wrong password":            natsgo.UserInfo("owner", "guess"),
		"the password as a token":   natsgo.Token(g.OwnerPassword()),
		"a player's way, as owner":  natsgo.UserInfo("owner", g.Password("owner")),
		"another player's password": natsgo.UserInfo("ann", g.Password("bob")),
		"a wildcard as a name":      natsgo.UserInfo("*", g.Password("*")),
		"an unknown game":           natsgo.UserInfo("other.owner", g.OwnerPassword()),
	} {
		assert.ErrorIs(t, tryConnect(address, credential), natsgo.ErrAuthorization, name)
	}
}

func TestGameWithoutAuthorizeOrWithABrokenOneHasNoPlayers(t *testing.T) {
	var log processtest.Output
	srv := hosttest.Server(t, server.Options{Logger: log.Logger()})
	for namespace, authorize := range map[string]func(string, string) bool{"none": nil, "broken": func(_, password string) bool { panic(password) }} {
		mount, err := srv.Mount(namespace, server.MountOptions{Authorize: authorize})
		require.NoError(t, err)
		_, address, _ := strings.Cut(mount.URL(), "@")
		assert.ErrorIs(t, tryConnect(address, natsgo.UserInfo(namespace+".ann", "hunter2")), natsgo.ErrAuthorization)
	}
	assert.Contains(t, log.String(), "Authorize panicked")
	assert.NotContains(t, log.String(), "hunter2")
}

func TestNamespacesHearNothingOfEachOther(t *testing.T) {
	srv := hosttest.Server(t, server.Options{})
	a, b := hosttest.On(t, srv, gateway.Options{Namespace: "a"}), hosttest.On(t, srv, gateway.Options{Namespace: "b"})
	heardInB := b.Owner(t).Listen(">")

	c := a.Owner(t)
	for _, subject := range []string{"b.test.x", b.Subjects.In() + "test.x", b.Subjects.Out() + "test.x"} {
		require.NoError(t, c.Publish(subject, nil))
	}
	c.Ask("a.test.x", "")
	b.Owner(t).Ask("b.test.own", "")

	assert.Equal(t, "b.test.own", heardInB().Subject)
	assert.EqualValues(t, 1, b.Seq())
	assert.Error(t, tryConnect(b.Addr(), natsgo.UserInfo("b.owner", a.OwnerPassword())))
	assert.Error(t, tryConnect(b.Addr(), natsgo.UserInfo("b.ann", a.Password("ann"))))
}

func TestClosedGameFreesItsNamespaceAndLeavesTheOthers(t *testing.T) {
	srv := hosttest.Server(t, server.Options{})
	stays := hosttest.On(t, srv, gateway.Options{Namespace: "stays"}).Owner(t)
	for round := range 6 {
		namespace := fmt.Sprint("match-", round%2)
		g := hosttest.On(t, srv, gateway.Options{Namespace: namespace})
		_, err := srv.Mount(namespace, server.MountOptions{})
		require.ErrorContains(t, err, "another game")

		c := g.Owner(t)
		closed := c.StatusChanged(natsgo.CLOSED)
		assert.Equal(t, "1", c.Ask(namespace+".test.x", "").Header.Get(protocol.HeaderSeq))
		require.NoError(t, g.Gateway().Close())
		g.Mount.Close()
		<-closed
		assert.Error(t, tryConnect(g.Mount.URL()))
	}
	assert.Zero(t, hosttest.Code(stays.Ask("stays.test.x", "")))
}

func TestRestartOnTheOldAddressKeepsTheURL(t *testing.T) {
	first := hosttest.Start(t)
	first.Owner(t)
	first.Server.Close()
	_, err := first.Server.Mount("late", server.MountOptions{})
	require.ErrorContains(t, err, "closed")

	srv := hosttest.Server(t, server.Options{Listen: first.Addr()})
	_, err = srv.Mount("", server.MountOptions{Password: first.OwnerPassword()})
	require.NoError(t, err)
	assert.NoError(t, tryConnect(first.Mount.URL()))
}

func TestListenErrors(t *testing.T) {
	taken := hosttest.Start(t).Addr()
	for want, o := range map[string]server.Options{
		"HOST:PORT":  {Listen: "4222"},
		"plain text": {WebSocketListen: ":0"},
		taken:        {PublicListen: taken},
	} {
		_, err := server.Start(o)
		assert.ErrorContains(t, err, want)
	}
}
