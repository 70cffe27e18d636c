package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	natsgo "github.com/nats-io/nats.go"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/net/login"
	"github.com/reprise/reprise/internal/net/protocol"
)

const (
	dialTimeout    = 5 * time.Second
	requestTimeout = 15 * time.Second // for what a host answers without running a step
	pingInterval   = 4 * time.Second  // a connection ends when two are unanswered and the third is due

	// The pause before an attempt to reconnect doubles from the first to the longest.
	firstPause   = 5 * time.Millisecond
	longestPause = 200 * time.Millisecond
)

// errInterrupted says that the connection was lost, or that another host took
// over. The client then reconnects and carries on by itself.
var errInterrupted = errors.New("the connection to the host was interrupted")

// link is one connection to one host. Any doubt about what has arrived ends
// it, so that there is one way to recover from everything: start a new link.
type link struct {
	conn       *natsgo.Conn
	subjects   protocol.Subjects
	sendPrefix string // what goes before a topic
	host       string
	last       uint64 // the host's last seq when the link began

	alive  context.Context // its cause wraps errInterrupted, unless the client has stopped
	cancel context.CancelCauseFunc
}

// end ends the link, and returns the first reason that anybody gave.
func (l *link) end(why error) error {
	l.cancel(fmt.Errorf("%w: %w", errInterrupted, why))
	return context.Cause(l.alive)
}

// endAfter waits for the link to end, and ends it if that takes longer than a delay.
func (l *link) endAfter(delay time.Duration, why error) error {
	select {
	case <-l.alive.Done():
	case <-time.After(delay):
	}
	return l.end(why)
}

// request returns the host's reply, or its refusal. Any other failure but that
// of ctx ends the link.
func (l *link) request(ctx context.Context, msg *natsgo.Msg, timeout time.Duration) (*natsgo.Msg, error) {
	limited, cancel := context.WithTimeout(l.alive, timeout)
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	reply, err := l.conn.RequestMsgWithContext(limited, msg)
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil:
		return nil, l.end(err)
	}
	if refusal := protocol.ErrorOf(reply); refusal != nil {
		return nil, refusal
	}
	return reply, nil
}

// request runs ask on one link after another, until it is not interrupted.
func (c *Client) request(ctx context.Context, ask func(*link) (*natsgo.Msg, error)) (*natsgo.Msg, error) {
	for {
		l, err := c.liveLink(ctx)
		if err != nil {
			return nil, err
		}
		if reply, err := ask(l); !errors.Is(err, errInterrupted) {
			return reply, err
		}
	}
}

// liveLink returns the link, waiting while there is none.
func (c *Client) liveLink(ctx context.Context) (*link, error) {
	for {
		l, relinked := c.currentLink()
		if l.alive.Err() == nil {
			return l, nil
		}
		if _, err := await(ctx, c, relinked); err != nil {
			return nil, err
		}
	}
}

func (c *Client) currentLink() (l *link, relinked <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.link, c.relinked
}

// stayLinked replaces each link that ends, until the client stops.
func (c *Client) stayLinked() {
	for l, _ := c.currentLink(); ; {
		<-l.alive.Done()
		l.conn.Close()
		if c.alive.Err() != nil {
			return
		}
		var err error
		if l, err = c.relink(context.Cause(l.alive)); err != nil {
			c.stop(fmt.Errorf("%w: %w", ErrHostGone, err))
			return
		}
		c.log.Info("reconnected", "last_seq", l.last)
		c.mu.Lock()
		close(c.relinked)
		c.link, c.relinked = l, make(chan struct{})
		c.mu.Unlock()
	}
}

// relink replaces a link that has ended.
func (c *Client) relink(why error) (*link, error) {
	patience := cmp.Or(c.options.Patience, protocol.DefaultPatience)
	if c.joining() {
		if errors.Is(why, bus.ErrRefused) {
			return nil, why
		}
		patience = connectPatience
	}
	c.log.Info("reconnecting", "why", why)
	return c.redial(patience, c.options.Locate != nil)
}

