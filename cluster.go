package reprise

import (
	"context"
	"log/slog"
	"time"

	"github.com/reprise/reprise/internal/folder"
	"github.com/reprise/reprise/internal/net/jetstream"
	"github.com/reprise/reprise/internal/node"
)

// Cluster says where a NATS cluster is, and how to use it. Only its URL is needed.
type Cluster struct {
	// URL lists its servers, with commas between them: nats://USER:PASSWORD@HOST:PORT.
	URL string
	// Credentials is the path of a .creds file or of an NKey seed, to log in with
	// in place of a user and password.
	Credentials string
	// Monitors lists the servers' monitoring addresses, such as http://HOST:8222.
	// Only there does a server tell whether it syncs every write.
	Monitors []string

	// Replicas and Lease take effect when a namespace is first used. The default
	// for Replicas is 3, or 1 on a lone server. Lease is how long a host may be
	// silent before a standby takes over, by default 1.5 seconds.
	Replicas int
	Lease    time.Duration
}

// ErrDeposed is wrapped by the error of a host on a cluster whose place a standby has taken.
var ErrDeposed = jetstream.ErrDeposed

// moveIn claims the data folder, and gives the node its home and network. On a cluster it first
// stands by until this node is the host. The folder is then as if the last host had run in it.
func (w *wire) moveIn(ctx context.Context, n *node.Node) (err error) {
	o := &w.options
	if w.folder, err = folder.Claim(o.Dir); err != nil {
		return err
	}
	n.Home, n.Network = node.In(w.folder), w
	n.Home.Disk = o.disk
	if jetstream.Copies(o.Dir) {
		w.folder.FormerURL = "" // a cluster's address and password are not the node's to take up
	}
	if o.Cluster.URL == "" {
		return nil
	}
	w.cluster, err = jetstream.Lead(ctx, o.Dir, jetstream.Options{
		Cluster: jetstream.Cluster(o.Cluster), Namespace: o.Namespace, Game: n.Game.Name,
		NoSync: o.NoSync, Retention: o.Retention, Logger: o.Logger,
		StandingBy: func() error { return w.folder.AnnounceStandby(o.Cluster.URL) },
	})
	if err != nil {
		w.folder.Release()
		return err
	}
	n.Home.Leave = func() {
		w.cluster.Close()
		w.folder.Release()
	}
	if w.cluster.StoodBy() {
		o.Logger.Info("taking over as the host")
		if o.New || o.Load != "" {
			o.Logger.Warn("a standby goes on with its host's game, and neither begins a new one nor loads a slot")
			n.Options.New, n.Options.Load = false, ""
		}
	}
	return nil
}

// stopIfDeposed makes a host stop when its term ends, even if it has nothing to write.
func (w *wire) stopIfDeposed() {
	term := w.cluster.Term() // which ends when the node leaves, if not before
	context.AfterFunc(term, func() { w.live.Stop(context.Cause(term)) })
}

// Pull copies every session and save of a game on a cluster into a data folder
// in which no node is running. Any node can then start from that folder. An
// empty namespace is the default one.
func Pull(ctx context.Context, from Cluster, namespace, dir string) error {
	home, err := folder.Claim(dir)
	if err != nil {
		return err
	}
	defer home.Release()
	return jetstream.PullAll(ctx, jetstream.Source{URL: from.URL, Credentials: from.Credentials, Namespace: namespace}, dir, slog.Default())
}
