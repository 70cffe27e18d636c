package reprise

import (
	"cmp"
	"fmt"
	"iter"
	"net"
	"net/url"
	"sync"
	"time"

	natsgo "github.com/nats-io/nats.go"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/bus/nats/embedded"
	"github.com/reprise/reprise/internal/block"
	"github.com/reprise/reprise/internal/erased"
	"github.com/reprise/reprise/internal/folder"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/net/gateway"
	"github.com/reprise/reprise/internal/net/jetstream"
	"github.com/reprise/reprise/internal/net/server"
	"github.com/reprise/reprise/internal/outline"
	"github.com/reprise/reprise/internal/session"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/solo"
)

// wire is a node's [node.Network]: its place on a NATS server, unless it is offline.
type wire struct {
	game    *lifecycle.Game
	node    *solo.Node
	live    *session.Live
	options Options
	folder  *folder.Folder

	server  *embedded.Server
	owned   bool // the server is this node's own
	mount   *server.Mount
	cluster *jetstream.Host // in place of those three
	gateway *gateway.Gateway
}

func (w *wire) url() string {
	if w.mount == nil {
		return w.options.Cluster.URL
	}
	return w.mount.URL()
}

func (w *wire) Prepare(c *session.Config) {
	w.game, c.Topics = c.Game, machine.DescriptionText(c.Game)
	c.Log.Committed, c.Heard = w.publish, w.heard
	if w.cluster != nil {
		c.Shared, c.Store, c.Log.Replica = true, w.cluster.Saves(), w.cluster
		c.Heard = nil // the standbys wait for every step
	}
}

// Listen takes up the old address and password after a crash, if it can, so that clients reconnect.
func (w *wire) Listen() (err error) {
	o := w.options
	if o.Offline || w.cluster != nil {
		return nil
	}
	former, err := url.Parse(w.folder.FormerURL)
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

func (w *wire) Serve(live *session.Live) (err error) {
	w.live = live
	o := w.options
	options := gateway.Options{Namespace: o.Namespace, LastSeq: live.Durable(), Logger: o.Logger, PlayerRate: o.PlayerRate, PlayerBurst: o.PlayerBurst}
	options.Flush = func() { _ = live.Flush() } // a failure stops the node
	options.Watches, options.Describe = live.Watches(), w.describer()
	live.Look(func(s *session.Session, _ time.Duration) { options.Present = s.Host.Status().Players })
	switch {
	case w.mount != nil:
		options.Interest, options.Listens, options.Players = w.mount.Interest, w.mount.Interest, w.mount.PlayersConn()
		if w.mount.Conn().SetClosedHandler(w.stopDeaf); options.Players != nil {
			options.Players.SetClosedHandler(w.stopDeaf)
		}
		w.gateway, err = gateway.Serve(w.mount.Conn(), host{w}, options)
	case w.cluster != nil:
		defer w.stopIfDeposed()
		options.Interest, options.InferPresence = w.cluster.Interest, true
		w.gateway, err = gateway.Serve(w.cluster.Conn(), host{w}, options)
	}
	return err
}

// describer returns what describes the game, with the topics of the processes that have joined it.
func (w *wire) describer() func(forPlayers bool) any {
	own := sync.OnceValue(func() *outline.Description {
		d, _ := machine.Describe(w.game) // it has started, so it has no faults
		return d.With(machine.DescribeBuiltIn())
	})
	return func(forPlayers bool) any {
		d := own()
		w.live.Look(func(s *session.Session, _ time.Duration) { d = d.With(s.Host.DescribeJoined()) })
		if forPlayers {
			d = d.ForPlayers()
		}
		return d.Document(w.game.Name, w.game.Version, w.options.Namespace)
	}
}

// stopDeaf stops a game that has lost a connection to its own server.
func (w *wire) stopDeaf(conn *natsgo.Conn) {
	w.live.Stop(fmt.Errorf("the NATS server has cut the host off: %w\nstart the game again: every acknowledged input is in the log", conn.LastError()))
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

func (w *wire) Started() error { return w.folder.Announce(w.url()) }

func (w *wire) Refused() uint64 {
	if w.gateway == nil {
		return 0
	}
	return w.gateway.Refused()
}

func (w *wire) Prune() error {
	if w.cluster == nil {
		return nil
	}
	return w.cluster.Prune()
}

func (w *wire) Close(inOrder bool) {
	if inOrder {
		w.folder.Withdraw() // otherwise the next node takes up this address, and clients find it
	}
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
type host struct{ wire *wire }

func (h host) Submit(inputs []bus.Message) error { return h.wire.live.Submit(inputs, "") }

func (h host) Request(in bus.Message, reply func(bus.Reply)) {
	h.wire.live.Request(&in, session.Waiter{Reply: reply, Outside: true})
}

func (h host) Position(source, stream string) (p gateway.Position) {
	h.wire.live.Look(func(s *session.Session, _ time.Duration) {
		at, forgotten := s.Host.Position(source, stream)
		p = gateway.Position{N: at.N, Seq: at.Seq, Noted: at.Noted, Forgotten: forgotten}
	})
	return p
}

func (h host) Seq() (seq uint64) {
	h.wire.live.Look(func(s *session.Session, _ time.Duration) { seq = s.Host.Seq() })
	return seq
}

func (h host) Blocks(from uint64) iter.Seq2[block.Block, error] {
	return logfile.Blocks(h.wire.folder.Logs(), from)
}

func (h host) Status() any { return h.wire.node.Status() }