// joining reports whether this is a guest that the host has yet to hear. It is as impatient as [Connect].
func (c *Client) joining() bool { return c.options.Guest && c.ledger.blank() }

// firstLink fails at once on a wrong address or password, but waits a little
// for a host that is starting.
func (c *Client) firstLink() (*link, error) {
	locate := c.url == "" && c.options.Locate != nil
	l, err := c.dial(c.alive, locate)
	if errors.Is(err, errInterrupted) {
		return c.redial(connectPatience, locate)
	}
	return l, err
}

func (c *Client) redial(patience time.Duration, locate bool) (*link, error) {
	ctx, cancel := c.alive, func() {}
	if patience > 0 {
		ctx, cancel = context.WithTimeout(ctx, patience)
	}
	defer cancel()
	failure := context.DeadlineExceeded
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		if _, err := await(ctx, c, time.After(pause)); err != nil {
			return nil, failure
		}
		l, err := c.dial(ctx, locate)
		if err == nil {
			return l, nil
		}
		if ctx.Err() == nil {
			failure = err
		}
	}
}

var errNewHost = errors.New("a new host has started")

// dial connects, and makes sure that a host is there.
func (c *Client) dial(ctx context.Context, locate bool) (_ *link, err error) {
	address := c.url
	if locate {
		if address, err = c.options.Locate(); err != nil {
			return nil, err
		}
	}
	var key natsgo.Option
	if c.options.Credentials != "" {
		if key, err = login.With(c.options.Credentials); err != nil {
			return nil, err
		}
	}
	servers, err := login.ParseServers(address)
	if err != nil {
		return nil, fmt.Errorf("%w; `reprise url --dir D` prints a node's", err)
	}
	l := new(link)
	if l.subjects, err = subjectsFor(servers, c.options.Namespace); err != nil {
		return nil, err
	}
	var inbox natsgo.Option
	if l.sendPrefix = l.subjects.Game(); c.player != nil {
		name := c.player.Username()
		password, _ := c.player.Password()
		l.sendPrefix, inbox = l.subjects.PlayerIn(name), natsgo.CustomInboxPrefix(l.subjects.PlayerInbox(name))
		for _, server := range servers {
			server.User = url.UserPassword(l.subjects.User(name), password)
		}
	}
	l.alive, l.cancel = context.WithCancelCause(c.alive)
	defer func() {
		if err != nil {
			l.cancel(err)
			l.conn.Close()
		}
	}()
	l.conn, err = servers.Connect(key, inbox, natsgo.Name(c.source), natsgo.NoReconnect(), natsgo.Timeout(dialTimeout), natsgo.PingInterval(pingInterval),
		natsgo.ClosedHandler(func(conn *natsgo.Conn) { _ = l.end(cmp.Or(conn.LastError(), natsgo.ErrConnectionClosed)) }),
		natsgo.ErrorHandler(func(_ *natsgo.Conn, _ *natsgo.Subscription, err error) { _ = l.end(err) }),
		func(o *natsgo.Options) error { o.TLSConfig = c.options.TLS; return nil })
	if err != nil {
		return nil, err
	}
	probe := l.probe
	if c.player != nil {
		probe = l.greet
	} else if _, err = l.conn.Subscribe(l.subjects.Started(), func(*natsgo.Msg) { _ = l.end(errNewHost) }); err != nil {
		return nil, l.end(err)
	}
	end, err := probe(ctx)
	if l.host, l.last = end.host, end.Seq; errors.Is(err, natsgo.ErrNoResponders) {
		return nil, fmt.Errorf("no game runs in the namespace %q of this server: %w", l.subjects, err)
	}
	return l, err
}

// subjectsFor returns the subjects of a namespace, or else of the one in the owner's credential.
func subjectsFor(servers login.Servers, namespace string) (protocol.Subjects, error) {
	for _, u := range servers {
		if game, name := protocol.ParseUser(u.User.Username()); name == protocol.Owner {
			namespace = cmp.Or(namespace, string(game))
		}
	}
	return protocol.SubjectsOf(namespace)
}
