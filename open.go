package reprise

import (
	"context"
	"errors"

	"github.com/reprise/reprise/bus/nats/embedded"
	"github.com/reprise/reprise/internal/node"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/solo"
)

// Node is a running game's host: a [solo.Node], with an address at which other
// processes reach it. It has all of that one's methods: Call, Send, Sync, Frame,
// View, Observe, Watch, Status, Done, Wait and Close.
type Node struct {
	*solo.Node
	wire *wire
}

// Status describes a running node.
type Status = solo.Status

// ErrPending is wrapped by the error of a [solo.Node.Call] whose context ended after
// its step had begun. The input takes its course, so do not send it again.
var ErrPending = solo.ErrPending

// Open starts a game in a data folder, and returns once its first scene is ready.
func Open(game *lifecycle.Game, o Options) (*Node, error) {
	return OpenContext(context.Background(), game, o)
}

// OpenContext is [Open] for a node that may have to stand by, which it does
// until ctx ends. Once the node is the host, ctx does not matter.
func OpenContext(ctx context.Context, game *lifecycle.Game, o Options) (*Node, error) {
	inner, err := node.New(game, node.Options{
		Dir: o.Dir, New: o.New, Load: o.Load, Seed: o.Seed, Adapters: o.Adapters, EngineTicks: o.EngineTicks, Strict: o.Strict,
		CaptureEveryStep: o.CaptureEveryStep, NoSync: o.NoSync, Retention: o.Retention, Logger: o.Logger,
	})
	if err != nil {
		return nil, err
	}
	if o.Cluster.URL != "" && (o.Offline || o.Server != nil || o.Authorize != nil) {
		return nil, errors.New("a node on a cluster uses the cluster's servers and their users: it cannot be offline, or have a Server or Authorize")
	}
	o.Logger = inner.Options.Logger
	w := &wire{node: new(solo.Node), options: o}
	if err := w.moveIn(ctx, inner); err != nil {
		return nil, err
	}
	if err := inner.Start(w.node); err != nil {
		return nil, err
	}
	return &Node{w.node, w}, nil
}

// URL returns the owner's credential, nats://USER:PASSWORD@HOST:PORT, or "" if the node is offline.
// On a cluster it returns the cluster's URLs.
func (n *Node) URL() string { return n.wire.url() }

// Server returns the NATS server that the game is on, for its public addresses,
// or nil if the node is offline or on a cluster.
func (n *Node) Server() *embedded.Server { return n.wire.server }
