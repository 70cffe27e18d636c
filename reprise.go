// Package reprise runs a game: it gives it a log, a NATS server and saves.
//
//	node, err := reprise.Open(game, reprise.Options{Dir: "data"})
//	if err != nil {
//		return err
//	}
//	fmt.Println(node.URL()) // any NATS client can play
//	return node.Wait()
//
// [Open] runs the host, which owns the order of messages and the log. [Join]
// runs a guest: another process with components of its own. Most games call
// neither, and let cli.Main do it. On a cluster, Open stands by until it is the
// host's turn. A game that is one process can use package [solo] in place of this
// one, and leave NATS out.
//
// This package only ties the parts together. docs/architecture.md follows one
// input through them.
package reprise

import (
	"log/slog"

	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/bus/nats/embedded"
	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/folder"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/net/jetstream"
)

// Options say how a node runs. Only Dir is needed.
type Options struct {
	// Dir is the data folder, which holds the logs and the saves. One node uses it at a time.
	Dir string

	// A node recovers the last session if it crashed, and otherwise loads the
	// slot "auto" if there is one. New begins a new game, and Load loads
	// another slot. A crashed game is then first recovered and autosaved.
	New  bool
	Load string
	// Seed seeds a new game. If it is nil, a random one is drawn.
	Seed *uint64

	// Adapters bring focus and quit from an engine or the operating system. The
	// first that is an [application.Clock] supplies the time.
	Adapters []application.Adapter
	// EngineTicks leaves ticking to [solo.Node.Frame].
	EngineTicks bool
	// Strict stops the game at the first failure of a hook or handler.
	Strict bool

	// CaptureEveryStep records the state after every step, whatever that costs.
	CaptureEveryStep bool
	// NoSync acknowledges inputs without waiting for the disk. They survive the
	// death of the process, but not a power cut.
	NoSync bool
	// Retention removes old logs. The zero value keeps all.
	Retention eventlog.Retention

	// Offline runs no NATS server: the game is reached through the Node alone. Package [solo] does not even link one.
	Offline bool
	// Bus says where the node's own server listens. The default is loopback.
	Bus embedded.Options
	// Server, if set, is a server that several games share, each under its own Namespace.
	Server    *embedded.Server
	Namespace string
	// Authorize decides whether a player may join. If it is nil, none can.
	Authorize func(user, password string) bool
	// PlayerRate is how many inputs a second one player may keep up, and
	// PlayerBurst how many at once. The defaults are 120 and 240.
	PlayerRate  float64
	PlayerBurst int

	// Cluster, if it has a URL, runs the game on an existing NATS cluster, which
	// keeps its log and saves. The first node there is the host, and the others
	// stand by inside [Open]. See docs/deployment.md.
	Cluster Cluster

	// Logger gets failures, refusals and recoveries. The default is [slog.Default].
	Logger *slog.Logger

	disk logfile.Disk // for tests
}

// URL returns the owner's credential for the node that runs in a data folder.
// If none does, the error wraps [io/fs.ErrNotExist]. That includes a node that
// was killed, and a copy of a running node's folder.
//
// For a host or standby on a cluster it returns the cluster's URLs, which outlive the node.
func URL(dir string) (string, error) { return folder.URL(dir, jetstream.Copies(dir)) }
