package reprise

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/session"
	"github.com/reprise/reprise/internal/slotfile"
	"github.com/reprise/reprise/internal/valid"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/savestore"
)

// Open starts a game in a data folder, and returns once its first scene is ready.
func Open(game *lifecycle.Game, o Options) (*Node, error) {
	return OpenContext(context.Background(), game, o)
}

// OpenContext is [Open] for a node that may have to stand by, which it does
// until ctx ends. Once the node is the host, ctx does not matter.
func OpenContext(ctx context.Context, game *lifecycle.Game, o Options) (*Node, error) {
	game, o.Logger = machine.WithApplication(game), cmp.Or(o.Logger, slog.Default())
	if err := o.check(game); err != nil {
		return nil, err
	}
	home, err := moveIn(ctx, game, &o)
	if err != nil {
		return nil, err
	}
	n := &Node{game: game, options: o, home: home}
	keeper := logfile.NewKeeper(home.Logs(), o.Retention, n.pruned)
	plan, err := n.plan(keeper)
	if err == nil {
		err = plan.Doomed
	}
	if err != nil {
		home.leave()
		return nil, err
	}
	if err := n.run(plan, keeper); err != nil {
		return nil, err
	}
	return n, nil
}

func (o *Options) check(game *lifecycle.Game) error {
	switch {
	case o.Dir == "":
		return errors.New("a node needs a data folder")
	case o.New && o.Load != "":
		return errors.New("a node cannot both begin a new game and load a slot")
	case o.Cluster.URL != "" && (o.Offline || o.Server != nil || o.Authorize != nil):
		return errors.New("a node on a cluster uses the cluster's servers and their users: it cannot be offline, or have a Server or Authorize")
	case o.Load != "":
		if err := valid.SlotName(o.Load); err != nil {
			return err
		}
	}
	return machine.Check(game)
}

// plan works out how the node's session begins, and recovers the game if it crashed.
func (n *Node) plan(keeper *logfile.Keeper) (*session.Plan, error) {
	o := &n.options
	c := session.Config{
		Game:    n.game,
		Boot:    machine.BootOptions{Seed: rand.Uint64() >> 11, Date: time.Now(), New: o.New, Load: o.Load, Strict: o.Strict}, // such a seed survives any JSON reader
		Machine: machine.Options{EngineTicks: o.EngineTicks, OnPanic: session.LogPanics(o.Logger)},
		Logs:    n.home.Logs(), Log: logfile.Options{Committed: n.wire.publish, NoSync: o.NoSync, Keeper: keeper, Disk: o.disk}, Heard: n.wire.heard,
		Store: savestore.New(n.home.Dir), Backups: slotfile.Folder(n.home.Dir).Backups, CaptureEveryStep: o.CaptureEveryStep, Logger: o.Logger,
	}
	if o.Seed != nil {
		c.Boot.Seed = *o.Seed
	}
	if cluster := n.home.cluster; cluster != nil {
		c.Shared, c.Store, c.Log.Replica = true, cluster.Saves(), cluster
		c.Heard = nil // the standbys wait for every step
	}
	return session.NewPlan(c)
}

// run starts a session. It leaves the folder when the session is over, or could not start.
func (n *Node) run(plan *session.Plan, keeper *logfile.Keeper) error {
	ended := func(err error) {
		if err == nil {
			n.home.Withdraw() // otherwise the next node takes up this address, and clients find it
		}
		n.wire.close()
		n.home.leave()
	}
	err := n.listen()
	if err == nil {
		n.live, err = session.NewLive(plan, session.Surroundings{Adapters: n.options.Adapters, NewLog: func() { n.prune(keeper) }, Ended: ended})
	}
	if err != nil {
		ended(err)
		return err
	}
	n.knowing = n.live.Knowing
	if err = n.serve(); err == nil {
		n.stopIfDeposed()
		err = n.live.Boot(plan.First)
	}
	if err == nil {
		err = n.home.Announce(n.URL())
	}
	if err != nil {
		n.live.Stop(err)
		return n.Wait() // which is nil if the game has quit in order already
	}
	return nil
}

func (n *Node) prune(keeper *logfile.Keeper) {
	if keeper.Prune(); keeper != nil && n.home.cluster != nil {
		n.pruned(nil, n.home.cluster.Prune())
	}
}

func (n *Node) pruned(removed []string, err error) {
	if err != nil {
		n.options.Logger.Warn("could not remove old logs", "error", err)
	} else if len(removed) > 0 {
		n.options.Logger.Info("removed old logs", "count", len(removed))
	}
}
