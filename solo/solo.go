// Package solo runs a game that is one process: it gives it a log and saves, and
// links no NATS server, no tools and no viewer.
//
//	node, err := solo.Open(game, solo.Options{Dir: "data"})
//	if err != nil {
//		return err
//	}
//	defer node.Close()
//	return walk.Call(ctx, node, Place{X: 3})
//
// Its files are those of any node. A build of the same game on cli.Main verifies its
// logs, reads its saves and recovers its crashes, and the other way round. See docs/solo.md.
package solo

import (
	"log/slog"

	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/node"
	"github.com/reprise/reprise/lifecycle"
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
	// EngineTicks leaves ticking to [Node.Frame].
	EngineTicks bool
	// Strict stops the game at the first failure of a hook or handler.
	Strict bool

	// CaptureEveryStep records the state after every step, whatever that costs.
	CaptureEveryStep bool
	// NoSync acknowledges inputs without waiting for the disk. They survive the
	// death of the process, but not a power cut.
	NoSync bool
	// Retention removes old logs. The zero value keeps all, or in a browser 32 MiB.
	Retention eventlog.Retention

	// Logger gets failures, refusals and recoveries. The default is [slog.Default].
	Logger *slog.Logger
}

// Open starts a game in a data folder, and returns once its first scene is ready.
func Open(game *lifecycle.Game, o Options) (*Node, error) {
	inner, err := node.New(game, node.Options(o))
	if err != nil {
		return nil, err
	}
	if err := fitToPage(inner); err != nil {
		return nil, err
	}
	if inner.Home, err = node.Claim(o.Dir); err != nil {
		return nil, err
	}
	n := new(Node)
	if err := inner.Start(n); err != nil {
		return nil, err
	}
	return n, nil
}
