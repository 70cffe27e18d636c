package reprise

import (
	"context"
	"log/slog"
	"time"

	"github.com/reprise/reprise/internal/folder"
	"github.com/reprise/reprise/internal/net/jetstream"
	"github.com/reprise/reprise/lifecycle"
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

// home is a node's data folder, and the cluster of which that is a copy, if it is one.
type home struct {
	*folder.Folder
	cluster *jetstream.Host
}

// moveIn claims the data folder. On a cluster it then stands by until this node
// is the host. The folder is then as if the last host had run in it.
func moveIn(ctx context.Context, game *lifecycle.Game, o *Options) (h *home, err error) {
	h = new(home)
	if h.Folder, err = folder.Claim(o.Dir); err != nil {
		return nil, err
	}
	if jetstream.Copies(o.Dir) {
		h.FormerURL = "" // a cluster's address and password are not the node's to take up
	}
	if o.Cluster.URL == "" {
		return h, nil
	}
	h.cluster, err = jetstream.Lead(ctx, o.Dir, jetstream.Options{
		Cluster: jetstream.Cluster(o.Cluster), Namespace: o.Namespace, Game: game.Name,
		NoSync: o.NoSync, Retention: o.Retention, Logger: o.Logger,
		StandingBy: func() error { return h.AnnounceStandby(o.Cluster.URL) },
	})
	if err != nil {
		h.leave()
		return nil, err
	}
	if h.cluster.StoodBy() {
		o.Logger.Info("taking over as the host")
		if o.New || o.Load != "" {
			o.Logger.Warn("a standby goes on with its host's game, and neither begins a new one nor loads a slot")
			o.New, o.Load = false, ""
		}
	}
	return h, nil
}

func (h *home) leave() {
	if h.cluster != nil {
		h.cluster.Close()
	}
	h.Release()
}

// stopIfDeposed makes a host stop when its term ends, even if it has nothing to write.
func (n *Node) stopIfDeposed() {
	if n.home.cluster == nil {
		return
	}
	term := n.home.cluster.Term() // which ends when the node leaves, if not before
	context.AfterFunc(term, func() { n.live.Stop(context.Cause(term)) })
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
