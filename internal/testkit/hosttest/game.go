package hosttest

import (
	"cmp"
	"net/url"
	"sync"
	"testing"
	"time"

	natsgo "github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/block"
	"github.com/reprise/reprise/internal/net/gateway"
	"github.com/reprise/reprise/internal/net/protocol"
	"github.com/reprise/reprise/internal/net/server"
)

// Timeout is how long a test waits for what must come.
const Timeout = time.Minute

// Game is a [Host] behind a gateway, on a real server.
type Game struct {
	*Host
	Server   *server.Server
	Mount    *server.Mount
	Subjects protocol.Subjects

	serving sync.Mutex
	gateway *gateway.Gateway
}

// Server starts a server that lasts as long as the test.
func Server(t testing.TB, o server.Options) *server.Server {
	t.Helper()
	srv, err := server.Start(o)
	require.NoError(t, err)
	t.Cleanup(srv.Close)
	return srv
}

// Start serves a game on a server of its own.
func Start(t testing.TB) *Game { return On(t, Server(t, server.Options{}), gateway.Options{}) }

// On serves a game on a server. Each player's password is [Password].
func On(t testing.TB, srv *server.Server, o gateway.Options) *Game {
	t.Helper()
	g := &Game{Host: New(), Server: srv, Subjects: protocol.Subjects(cmp.Or(o.Namespace, "app"))}
	var err error
	g.Mount, err = srv.Mount(o.Namespace, server.MountOptions{Authorize: func(user, password string) bool {
		return password == g.Password(user)
	}})
	require.NoError(t, err)
	g.Serve(t, o)

	stop := make(chan struct{})
	var committer sync.WaitGroup
	committer.Go(func() { g.Commit(func(b block.Block) { g.Gateway().Publish(b) }, stop) })
	t.Cleanup(func() {
		close(stop)
		committer.Wait()
		_ = g.Gateway().Close() // the test may have closed the connection
		g.Mount.Close()
	})
	return g
}

// Serve puts the host behind a new gateway.
func (g *Game) Serve(t testing.TB, o gateway.Options) {
	t.Helper()
	g.serving.Lock()
	defer g.serving.Unlock()
	o.Interest, o.Players = g.Mount.Interest, g.Mount.PlayersConn()
	var err error
	g.gateway, err = gateway.Serve(g.Mount.Conn(), g.Host, o)
	require.NoError(t, err)
}

// Gateway returns the newest gateway.
func (g *Game) Gateway() *gateway.Gateway {
	g.serving.Lock()
	defer g.serving.Unlock()
	return g.gateway
}

// Password returns a player's password for this game.
func (g *Game) Password(player string) string { return "secret-" + g.Subjects.User(player) }

// Addr returns the server's HOST:PORT.
func (g *Game) Addr() string { return g.url().Host }

// OwnerPassword returns the password in the owner's credential.
func (g *Game) OwnerPassword() string {
	password, _ := g.url().User.Password()
	return password
}

func (g *Game) url() *url.URL {
	u, _ := url.Parse(g.Mount.URL()) // the server made it
	return u
}

// Owner connects with the owner's credential.
func (g *Game) Owner(t testing.TB) *Conn { return Connect(t, g.Mount.URL()) }

// Player connects as a player.
func (g *Game) Player(t testing.TB, name string) *Conn {
	return Connect(t, g.Addr(), g.As(name))
}

// As makes a connection a player's.
func (g *Game) As(player string) natsgo.Option {
	return func(o *natsgo.Options) error {
		o.User, o.Password, o.InboxPrefix = g.Subjects.User(player), g.Password(player), g.Subjects.PlayerInbox(player)
		return nil
	}
}

// Conn is a plain NATS client whose methods fail the test.
type Conn struct {
	*natsgo.Conn
	Errors chan error // what the server reports apart from any call
	t      testing.TB
}

// Connect returns a connection that lasts as long as the test.
func Connect(t testing.TB, url string, options ...natsgo.Option) *Conn {
	t.Helper()
	c := &Conn{Errors: make(chan error, 100), t: t}
	options = append(options, natsgo.NoReconnect(), natsgo.Timeout(Timeout), natsgo.ErrorHandler(func(_ *natsgo.Conn, _ *natsgo.Subscription, err error) {
		select {
		case c.Errors <- err:
		default:
		}
	}))
	var err error
	c.Conn, err = natsgo.Connect(url, options...)
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

// Ask sends a request, with headers as pairs of name and value.
func (c *Conn) Ask(subject, payload string, headers ...string) *natsgo.Msg {
	c.t.Helper()
	msg := &natsgo.Msg{Subject: subject, Data: []byte(payload), Header: natsgo.Header{}}
	for i := 0; i < len(headers); i += 2 {
		msg.Header.Add(headers[i], headers[i+1])
	}
	reply, err := c.RequestMsg(msg, Timeout)
	require.NoError(c.t, err, "%.100s", subject)
	return reply
}

// Listen subscribes, and returns once the server knows. The function returns the next message.
func (c *Conn) Listen(subject string) (next func() *natsgo.Msg) {
	c.t.Helper()
	sub, err := c.SubscribeSync(subject)
	require.NoError(c.t, err)
	require.NoError(c.t, sub.SetPendingLimits(-1, -1))
	require.NoError(c.t, c.FlushTimeout(Timeout))
	return func() *natsgo.Msg {
		msg, err := sub.NextMsg(Timeout)
		if err != nil {
			c.t.Fatalf("waiting on %s: %v", subject, err)
		}
		return msg
	}
}

// Denied requires that the server reports a breach of permissions.
func (c *Conn) Denied(what string) {
	c.t.Helper()
	select {
	case err := <-c.Errors:
		require.ErrorIs(c.t, err, natsgo.ErrPermissionViolation, what)
	case <-time.After(Timeout):
		c.t.Fatalf("the server allowed %s", what)
	}
}

// Code returns the error code of a reply, or 0.
func Code(reply *natsgo.Msg) int {
	if err := protocol.ErrorOf(reply); err != nil {
		return err.Code
	}
	return 0
}
