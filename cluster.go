package reprise

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/logfile"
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

// joinCluster stands by until this node is the host. The folder is then as if
// the last host had run in it, and the node starts as any other does.
func (f *folder) joinCluster(ctx context.Context, game *lifecycle.Game, o *Options) (err error) {
	f.cluster, err = jetstream.Lead(ctx, f.dir, jetstream.Options{
		Cluster: jetstream.Cluster(o.Cluster), Namespace: o.Namespace, Game: game.Name,
		NoSync: o.NoSync, Retention: o.Retention, Logger: o.Logger,
		StandingBy: func() error { return f.announce(standbyFile, o.Cluster.URL) },
	})
	if err != nil || !f.cluster.StoodBy() {
		return err
	}
	o.Logger.Info("taking over as the host")
	if o.New || o.Load != "" {
		o.Logger.Warn("a standby goes on with its host's game, and neither begins a new one nor loads a slot")
		o.New, o.Load = false, ""
	}
	return nil
}

// An input that kills its host kills one node after another, and each knows only
// of its own deaths. They count if they lie within this many sessions, and this
// much of the game's time.
const (
	deathSessions = 16
	deathTime     = 30 * time.Second
)

// ownDeaths returns the last two times that this node died inside a step, if the game has got nowhere since.
func ownDeaths(last *past, earlier []string) (latest, before *eventlog.Crash) {
	paths := slices.Concat(earlier[max(0, len(earlier)-deathSessions):], []string{last.path})
	for _, path := range slices.Backward(paths) {
		crash, _ := logfile.Unfinished(path)
		switch {
		case crash == nil || last.end-fatalStep(crash).Time > deathTime:
		case latest == nil:
			latest = crash
		default:
			return latest, crash
		}
	}
	return nil, nil
}

// stopIfDeposed makes a host stop when its term ends, even if it has nothing to write.
func (n *Node) stopIfDeposed() {
	if n.home.cluster == nil {
		return
	}
	term := n.home.cluster.Term()
	n.wg.Go(func() {
		select {
		case <-term.Done():
			n.stop(context.Cause(term))
		case <-n.ctx.Done():
		}
	})
}

// Pull copies every session and save of a game on a cluster into a data folder
// in which no node is running. Any node can then start from that folder. An
// empty namespace is the default one.
func Pull(ctx context.Context, from Cluster, namespace, dir string) error {
	home, err := claimFolder(dir)
	if err != nil {
		return err
	}
	defer home.release()
	return jetstream.PullAll(ctx, jetstream.Source{URL: from.URL, Credentials: from.Credentials, Namespace: namespace}, dir, slog.Default())
}
