// Package node starts a host: it ties a live session to a [Home], and to a
// [Network] if there is one. It links no network itself. Packages solo and reprise
// are its two public faces.
package node

import (
	"cmp"
	"errors"
	"log/slog"

	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/session"
	"github.com/reprise/reprise/internal/valid"
	"github.com/reprise/reprise/lifecycle"
)

// Options are solo.Options, which says what each means.
type Options struct {
	Dir              string
	New              bool
	Load             string
	Seed             *uint64
	Adapters         []application.Adapter
	EngineTicks      bool
	Strict           bool
	CaptureEveryStep bool
	NoSync           bool
	Retention        eventlog.Retention
	Logger           *slog.Logger
}

// Network is a node's way to other processes. A node calls its first four methods once each, in order.
type Network interface {
	// Prepare adds the network's part to a session that is about to be planned.
	Prepare(*session.Config)
	// Listen takes the node's address, before a log is made for it.
	Listen() error
	// Serve lets other processes in. Their inputs wait until the game has started.
	Serve(*session.Live) error
	// Started is called once the first scene is ready.
	Started() error
	// Refused counts the inputs that it has turned away, and whose senders could not be told.
	Refused() uint64
	// Prune removes its own copies of the logs that are past the retention.
	Prune() error
	// Close is called after Listen, even one that failed, when the session is over.
	Close(inOrder bool)
}

// Node is a host that runs, or is about to.
type Node struct {
	Game    *lifecycle.Game
	Options Options
	Home    Home
	Network Network
	Live    *session.Live // nil until [Start]
}

// New checks a game and its options, and returns a node with no home and no network.
func New(game *lifecycle.Game, o Options) (*Node, error) {
	game, o.Logger = machine.WithApplication(game), cmp.Or(o.Logger, slog.Default())
	switch {
	case o.Dir == "":
		return nil, errors.New("a node needs a data folder")
	case o.New && o.Load != "":
		return nil, errors.New("a node cannot both begin a new game and load a slot")
	case o.Load != "":
		if err := valid.SlotName(o.Load); err != nil {
			return nil, err
		}
	}
	return &Node{Game: game, Options: o, Network: alone{}}, machine.Check(game)
}

// Face is embedded in the public type, to give it a Node that only this module can reach.
type Face struct {
	knowing
	node *Node
}

type knowing = codec.Knowing

func (f *Face) face() *Face { return f }

type faced interface{ face() *Face }

// Behind returns the node behind a value that embeds a [Face].
func Behind(f faced) *Node { return f.face().node }

// alone is the network of a node that has none.
type alone struct{}

func (alone) Prepare(*session.Config)   {}
func (alone) Listen() error             { return nil }
func (alone) Serve(*session.Live) error { return nil }
func (alone) Started() error            { return nil }
func (alone) Refused() uint64           { return 0 }
func (alone) Prune() error              { return nil }
func (alone) Close(bool)                {}
