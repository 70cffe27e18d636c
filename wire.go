package reprise

import (
	"cmp"
	"fmt"
	"iter"
	"net"
	"net/url"
	"time"

	natsgo "github.com/nats-io/nats.go"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/bus/nats/embedded"
	"github.com/reprise/reprise/internal/block"
	"github.com/reprise/reprise/internal/erased"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/net/gateway"
	"github.com/reprise/reprise/internal/net/jetstream"
	"github.com/reprise/reprise/internal/net/server"
	"github.com/reprise/reprise/internal/session"
)

// wire is a node's place on a NATS server. The zero value is offline.
type wire struct {
	server  *embedded.Server
	owned   bool // the server is this node's own
	mount   *server.Mount
	cluster *jetstream.Host // in place of those three
	gateway *gateway.Gateway
}

// URL returns the owner's credential, nats://USER:PASSWORD@HOST:PORT, or "" if the node is offline.
// On a cluster it returns the cluster's URLs.
func (n *Node) URL() string {
	if n.wire.mount == nil {
		return n.options.Cluster.URL
	}
	return n.wire.mount.URL()
}

// Server returns the NATS server that the game is on, for its public addresses,
// or nil if the node is offline or on a cluster.
func (n *Node) Server() *embedded.Server { return n.wire.server }

// listen takes the node's address before a log is made for it. After a crash it
// takes up the old address and password if it can, so that clients reconnect.
func (n *Node) listen() (err error) {
	o, w := n.options, &n.wire
	if o.Offline {
		return nil
	}
	if w.cluster = n.home.cluster; w.cluster != nil {
		return nil
	}
	former, err := url.Parse(n.home.FormerURL)
	if err != nil {
		former = &url.URL{}
	}
	if w.server = o.Server; w.server == nil {
		o.Bus.Logger = cmp.Or(o.Bus.Logger, o.Logger)
		if w.server, err = startServer(o.Bus, former); err != nil {
			return err
		}
		w.owned = true
	}
	password, _ := former.User.Password()
	w.mount, err = (*erased.Open(w.server)).Mount(o.Namespace, server.MountOptions{Password: password, Authorize: o.Authorize})
	return err
}

func startServer(o embedded.Options, former *url.URL) (*embedded.Server, error) {
	if host, port, _ := net.SplitHostPort(cmp.Or(o.Listen, embedded.DefaultListen)); port == "0" && former.Port() != "" {
		again := o
		again.Listen = net.JoinHostPort(host, former.Port())
		if started, err := embedded.Start(again); err == nil {
			return started, nil
		}
	}
	return embedded.Start(o)
}

func (n *Node) serve() (err error) {
	w, o := &n.wire, n.options
	options := gateway.Options{Namespace: o.Namespace, LastSeq: n.live.Durable(), Logger: o.Logger, PlayerRate: o.PlayerRate, PlayerBurst: o.PlayerBurst}
	options.Flush = func() { _ = n.live.Flush() } // a failure stops the node
	switch {
	case w.mount != nil:
		options.Interest, options.Players = w.mount.Interest, w.mount.PlayersConn()
		if w.mount.Conn().SetClosedHandler(n.stopDeaf); options.Players != nil {
			options.Players.SetClosedHandler(n.stopDeaf)
		}
		w.gateway, err = gateway.Serve(w.mount.Conn(), host{n}, options)
	case w.cluster != nil:
		options.Interest = w.cluster.Interest
		w.gateway, err = gateway.Serve(w.cluster.Conn(), host{n}, options)
	}
	return err
}

// stopDeaf stops a game that has lost a connection to its own server.
func (n *Node) stopDeaf(conn *natsgo.Conn) {
	n.live.Stop(fmt.Errorf("the NATS server has cut the host off: %w\nstart the game again: every acknowledged input is in the log", conn.LastError()))
}

func (w *wire) publish(b block.Block) {
	if w.cluster != nil {
		w.cluster.Publishing(b)
	}
	if w.gateway != nil {
		w.gateway.Publish(b)
	}
}

func (w *wire) heard(step *bus.Step) bool { return w.gateway != nil && w.gateway.Heard(step) }

func (w *wire) close() {
	if w.gateway != nil {
		w.gateway.Close()
	}
	if w.mount != nil {
		w.mount.Close()
	}
	if w.owned {
		w.server.Close()
	}
}

// host is the node as its gateway sees it.
type host struct{ node *Node }

func (h host) Submit(inputs []bus.Message) error { return h.node.live.Submit(inputs, "") }

func (h host) Request(in bus.Message, reply func(bus.Reply)) {
	h.node.live.Request(&in, session.Waiter{Reply: reply, Outside: true})
}

func (h host) Position(source, stream string) (p gateway.Position) {
	h.node.live.Look(func(s *session.Session, _ time.Duration) {
		at, forgotten := s.Host.Position(source, stream)
		p = gateway.Position{N: at.N, Seq: at.Seq, Noted: at.Noted, Forgotten: forgotten}
	})
	return p
}

func (h host) Seq() (seq uint64) {
	h.node.live.Look(func(s *session.Session, _ time.Duration) { seq = s.Host.Seq() })
	return seq
}

func (h host) Blocks(from uint64) iter.Seq2[block.Block, error] {
	return logfile.Blocks(h.node.home.Logs(), from)
}

func (h host) Status() any { return h.node.Status() }
