// Package jetstream keeps a game's log and saves on a NATS cluster, so that a
// standby can take over from its host. Games use it through reprise.Options.
//
// Every node has a data folder of its own. [Lead] copies the cluster's log and
// saves into it for as long as another node is the host, and returns a [Host]
// once it is this node's turn. [Pull] makes such a copy for the tools.
//
// Two things decide who the host is. A lease picks one (lease.go), and rests on
// clocks. The fence makes that safe (writer.go), and does not: every write to
// the stream names the record that it must follow, so the first write of a new
// host fails all later ones of the old.
//
// A cluster can lose what it has acknowledged, so every folder is a replica too.
// Running nodes notice a loss (watch.go), and a starting one compares its folder
// with the stream (compare.go). The node that holds the most puts it back
// (restore.go). If the game has gone on without it, every node stops (fork.go).
//
// docs/deployment.md describes the set-up.
package jetstream

import (
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/net/protocol"
)

const (
	// DefaultLease is how long a host may be silent before a standby takes over.
	DefaultLease = 1500 * time.Millisecond
	minLease     = 500 * time.Millisecond

	// patience is how long the cluster may be out of order before a host stops,
	// or a node or tool fails to start. A standby waits without end.
	patience = time.Minute
	// fullPatience is how long a full store has to hand over to a server with room.
	fullPatience = 3 * time.Second
	// restorePatience is how long a host that is stopping waits for the lease, to restore the cluster.
	restorePatience = 15 * time.Second
	// requestTimeout bounds one request, which is then tried again.
	requestTimeout = 2 * time.Second
	// retryPause lies between two tries, and between a standby's looks at the cluster.
	retryPause = 50 * time.Millisecond
)

// ErrDeposed is wrapped by the errors of a host whose place another node has taken.
var ErrDeposed = errors.New("another node has taken over as the host")

// Cluster is reprise.Cluster, which describes its fields.
type Cluster struct {
	URL         string
	Credentials string
	Monitors    []string
	Replicas    int
	Lease       time.Duration
}

// Options say which game a node runs on a cluster.
type Options struct {
	Cluster
	Namespace string
	Game      string // a namespace belongs to the first game that uses it

	// NoSync accepts servers that acknowledge a write before it is on their disks.
	NoSync bool
	// Retention removes old logs from a standby's folder.
	Retention eventlog.Retention
	// StandingBy, if set, is called once the node has caught up with another that is the host.
	StandingBy func() error
	// Logger must not be nil. It never gets a credential.
	Logger *slog.Logger
}

// Config returns the lines that each server's configuration file needs, to carry
// the games in the given namespaces.
func Config(games ...protocol.Subjects) string {
	config := "mappings {\n"
	for _, game := range games {
		for _, m := range game.Mappings() {
			config += fmt.Sprintf("  %q: %q\n", m.From, m.To)
		}
	}
	return config + "}\njetstream {\n  sync_interval: always\n}\n"
}
